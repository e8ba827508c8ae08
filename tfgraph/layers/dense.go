package layers

import "github.com/staghorn-ml/staghorn/internal/graph/ops"

// Dense multiplies the last axis by a kernel of shape (inputs, units).
type Dense struct {
	Units             int            `yaml:"units" required:"true" min:"1" max:"16777216"`
	KernelInitializer Initializer    `yaml:"kernel_initializer"`
	KernelRegularizer *Regularizer   `yaml:"kernel_regularizer"`
	KernelConstraint  *Constraint    `yaml:"kernel_constraint"`
	Activation        ActivationName `yaml:"activation"`
	UseBias           *bool          `yaml:"use_bias"`
	BiasInitializer   Initializer    `yaml:"bias_initializer"`
	BiasRegularizer   *Regularizer   `yaml:"bias_regularizer"`
	BiasConstraint    *Constraint    `yaml:"bias_constraint"`
}

func init() {
	register(oneInput, func() Layer {
		return &Dense{Units: 1, KernelInitializer: glorotUniform, Activation: ActivationLinear, UseBias: new(true), BiasInitializer: zeros}
	})
}

func (l Dense) lower(c *call, x *ops.Value) *ops.Value {
	inputs := []*ops.Value{x, c.trained("kernel", l.KernelInitializer, l.KernelRegularizer, l.KernelConstraint, channelsOf(x), l.Units)}
	if *l.UseBias {
		inputs = append(inputs, c.trained("bias", l.BiasInitializer, l.BiasRegularizer, l.BiasConstraint, l.Units))
	}
	return c.activate(l.Activation, c.Apply(ops.Product{}, inputs...))
}
