package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Biased holds the arguments for the bias and activation that end Dense and the convolutions. The
// bias is the layer's last weight.
type Biased struct {
	Activation      ActivationName `yaml:"activation"`
	UseBias         bool           `yaml:"use_bias"`
	BiasInitializer Initializer    `yaml:"bias_initializer"`
	BiasRegularizer *Regularizer   `yaml:"bias_regularizer"`
	BiasConstraint  *Constraint    `yaml:"bias_constraint"`
}

func defaultBiased() Biased {
	return Biased{Activation: ActivationLinear, UseBias: true, BiasInitializer: initializerNamed("Zeros")}
}

func (b Biased) withBias(units int, weights ...*Weight) []*Weight {
	if b.UseBias {
		weights = append(weights, trained("bias", b.BiasInitializer, b.BiasRegularizer, b.BiasConstraint, units))
	}
	return weights
}

func (b Biased) finish(c *Call, x tfgraph.Value) tfgraph.Value {
	if b.UseBias {
		x = c.Op("BiasAdd", nil, x, c.Weights[len(c.Weights)-1])
	}
	return b.Activation.Apply(c.Graph, x)
}

// Kernel holds the arguments for the weight named kernel.
type Kernel struct {
	KernelInitializer Initializer  `yaml:"kernel_initializer"`
	KernelRegularizer *Regularizer `yaml:"kernel_regularizer"`
	KernelConstraint  *Constraint  `yaml:"kernel_constraint"`
}

func defaultKernel() Kernel { return Kernel{KernelInitializer: initializerNamed("GlorotUniform")} }

func (k Kernel) kernel(shape ...int) *Weight {
	return trained("kernel", k.KernelInitializer, k.KernelRegularizer, k.KernelConstraint, shape...)
}

// Dense multiplies the last axis by a kernel of shape (inputs, units).
type Dense struct {
	Units  int `yaml:"units" required:"true" min:"1" max:"16777216"`
	Kernel `yaml:",inline"`
	Biased `yaml:",inline"`
}

func init() {
	register("Dense", func() Layer { return &Dense{Units: 1, Kernel: defaultKernel(), Biased: defaultBiased()} })
}

// Build implements [Layer].
func (l *Dense) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	last := len(shape) - 1
	return append(slices.Clone(shape[:last]), l.Units), l.withBias(l.Units, l.kernel(shape[last], l.Units)), nil
}

// Forward implements [Layer].
func (l *Dense) Forward(c *Call) tfgraph.Value {
	shape := c.inputShape()
	if len(shape) == 1 {
		return l.finish(c, c.Op("MatMul", nil, c.Inputs[0], c.Weights[0]))
	}
	rows := c.Reshape(c.Inputs[0], -1, shape[len(shape)-1])
	return c.Reshape(l.finish(c, c.Op("MatMul", nil, rows, c.Weights[0])), c.Node.Shape.Batched()...)
}
