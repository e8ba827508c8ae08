package layers

import (
	"maps"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph"
)

// ActivationName is one of Keras' activation functions.
type ActivationName string

// The activations that other packages treat specially.
const (
	ActivationLinear  ActivationName = "linear"
	ActivationReLU    ActivationName = "relu"
	ActivationSigmoid ActivationName = "sigmoid"
	ActivationSoftmax ActivationName = "softmax"
)

type function func(g *tfgraph.Graph, x tfgraph.Value) tfgraph.Value

func stock(opType string) function {
	return func(g *tfgraph.Graph, x tfgraph.Value) tfgraph.Value { return g.Op(opType, nil, x) }
}

// gated returns x times gate(x).
func gated(gate function) function {
	return func(g *tfgraph.Graph, x tfgraph.Value) tfgraph.Value { return g.Mul(x, gate(g, x)) }
}

var activations = map[string]function{
	"linear":   stock("Identity"),
	"relu":     stock("Relu"),
	"relu6":    stock("Relu6"),
	"sigmoid":  stock("Sigmoid"),
	"softmax":  stock("Softmax"),
	"tanh":     stock("Tanh"),
	"elu":      stock("Elu"),
	"selu":     stock("Selu"),
	"softplus": stock("Softplus"),
	"softsign": stock("Softsign"),
	"swish":    gated(stock("Sigmoid")),
	"leaky_relu": func(g *tfgraph.Graph, x tfgraph.Value) tfgraph.Value {
		return g.Op("LeakyRelu", tfgraph.Attrs{"alpha": 0.2}, x)
	},
	"gelu": gated(func(g *tfgraph.Graph, x tfgraph.Value) tfgraph.Value {
		return g.Scale(g.Add(g.Op("Erf", nil, g.Scale(x, 1/math.Sqrt2)), g.Scalar(1)), 0.5)
	}),
	"mish": gated(func(g *tfgraph.Graph, x tfgraph.Value) tfgraph.Value {
		return g.Op("Tanh", nil, g.Op("Softplus", nil, x))
	}),
}

// Activations returns the names of all activation functions.
func Activations() []string { return slices.Sorted(maps.Keys(activations)) }

// DecodeConfig implements [config.Decoder].
func (a *ActivationName) DecodeConfig(decode func(any) error) error {
	var written string
	if err := decode(&written); err != nil {
		return err
	}
	name, err := config.Choose("activation", written, append(Activations(), "silu", "none"))
	switch name {
	case "silu":
		name = "swish" // the spelling that Keras 2 knows too
	case "none":
		name = "linear"
	}
	*a = ActivationName(name)
	return err
}

// Apply adds the function's ops.
func (a ActivationName) Apply(g *tfgraph.Graph, x tfgraph.Value) tfgraph.Value {
	return activations[string(a)](g, x)
}

// Activation applies an activation function.
type Activation struct {
	elementwise `yaml:"-"`
	Activation  ActivationName `yaml:"activation" required:"true"`
}

// ReLU is max(x, 0), with an optional ceiling, a slope below the threshold, and a threshold.
type ReLU struct {
	elementwise   `yaml:"-"`
	MaxValue      *float64 `yaml:"max_value" min:"0"`
	NegativeSlope float64  `yaml:"negative_slope" min:"0"`
	Threshold     float64  `yaml:"threshold" min:"0"`
}

// LeakyReLU scales negative values by a slope, 0.3 by default.
type LeakyReLU struct {
	elementwise   `yaml:"-"`
	NegativeSlope float64 `yaml:"negative_slope" alias:"alpha" min:"0"`
}

// Softmax turns scores into probabilities along an axis, the last by default.
type Softmax struct {
	Axis [1]int `yaml:"axis"`
}

func init() {
	register("Activation", func() Layer { return &Activation{Activation: ActivationLinear} })
	register("ReLU", func() Layer { return &ReLU{} })
	register("LeakyReLU", func() Layer { return &LeakyReLU{NegativeSlope: 0.3} })
	register("Softmax", func() Layer { return &Softmax{Axis: [1]int{-1}} })
}

// Forward implements [Layer].
func (l *Activation) Forward(c *Call) tfgraph.Value { return l.Activation.Apply(c.Graph, c.Inputs[0]) }

// Forward implements [Layer].
func (l *ReLU) Forward(c *Call) tfgraph.Value {
	x := c.Inputs[0]
	var y tfgraph.Value
	switch {
	case l.Threshold != 0:
		y = c.Mul(x, c.Op("StopGradient", nil, c.Cast(c.Op("Greater", nil, x, c.Scalar(l.Threshold)), tfgraph.Float)))
	case l.MaxValue != nil && *l.MaxValue == 6:
		y = c.Op("Relu6", nil, x)
	default:
		y = c.Op("Relu", nil, x)
	}
	if l.MaxValue != nil && (*l.MaxValue != 6 || l.Threshold != 0) {
		y = c.Op("Minimum", nil, y, c.Scalar(*l.MaxValue))
	}
	if l.NegativeSlope != 0 {
		y = c.Sub(y, c.Scale(c.Op("Relu", nil, c.Sub(c.Scalar(l.Threshold), x)), l.NegativeSlope))
	}
	return y
}

// Forward implements [Layer].
func (l *LeakyReLU) Forward(c *Call) tfgraph.Value {
	if l.NegativeSlope > 1 { // oneDNN's kernel refuses these
		return (&ReLU{NegativeSlope: l.NegativeSlope}).Forward(c)
	}
	return c.Op("LeakyRelu", tfgraph.Attrs{"alpha": l.NegativeSlope}, c.Inputs[0])
}

// Build implements [Layer].
func (l *Softmax) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	if err == nil {
		_, err = dimension(l.Axis[0], shape)
	}
	return shape, nil, err
}

// Forward implements [Layer].
func (l *Softmax) Forward(c *Call) tfgraph.Value {
	return alongAxis(c, l.Axis[0], func(x tfgraph.Value, _ Shape) tfgraph.Value { return c.Op("Softmax", nil, x) })
}

// alongAxis applies a function that works on the last axis to another axis of the input.
func alongAxis(c *Call, axis int, apply func(x tfgraph.Value, shape Shape) tfgraph.Value) tfgraph.Value {
	shape := slices.Clone(c.inputShape())
	index, _ := dimension(axis, shape)
	last := len(shape) - 1
	if index == last {
		return apply(c.Inputs[0], shape)
	}
	order := []int{0, 1, 2, 3, 4}[:len(shape)+1]
	order[index+1], order[last+1] = order[last+1], order[index+1]
	shape[index], shape[last] = shape[last], shape[index]
	swap := c.Ints(order...)
	return c.Op("Transpose", nil, apply(c.Op("Transpose", nil, c.Inputs[0], swap), shape), swap)
}
