package layers

import "github.com/staghorn-ml/staghorn/internal/graph/ops"

// LayerNormalization normalizes along the last axis, within each sample. Its weights are gamma (if
// Scale) and beta (if Center).
type LayerNormalization struct {
	Axis             [1]int       `yaml:"axis"` // must be the last
	Epsilon          float64      `yaml:"epsilon" above:"0"`
	Center           *bool        `yaml:"center"`
	Scale            *bool        `yaml:"scale"`
	BetaInitializer  Initializer  `yaml:"beta_initializer"`
	GammaInitializer Initializer  `yaml:"gamma_initializer"`
	BetaRegularizer  *Regularizer `yaml:"beta_regularizer"`
	GammaRegularizer *Regularizer `yaml:"gamma_regularizer"`
	BetaConstraint   *Constraint  `yaml:"beta_constraint"`
	GammaConstraint  *Constraint  `yaml:"gamma_constraint"`
	RMSScaling       bool         `yaml:"rms_scaling,omitempty"` // must be false
}

func init() {
	register(oneInput, func() Layer {
		return &LayerNormalization{Axis: [1]int{-1}, Epsilon: 1e-3, Center: new(true), Scale: new(true), BetaInitializer: zeros, GammaInitializer: ones}
	})
}

func (l LayerNormalization) lower(c *call, x *ops.Value) *ops.Value {
	if l.Axis[0] != -1 && l.Axis[0] != len(x.Shape)-1 || l.RMSScaling {
		return c.refuse("axis must be -1 and rms_scaling false, got %d and %v", l.Axis[0], l.RMSScaling)
	}
	y := c.Apply(ops.LayerNorm{Epsilon: l.Epsilon}, x)
	if *l.Scale {
		y = c.Mul(y, c.trained("gamma", l.GammaInitializer, l.GammaRegularizer, l.GammaConstraint, channelsOf(x)))
	}
	if *l.Center {
		y = c.Add(y, c.trained("beta", l.BetaInitializer, l.BetaRegularizer, l.BetaConstraint, channelsOf(x)))
	}
	return y
}
