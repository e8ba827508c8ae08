package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// ELU is x above 0, and alpha * (exp(x) - 1) below.
type ELU struct {
	elementwise `yaml:"-"`
	Alpha       float64 `yaml:"alpha"`
}

// PReLU scales negative values by slopes that it learns: one for each position, except along SharedAxes.
type PReLU struct {
	AlphaInitializer Initializer  `yaml:"alpha_initializer"`
	AlphaRegularizer *Regularizer `yaml:"alpha_regularizer"`
	AlphaConstraint  *Constraint  `yaml:"alpha_constraint"`
	SharedAxes       []int        `yaml:"shared_axes,omitempty" min:"1"`
}

func init() {
	register("ELU", func() Layer { return &ELU{Alpha: 1} })
	register("PReLU", func() Layer { return &PReLU{AlphaInitializer: initializerNamed("Zeros")} })
}

// Forward implements [Layer].
func (l *ELU) Forward(c *Call) tfgraph.Value {
	x := c.Inputs[0]
	return c.Op("SelectV2", nil, c.Op("Greater", nil, x, c.Scalar(0)), x, c.Scale(c.Op("Elu", nil, x), l.Alpha))
}

// Build implements [Layer].
func (l *PReLU) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	slopes := slices.Clone(shape)
	for _, axis := range l.SharedAxes {
		index, err := dimension(axis, shape)
		if err != nil {
			return nil, nil, err
		}
		slopes[index] = 1
	}
	return shape, []*Weight{trained("alpha", l.AlphaInitializer, l.AlphaRegularizer, l.AlphaConstraint, slopes...)}, nil
}

// Forward implements [Layer].
func (l *PReLU) Forward(c *Call) tfgraph.Value {
	x := c.Inputs[0]
	return c.Sub(c.Op("Relu", nil, x), c.Mul(c.Weights[0], c.Op("Relu", nil, c.Op("Neg", nil, x))))
}
