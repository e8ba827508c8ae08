package layers

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Lowered is a model as an op graph, for the packages that run or write one.
type Lowered struct {
	Graph *ops.Graph
	// Nodes holds each node's output, and Logits the model's before its [Model.FinalActivation].
	Nodes   map[*Node]*ops.Value
	Logits  *ops.Value
	Weights map[*Weight]*ops.Value
}

// Lower returns the model's ops for training or for prediction. The graph's outputs are the model's
// output, its logits, each output with an activity regularizer, and those of the watched nodes.
func (m *Model) Lower(training bool, watched ...*Node) Lowered {
	g := ops.NewGraph(m.Input().Shape.Batched())
	l := Lowered{Graph: g, Nodes: map[*Node]*ops.Value{m.Input(): g.Input()}, Weights: map[*Weight]*ops.Value{}}
	var observed []*ops.Value
	for _, node := range m.Nodes[1:] {
		c := &call{Graph: g, Layer: node.Name, node: node, training: training && !node.Inference}
		for _, input := range node.Inputs {
			c.inputs = append(c.inputs, l.Nodes[input])
		}
		y, isWatched := node.Layer.lower(c, c.inputs[0]), slices.Contains(watched, node)
		if isWatched && y == c.inputs[0] { // its gradient must not mix with that of its input's other uses
			y = c.Reshape(y, node.Shape...)
		}
		if l.Nodes[node] = y; isWatched || node.ActivityRegularizer != nil {
			observed = append(observed, y)
		}
		for i, value := range c.weights {
			l.Weights[node.Weights[i]] = value
		}
	}
	output := l.Nodes[m.Output()]
	l.Logits = logitsOf(ops.Builder{Graph: g, Layer: "logits"}, output, m.FinalActivation())
	g.Outputs = append([]*ops.Value{output, l.Logits}, observed...)
	g.JoinHardSwishes()
	return l
}

// build lowers a new node on its own, which checks it and gives it its shape and its weights.
func (n *Node) build() error {
	c := &call{Graph: &ops.Graph{}, Layer: n.Name, node: n}
	for _, input := range n.Inputs {
		c.inputs = append(c.inputs, &ops.Value{Shape: input.Shape.Batched()})
	}
	if err := inputRules[n.Class](n.inputShapes()); err != nil {
		return err
	}
	y := n.Layer.lower(c, c.inputs[0])
	if c.err != nil {
		return c.err
	}
	n.Shape, n.random, n.keepsValues = shapeOf(y), c.random, true
	for _, value := range slices.Backward(c.Graph.Values) {
		_, reshapes := value.Op.(ops.Reshape)
		if n.keepsValues = n.keepsValues && reshapes; value.Batched() {
			if err := checkShape(shapeOf(value)); err != nil {
				return fmt.Errorf("the output %w", err)
			}
		}
	}
	return nil
}

func (n *Node) inputShapes() (shapes []Shape) {
	for _, input := range n.Inputs {
		shapes = append(shapes, input.Shape)
	}
	return shapes
}

// call is one lowering of a layer.
type call struct {
	ops.Builder
	node     *Node
	inputs   []*ops.Value
	training bool

	weights []*ops.Value // those that the layer has asked for so far
	random  bool
	err     error
}

// refuse reports that the layer does not fit its inputs, and returns nil. Only the first report counts,
// and whatever the layer returns after it is ignored.
func (c *call) refuse(format string, args ...any) *ops.Value {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
	return nil
}

// weight returns the layer's next weight. A layer asks for the same ones in every mode, in Keras' order.
func (c *call) weight(described Weight) *ops.Value {
	if len(c.weights) == len(c.node.Weights) {
		c.node.Weights = append(c.node.Weights, &described)
	}
	c.weights = append(c.weights, c.Apply(ops.Weight{Shape: described.Shape}))
	return c.weights[len(c.weights)-1]
}

func (c *call) trained(name string, initializer Initializer, regularizer *Regularizer, constraint *Constraint, shape ...int) *ops.Value {
	return c.weight(Weight{Name: name, Shape: shape, Initializer: initializer, Regularizer: regularizer, Constraint: constraint})
}

// matrix returns a trained kernel whose axes are those of from and then those of to, as a matrix.
func (c *call) matrix(name string, initializer Initializer, regularizer *Regularizer, constraint *Constraint, from, to Shape) *ops.Value {
	kernel := c.trained(name, initializer.withFans(from.Size(), to.Size()), regularizer, constraint, slices.Concat(from, to)...)
	return c.reshaped(kernel, from.Size(), to.Size())
}

// reshaped gives x a shape, which includes the batch if x has one, and adds no op if x has that shape.
func (c *call) reshaped(x *ops.Value, shape ...int) *ops.Value {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	return c.Apply(ops.Reshape{Shape: shape}, x)
}

func (c *call) statistic(name string, initializer Initializer, shape ...int) *ops.Value {
	return c.weight(Weight{Name: name, Shape: shape, Initializer: initializer, Statistic: true})
}

// draws marks the layer as random, and reports whether it draws in this mode.
func (c *call) draws() bool {
	c.random = true
	return c.training
}

// axis turns a Keras axis, where 0 is the batch and -1 the last, into an index of x's shape. It refuses
// one that x lacks, and then returns 0.
func (c *call) axis(stated int, x *ops.Value) int {
	index := stated
	if stated < 0 {
		index += len(x.Shape)
	}
	if index < 1 || index >= len(x.Shape) {
		c.refuse("axis must be 1 to %d or -1 to -%[1]d for an input of shape %v, got %d", len(x.Shape)-1, shapeOf(x), stated)
		return 0
	}
	return index
}

// alongAxis applies a function that works on the last axis to another axis of x.
func (c *call) alongAxis(axis int, x *ops.Value, apply func(x *ops.Value) *ops.Value) *ops.Value {
	index, last := c.axis(axis, x), len(x.Shape)-1
	switch index {
	case 0:
		return nil
	case last:
		return apply(x)
	}
	swap := ops.Transpose{Order: []int{0, 1, 2, 3, 4}[:last+1]}
	swap.Order[index], swap.Order[last] = last, index
	return c.Apply(swap, apply(c.Apply(swap, x)))
}

// shapeOf returns the shape of one sample of a batched value.
func shapeOf(x *ops.Value) Shape { return x.Shape[1:] }

func channelsOf(x *ops.Value) int { return x.Shape[len(x.Shape)-1] }
