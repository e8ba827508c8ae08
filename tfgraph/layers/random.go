package layers

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Span is a range to draw from, written as its two ends or as one number f for -f to f.
type Span [2]float64

// DecodeConfig implements [config.Decoder].
func (s *Span) DecodeConfig(decode func(any) error) error {
	var one float64
	if decode(&one) == nil {
		*s = Span{-math.Abs(one), math.Abs(one)}
		return nil
	}
	err := decode((*[2]float64)(s))
	slices.Sort(s[:])
	return err
}

// Augmenting is embedded by the layers that change images at random in training, and not at all otherwise.
type Augmenting struct {
	Seeded       `yaml:",inline"`
	ChannelsLast `yaml:",inline"`
}

// ValueRange is the range of the pixels, to which a layer's result is limited.
type ValueRange struct {
	Range *[2]float64 `yaml:"value_range,omitempty"` // nil: 0 to 255
}

// RandomFlip mirrors each image with a chance of one half, for each direction of its mode.
type RandomFlip struct {
	Mode       string `yaml:"mode" choices:"horizontal_and_vertical horizontal vertical"`
	Augmenting `yaml:",inline"`
}

// RandomBrightness adds to each image a share of the value range, drawn from Factor.
type RandomBrightness struct {
	Factor     Span `yaml:"factor" required:"true" min:"-1" max:"1"`
	ValueRange `yaml:",inline"`
	Augmenting `yaml:",inline"`
}

// RandomContrast scales each channel about its mean, by 1 - Factor[0] to 1 + Factor[1].
type RandomContrast struct {
	Factor     [2]float64 `yaml:"factor" required:"true" min:"0" max:"1"`
	ValueRange `yaml:",inline"`
	Augmenting `yaml:",inline"`
}

// GaussianNoise adds noise with a mean of 0 in training.
type GaussianNoise struct {
	elementwise `yaml:"-"`
	StdDev      float64 `yaml:"stddev" required:"true" min:"0" max:"1"`
	Seeded      `yaml:",inline"`
}

// GaussianDropout multiplies by noise with a mean of 1 and a variance of rate / (1 - rate) in training.
type GaussianDropout struct {
	elementwise `yaml:"-"`
	Rate        float64 `yaml:"rate" required:"true" min:"0" below:"1"`
	Seeded      `yaml:",inline"`
}

func init() {
	register("RandomFlip", func() Layer { return &RandomFlip{Mode: "horizontal_and_vertical"} })
	register("RandomBrightness", func() Layer { return &RandomBrightness{} })
	register("RandomContrast", func() Layer { return &RandomContrast{} })
	register("GaussianNoise", func() Layer { return &GaussianNoise{} })
	register("GaussianDropout", func() Layer { return &GaussianDropout{} })
}

func (Augmenting) random()       {}
func (*GaussianNoise) random()   {}
func (*GaussianDropout) random() {}

// Build implements [Layer].
func (Augmenting) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneImage(inputs)
	return shape, nil, err
}

// noise adds a stateless random op. A layer's draws of different streams are independent.
func (s Seeded) noise(c *Call, opType string, shape tfgraph.Value, stream int64) tfgraph.Value {
	own := stream << 48
	if s.Seed != nil {
		own ^= *s.Seed
	}
	seed := c.Op("BitwiseXor", nil, c.Seed, tfgraph.Const(c.Graph, []int64{own, 0}, 2))
	return c.Op("StopGradient", nil, c.Op(opType, tfgraph.Attrs{"dtype": tfgraph.Float}, shape, seed))
}

// perImage draws a number from a span for each image, in the shape (batch, 1, 1, 1).
func (s Seeded) perImage(c *Call, span Span, stream int64) tfgraph.Value {
	shape := c.Op("Minimum", nil, c.Op("Shape", nil, c.Inputs[0]), c.Ints(tfgraph.MaxElements, 1, 1, 1))
	return c.Add(c.Scale(s.noise(c, "StatelessRandomUniform", shape, stream), span[1]-span[0]), c.Scalar(span[0]))
}

// inTraining returns what change gives in training, and the input as it is otherwise.
func inTraining(c *Call, change func(x tfgraph.Value) tfgraph.Value) tfgraph.Value {
	if !c.Training {
		return c.Op("Identity", nil, c.Inputs[0])
	}
	return change(c.Inputs[0])
}

func (v ValueRange) ends() (low, high float64) {
	if v.Range == nil {
		return 0, 255
	}
	return slices.Min(v.Range[:]), slices.Max(v.Range[:])
}

// Forward implements [Layer].
func (l *RandomFlip) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(x tfgraph.Value) tfgraph.Value {
		for _, axis := range map[string][]int{"vertical": {1}, "horizontal": {2}, "horizontal_and_vertical": {1, 2}}[l.Mode] {
			flips := c.Op("Less", nil, l.perImage(c, Span{-1, 1}, int64(axis)), c.Scalar(0))
			x = c.Op("SelectV2", nil, flips, c.Op("ReverseV2", nil, x, c.Ints(axis)), x)
		}
		return x
	})
}

// Forward implements [Layer].
func (l *RandomBrightness) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(x tfgraph.Value) tfgraph.Value {
		low, high := l.ends()
		return c.Clip(c.Add(x, c.Scale(l.perImage(c, l.Factor, 0), high-low)), low, high)
	})
}

// Forward implements [Layer].
func (l *RandomContrast) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(x tfgraph.Value) tfgraph.Value {
		low, high := l.ends()
		mean := c.Op("Mean", tfgraph.Attrs{"keep_dims": true}, x, c.Ints(1, 2))
		return c.Clip(c.Add(c.Mul(c.Sub(x, mean), l.perImage(c, Span{1 - l.Factor[0], 1 + l.Factor[1]}, 0)), mean), low, high)
	})
}

func (s Seeded) normalLike(c *Call, x tfgraph.Value, deviation float64) tfgraph.Value {
	return c.Scale(s.noise(c, "StatelessRandomNormal", c.Op("Shape", nil, x), 0), deviation)
}

// Forward implements [Layer].
func (l *GaussianNoise) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(x tfgraph.Value) tfgraph.Value { return c.Add(x, l.normalLike(c, x, l.StdDev)) })
}

// Forward implements [Layer].
func (l *GaussianDropout) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(x tfgraph.Value) tfgraph.Value {
		return c.Mul(x, c.Add(c.Scalar(1), l.normalLike(c, x, math.Sqrt(l.Rate/(1-l.Rate)))))
	})
}
