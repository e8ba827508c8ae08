package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Dropout zeroes a share of the values in training, and scales up the rest to keep their sum.
type Dropout struct {
	Rate float64 `yaml:"rate" required:"true" min:"0" below:"1"`
	// NoiseShape has the batch dimension first; a size of 1 shares one draw along that axis.
	NoiseShape []*int `yaml:"noise_shape,omitempty"`
	Seed       *int64 `yaml:"seed"`
}

// SpatialDropout2D is [Dropout] of whole channels.
type SpatialDropout2D struct {
	Rate         float64 `yaml:"rate" required:"true" min:"0" below:"1"`
	Seed         *int64  `yaml:"seed"`
	channelsLast `yaml:",inline"`
}

func init() {
	register(oneInput, func() Layer { return &Dropout{} })
	register(oneImage, func() Layer { return &SpatialDropout2D{} })
}

func (l Dropout) lower(c *call, x *ops.Value) *ops.Value {
	shape := slices.Clone(x.Shape)
	if l.NoiseShape != nil && len(l.NoiseShape) != len(shape) {
		return c.refuse("noise_shape must have %d sizes for an input of shape %v, got %d", len(shape), shapeOf(x), len(l.NoiseShape))
	}
	for axis, size := range l.NoiseShape {
		if size == nil {
			continue
		}
		if *size != 1 && (axis == 0 || *size != shape[axis]) {
			return c.refuse("each size of noise_shape must be null, 1 or that of the input %v, got %d", shapeOf(x), *size)
		}
		shape[axis] = *size
	}
	if !c.draws() || l.Rate == 0 {
		return x
	}
	return c.Mul(x, c.dropoutFactors(shape, l.Rate, l.Seed))
}

// dropoutFactors draws factors that are 0 with a chance of rate, and whose mean is 1.
func (c *call) dropoutFactors(shape []int, rate float64, seed *int64) *ops.Value {
	kept := c.Apply(ops.GreaterEqual, c.noise(ops.Noise{Shape: shape}, seed, 0), c.Scalar(rate))
	return c.Apply(ops.Select{}, kept, c.Scalar(1/(1-rate)), c.Scalar(0))
}

func (l SpatialDropout2D) lower(c *call, x *ops.Value) *ops.Value {
	return Dropout{Rate: l.Rate, Seed: l.Seed, NoiseShape: []*int{nil, new(1), new(1), nil}}.lower(c, x)
}
