package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// ReLU is max(x, 0), with an optional ceiling, a slope below the threshold, and a threshold.
type ReLU struct {
	MaxValue      *float64 `yaml:"max_value" min:"0"`
	NegativeSlope float64  `yaml:"negative_slope" min:"0"`
	Threshold     float64  `yaml:"threshold" min:"0"`
}

// LeakyReLU scales negative values by a slope, 0.3 by default.
type LeakyReLU struct {
	NegativeSlope *float64 `yaml:"negative_slope" alias:"alpha" min:"0"`
}

// ELU is x above 0, and alpha * (exp(x) - 1) below. Alpha is 1 by default.
type ELU struct {
	Alpha *float64 `yaml:"alpha"`
}

// PReLU scales negative values by slopes that it learns: one for each position, except along SharedAxes.
type PReLU struct {
	AlphaInitializer Initializer  `yaml:"alpha_initializer"`
	AlphaRegularizer *Regularizer `yaml:"alpha_regularizer"`
	AlphaConstraint  *Constraint  `yaml:"alpha_constraint"`
	SharedAxes       []int        `yaml:"shared_axes,omitempty" min:"1"`
}

func init() {
	register(oneInput, func() Layer { return &ReLU{} })
	register(oneInput, func() Layer { return &LeakyReLU{NegativeSlope: new(0.3)} })
	register(oneInput, func() Layer { return &ELU{Alpha: new(1.0)} })
	register(oneInput, func() Layer { return &PReLU{AlphaInitializer: zeros} })
}

func (l ReLU) lower(c *call, x *ops.Value) *ops.Value {
	var y *ops.Value
	switch {
	case l.Threshold != 0:
		y = c.Mul(x, c.Apply(ops.Select{}, c.Apply(ops.Greater, x, c.Scalar(l.Threshold)), c.Scalar(1), c.Scalar(0)))
	case l.MaxValue != nil && *l.MaxValue == 6:
		y = c.Apply(ops.ReLU6, x)
	default:
		y = c.Apply(ops.ReLU, x)
	}
	if l.MaxValue != nil && y.Op != ops.ReLU6 {
		y = c.Apply(ops.Minimum, y, c.Scalar(*l.MaxValue))
	}
	if l.NegativeSlope != 0 {
		y = c.Sub(y, c.Scale(c.Apply(ops.ReLU, c.Sub(c.Scalar(l.Threshold), x)), l.NegativeSlope))
	}
	return y
}

func (l LeakyReLU) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.LeakyReLU{Slope: *l.NegativeSlope}, x)
}

func (l ELU) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Select{}, c.Apply(ops.Greater, x, c.Scalar(0)), x, c.Scale(c.Apply(ops.ELU, x), *l.Alpha))
}

func (l PReLU) lower(c *call, x *ops.Value) *ops.Value {
	shape := slices.Clone(x.Shape)
	for _, axis := range l.SharedAxes {
		shape[c.axis(axis, x)] = 1
	}
	slopes := c.trained("alpha", l.AlphaInitializer, l.AlphaRegularizer, l.AlphaConstraint, shape[1:]...)
	return c.Sub(c.Apply(ops.ReLU, x), c.Mul(slopes, c.Apply(ops.ReLU, c.Apply(ops.Negate, x))))
}
