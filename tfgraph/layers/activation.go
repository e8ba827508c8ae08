package layers

import (
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// ActivationName is one of Keras' activation functions.
type ActivationName string

// The most common activations. [Activations] lists all.
const (
	ActivationLinear  ActivationName = "linear"
	ActivationReLU    ActivationName = "relu"
	ActivationSigmoid ActivationName = "sigmoid"
	ActivationSoftmax ActivationName = "softmax"
)

var activations = map[string]ops.Op{
	"linear": nil, "relu": ops.ReLU, "relu6": ops.ReLU6, "sigmoid": ops.Sigmoid, "softmax": ops.Softmax{}, "tanh": ops.Tanh,
	"elu": ops.ELU, "selu": ops.SELU, "softplus": ops.Softplus, "softsign": ops.Softsign, "swish": ops.Swish,
	"leaky_relu": ops.LeakyReLU{Slope: 0.2}, "gelu": ops.GELU, "mish": ops.Mish, "log_softmax": ops.Softmax{Log: true},
}

// Activations returns the names of all activation functions.
func Activations() []string { return slices.Sorted(maps.Keys(activations)) }

// DecodeConfig implements [schema.Decoder].
func (a *ActivationName) DecodeConfig(decode func(any) error) error {
	var written string
	if err := decode(&written); err != nil {
		return err
	}
	name, err := schema.Choose("activation", written, append(Activations(), "silu", "none"))
	switch name {
	case "silu":
		name = "swish" // the spelling that Keras 2 knows too
	case "none":
		name = "linear"
	}
	*a = ActivationName(name)
	return err
}

func (c *call) activate(name ActivationName, x *ops.Value) *ops.Value {
	if op := activations[string(name)]; op != nil {
		return c.Apply(op, x)
	}
	return x
}

// Activation applies an activation function.
type Activation struct {
	Activation ActivationName `yaml:"activation" required:"true"`
}

// Softmax turns scores into probabilities along an axis, the last by default.
type Softmax struct {
	Axis [1]int `yaml:"axis"`
}

func init() {
	register(oneInput, func() Layer { return &Activation{Activation: ActivationLinear} })
	register(oneInput, func() Layer { return &Softmax{Axis: [1]int{-1}} })
}

func (l Activation) lower(c *call, x *ops.Value) *ops.Value { return c.activate(l.Activation, x) }

func (l Softmax) lower(c *call, x *ops.Value) *ops.Value {
	return c.alongAxis(l.Axis[0], x, func(x *ops.Value) *ops.Value { return c.Apply(ops.Softmax{}, x) })
}
