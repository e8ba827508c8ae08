package layers

import "github.com/staghorn-ml/staghorn/internal/graph/ops"

// BatchNormalization normalizes each channel by the batch's statistics in training, and by their
// moving averages otherwise or when frozen. Its weights are gamma (if Scale), beta (if Center),
// moving_mean and moving_variance.
type BatchNormalization struct {
	Axis                      [1]int       `yaml:"axis"`
	Momentum                  *float64     `yaml:"momentum" min:"0" max:"1"`
	Epsilon                   float64      `yaml:"epsilon" above:"0"`
	Center                    *bool        `yaml:"center"`
	Scale                     *bool        `yaml:"scale"`
	BetaInitializer           Initializer  `yaml:"beta_initializer"`
	GammaInitializer          Initializer  `yaml:"gamma_initializer"`
	BetaRegularizer           *Regularizer `yaml:"beta_regularizer"`
	GammaRegularizer          *Regularizer `yaml:"gamma_regularizer"`
	BetaConstraint            *Constraint  `yaml:"beta_constraint"`
	GammaConstraint           *Constraint  `yaml:"gamma_constraint"`
	MovingMeanInitializer     Initializer  `yaml:"moving_mean_initializer"`
	MovingVarianceInitializer Initializer  `yaml:"moving_variance_initializer"`
	Renorm                    bool         `yaml:"renorm,omitempty"` // must be false
}

func init() {
	register(oneInput, func() Layer {
		return &BatchNormalization{Axis: [1]int{-1}, Momentum: new(0.99), Epsilon: 1e-3, Center: new(true), Scale: new(true),
			BetaInitializer: zeros, GammaInitializer: ones, MovingMeanInitializer: zeros, MovingVarianceInitializer: ones}
	})
}

func (l BatchNormalization) lower(c *call, x *ops.Value) *ops.Value {
	if l.Renorm {
		return c.refuse("renorm must be false: batch renormalization is not supported")
	}
	return c.alongAxis(l.Axis[0], x, func(x *ops.Value) *ops.Value {
		var gamma, beta *ops.Value
		channels := channelsOf(x)
		if *l.Scale {
			gamma = c.trained("gamma", l.GammaInitializer, l.GammaRegularizer, l.GammaConstraint, channels)
		} else {
			gamma = c.Apply(ops.Constant{Values: []float32{1}, Shape: []int{channels}})
		}
		if *l.Center {
			beta = c.trained("beta", l.BetaInitializer, l.BetaRegularizer, l.BetaConstraint, channels)
		} else {
			beta = c.Apply(ops.Constant{Values: []float32{0}, Shape: []int{channels}})
		}
		return c.Apply(ops.BatchNorm{Epsilon: l.Epsilon, OfBatch: c.training && c.node.Trainable, Momentum: *l.Momentum}, x, gamma, beta,
			c.statistic("moving_mean", l.MovingMeanInitializer, channels), c.statistic("moving_variance", l.MovingVarianceInitializer, channels))
	})
}
