package layers

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/tfgraph"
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
	ChannelsLast `yaml:",inline"`
}

func init() {
	register("Dropout", func() Layer { return &Dropout{} })
	register("SpatialDropout2D", func() Layer { return &SpatialDropout2D{} })
}

func (*Dropout) random()          {}
func (*SpatialDropout2D) random() {}

// Build implements [Layer].
func (l *Dropout) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	if err != nil || l.NoiseShape == nil {
		return shape, nil, err
	}
	if len(l.NoiseShape) != len(shape)+1 {
		return nil, nil, fmt.Errorf("noise_shape must have %d sizes for an input of shape %v, got %d", len(shape)+1, shape, len(l.NoiseShape))
	}
	for axis, size := range l.NoiseShape {
		if size != nil && *size != 1 && (axis == 0 || *size != shape[axis-1]) {
			return nil, nil, fmt.Errorf("each size of noise_shape must be null, 1 or that of the input %v, got %d", shape, *size)
		}
	}
	return shape, nil, nil
}

// Forward implements [Layer].
func (l *Dropout) Forward(c *Call) tfgraph.Value {
	x := c.Inputs[0]
	if !c.Training || l.Rate == 0 {
		return c.Op("Identity", nil, x)
	}
	limits := make([]int, len(c.inputShape())+1)
	for axis := range limits {
		limits[axis] = tfgraph.MaxElements
		if l.NoiseShape != nil && l.NoiseShape[axis] != nil {
			limits[axis] = *l.NoiseShape[axis]
		}
	}
	noiseShape := c.Op("Minimum", nil, c.Op("Shape", nil, x), c.Ints(limits...))
	noise := Seeded{l.Seed}.noise(c, "StatelessRandomUniform", noiseShape, 0)
	factors := c.Op("SelectV2", nil, c.Op("GreaterEqual", nil, noise, c.Scalar(l.Rate)), c.Scalar(1/(1-l.Rate)), c.Scalar(0))
	return c.Mul(x, c.Op("StopGradient", nil, factors))
}

// Build implements [Layer].
func (l *SpatialDropout2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneImage(inputs)
	return shape, nil, err
}

// Forward implements [Layer].
func (l *SpatialDropout2D) Forward(c *Call) tfgraph.Value {
	shared := 1
	return (&Dropout{Rate: l.Rate, Seed: l.Seed, NoiseShape: []*int{nil, &shared, &shared, nil}}).Forward(c)
}
