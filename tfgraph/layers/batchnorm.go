package layers

import (
	"errors"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// BatchNormalization normalizes each channel by the batch's statistics in training, and by their
// moving averages otherwise or when frozen. Its weights are gamma (if Scale), beta (if Center),
// moving_mean and moving_variance.
type BatchNormalization struct {
	Axis                      [1]int  `yaml:"axis"`
	Momentum                  float64 `yaml:"momentum" min:"0" max:"1"`
	Epsilon                   float64 `yaml:"epsilon" above:"0"`
	Affine                    `yaml:",inline"`
	MovingMeanInitializer     Initializer `yaml:"moving_mean_initializer"`
	MovingVarianceInitializer Initializer `yaml:"moving_variance_initializer"`
	Renorm                    bool        `yaml:"renorm,omitempty"` // must be false
}

// Affine holds the arguments for the weights gamma and beta, which scale and shift each channel after
// a normalization.
type Affine struct {
	Center           bool         `yaml:"center"`
	Scale            bool         `yaml:"scale"`
	BetaInitializer  Initializer  `yaml:"beta_initializer"`
	GammaInitializer Initializer  `yaml:"gamma_initializer"`
	BetaRegularizer  *Regularizer `yaml:"beta_regularizer"`
	GammaRegularizer *Regularizer `yaml:"gamma_regularizer"`
	BetaConstraint   *Constraint  `yaml:"beta_constraint"`
	GammaConstraint  *Constraint  `yaml:"gamma_constraint"`
}

func defaultAffine() Affine {
	return Affine{Center: true, Scale: true, BetaInitializer: initializerNamed("Zeros"), GammaInitializer: initializerNamed("Ones")}
}

func (a Affine) weights(channels int) []*Weight {
	var weights []*Weight
	if a.Scale {
		weights = append(weights, trained("gamma", a.GammaInitializer, a.GammaRegularizer, a.GammaConstraint, channels))
	}
	if a.Center {
		weights = append(weights, trained("beta", a.BetaInitializer, a.BetaRegularizer, a.BetaConstraint, channels))
	}
	return weights
}

func init() {
	register("BatchNormalization", func() Layer {
		zeros, ones := initializerNamed("Zeros"), initializerNamed("Ones")
		return &BatchNormalization{Axis: [1]int{-1}, Momentum: 0.99, Epsilon: 1e-3, Affine: defaultAffine(),
			MovingMeanInitializer: zeros, MovingVarianceInitializer: ones}
	})
}

// Build implements [Layer].
func (l *BatchNormalization) Build(inputs []Shape) (Shape, []*Weight, error) {
	if l.Renorm {
		return nil, nil, errors.New("renorm must be false: batch renormalization is not supported")
	}
	shape, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	index, err := dimension(l.Axis[0], shape)
	if err != nil {
		return nil, nil, err
	}
	channels := shape[index]
	return shape, append(l.weights(channels),
		&Weight{Name: "moving_mean", Shape: Shape{channels}, Statistic: true, Initializer: l.MovingMeanInitializer},
		&Weight{Name: "moving_variance", Shape: Shape{channels}, Statistic: true, Initializer: l.MovingVarianceInitializer}), nil
}

// Forward implements [Layer].
func (l *BatchNormalization) Forward(c *Call) tfgraph.Value {
	return alongAxis(c, l.Axis[0], func(x tfgraph.Value, shape Shape) tfgraph.Value {
		if len(shape) == 3 {
			return l.normalize(c, x, shape)
		}
		channels := shape[len(shape)-1]
		image := Shape{shape.Size() / channels, 1, channels}
		return c.Reshape(l.normalize(c, c.Reshape(x, image.Batched()...), image), shape.Batched()...)
	})
}

func (l *BatchNormalization) normalize(c *Call, x tfgraph.Value, image Shape) tfgraph.Value {
	gamma, beta := l.GammaAndBeta(c, image[2])
	mean, variance := c.Weights[len(c.Weights)-2], c.Weights[len(c.Weights)-1]
	training := c.Training && c.Node.Trainable
	y := c.Op("FusedBatchNormV3", tfgraph.Attrs{"epsilon": l.Epsilon, "is_training": training}, x, gamma, beta, mean, variance)
	if training {
		// The op's variance has Bessel's correction; the one that Keras 3 averages has none.
		count := c.Mul(c.Cast(c.BatchSize(x), tfgraph.Float), c.Scalar(float64(image[0]*image[1])))
		l.UpdateAverages(c, y.Sibling(1), c.Mul(y.Sibling(2), c.Div(c.Sub(count, c.Scalar(1)), count)))
	}
	return y
}

// GammaAndBeta returns the two weights, or ones and zeros where the layer has none.
func (l *BatchNormalization) GammaAndBeta(c *Call, channels int) (gamma, beta tfgraph.Value) {
	gamma, beta = c.Weights[0], c.Weights[max(0, len(c.Weights)-3)]
	if !l.Scale {
		gamma = tfgraph.Const(c.Graph, slices.Repeat([]float32{1}, channels), channels)
	}
	if !l.Center {
		beta = tfgraph.Const(c.Graph, make([]float32, channels), channels)
	}
	return gamma, beta
}

// UpdateAverages moves the moving statistics towards a batch's mean and uncorrected variance.
func (l *BatchNormalization) UpdateAverages(c *Call, mean, variance tfgraph.Value) {
	for i, statistic := range []tfgraph.Value{mean, variance} {
		at := len(c.Weights) - 2 + i
		c.Updates[c.Node.Weights[at]] = c.Add(c.Scale(c.Weights[at], l.Momentum), c.Scale(statistic, 1-l.Momentum))
	}
}
