package layers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// MultiHeadAttention lets each position of a query attend to all positions of a value. Its inputs are,
// in Keras' order, the query, the value and the key; one that is left out is the one before it, so a
// single input attends to itself. Its weights are a kernel and a bias (if UseBias) for each of query,
// key, value and attention_output.
type MultiHeadAttention struct {
	NumHeads          int          `yaml:"num_heads" required:"true" min:"1" max:"4096"`
	KeyDim            int          `yaml:"key_dim" required:"true" min:"1" max:"65536"`
	ValueDim          int          `yaml:"value_dim,omitempty" min:"1" max:"65536"` // 0: key_dim
	Dropout           float64      `yaml:"dropout" min:"0" below:"1"`
	UseBias           *bool        `yaml:"use_bias"`
	OutputShape       []int        `yaml:"output_shape,omitempty" min:"1"` // nil: the query's last axis
	AttentionAxes     []int        `yaml:"attention_axes,omitempty"`       // must be all but the batch and the last
	KernelInitializer Initializer  `yaml:"kernel_initializer"`
	BiasInitializer   Initializer  `yaml:"bias_initializer"`
	KernelRegularizer *Regularizer `yaml:"kernel_regularizer"`
	BiasRegularizer   *Regularizer `yaml:"bias_regularizer"`
	KernelConstraint  *Constraint  `yaml:"kernel_constraint"`
	BiasConstraint    *Constraint  `yaml:"bias_constraint"`
	UseGate           bool         `yaml:"use_gate,omitempty"`       // must be false
	SlidingWindow     int          `yaml:"sliding_window,omitempty"` // must be left out
	Seed              *int64       `yaml:"seed,omitempty"`
}

func init() {
	register(queryValueKey, func() Layer {
		return &MultiHeadAttention{NumHeads: 1, KeyDim: 1, UseBias: new(true), KernelInitializer: glorotUniform, BiasInitializer: zeros}
	})
}

func queryValueKey(inputs []Shape) error {
	switch count := len(inputs); {
	case count < 1 || count > 3:
		return fmt.Errorf("takes a query, a value and a key, or only the first one or two of them, got %d inputs", count)
	case slices.ContainsFunc(inputs, func(input Shape) bool { return len(input) < 2 || len(input) != len(inputs[0]) }):
		return fmt.Errorf("takes inputs of one rank, such as (None, tokens, channels) or (None, height, width, channels), got %v", inputs)
	case count == 3 && !slices.Equal(inputs[1][:len(inputs[1])-1], inputs[2][:len(inputs[2])-1]):
		return fmt.Errorf("the value and the key must have the same shape apart from the last axis, got %v and %v", inputs[1], inputs[2])
	}
	return nil
}

func (l MultiHeadAttention) lower(c *call, x *ops.Value) *ops.Value {
	if l.check(c, x); c.err != nil {
		return nil
	}
	project := func(name string, x *ops.Value, from, to Shape) *ops.Value {
		inputs := []*ops.Value{x, c.matrix(name+"/kernel", l.KernelInitializer, l.KernelRegularizer, l.KernelConstraint, from, to)}
		if *l.UseBias {
			inputs = append(inputs, c.reshaped(c.trained(name+"/bias", l.BiasInitializer, l.BiasRegularizer, l.BiasConstraint, to...), to.Size()))
		}
		return c.Apply(ops.Product{}, inputs...)
	}
	toHeads := func(name string, input, size int) *ops.Value {
		x := c.inputs[min(input, len(c.inputs)-1)]
		return project(name, c.reshaped(x, ops.Batch, x.Size()/channelsOf(x), channelsOf(x)), Shape{channelsOf(x)}, Shape{l.NumHeads, size})
	}
	attention, valueDim := ops.Attention{Heads: l.NumHeads}, cmp.Or(l.ValueDim, l.KeyDim)
	inputs := []*ops.Value{toHeads("query", 0, l.KeyDim), toHeads("key", 2, l.KeyDim), toHeads("value", 1, valueDim)}
	scores := attention.Scores(inputs[0], inputs[1])
	if _, err := tf.Elements(scores.Shape[1:]); err != nil {
		return c.refuse("may compute at most %d scores for each image, got shape %v; attend over fewer positions", tf.MaxElements, Shape(scores.Shape[1:]))
	}
	if l.Dropout > 0 && c.draws() {
		inputs = append(inputs, c.dropoutFactors(scores.Shape, l.Dropout, l.Seed))
	}
	output := Shape{channelsOf(x)}
	if len(l.OutputShape) > 0 {
		output = l.OutputShape
	}
	y := project("attention_output", c.Apply(attention, inputs...), Shape{l.NumHeads, valueDim}, output)
	return c.reshaped(y, slices.Concat(x.Shape[:len(x.Shape)-1], output)...)
}

func (l MultiHeadAttention) check(c *call, query *ops.Value) {
	var axes []int
	for _, axis := range l.AttentionAxes {
		axes = append(axes, c.axis(axis, query))
	}
	if all := []int{1, 2, 3}[:len(query.Shape)-2]; axes != nil && !slices.Equal(slices.Sorted(slices.Values(axes)), all) {
		c.refuse("attention_axes must be %v or left out for an input of shape %v, got %v", all, shapeOf(query), l.AttentionAxes)
	}
	if l.UseGate || l.SlidingWindow != 0 {
		c.refuse("use_gate must be false and sliding_window left out, got %v and %d", l.UseGate, l.SlidingWindow)
	}
	if c.node.ActivityRegularizer != nil { // Keras applies it to each projection as well
		c.refuse("takes no activity_regularizer; give it to an Identity layer after this one")
	}
}
