package layers

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Span is a range to draw from, written as its two ends or as one number f for -f to f.
type Span [2]float64

// DecodeConfig implements [schema.Decoder].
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

// RandomFlip mirrors each image in training with a chance of one half, for each direction of its mode.
type RandomFlip struct {
	Mode         string `yaml:"mode" choices:"horizontal_and_vertical horizontal vertical"`
	Seed         *int64 `yaml:"seed"`
	channelsLast `yaml:",inline"`
}

// RandomBrightness adds to each image in training a share of the value range, drawn from Factor.
type RandomBrightness struct {
	Factor       Span        `yaml:"factor" required:"true" min:"-1" max:"1"`
	ValueRange   *[2]float64 `yaml:"value_range,omitempty"` // nil: 0 to 255
	Seed         *int64      `yaml:"seed"`
	channelsLast `yaml:",inline"`
}

// RandomContrast scales each channel about its mean in training, by 1 - Factor[0] to 1 + Factor[1].
type RandomContrast struct {
	Factor       [2]float64  `yaml:"factor" required:"true" min:"0" max:"1"`
	ValueRange   *[2]float64 `yaml:"value_range,omitempty"` // nil: 0 to 255
	Seed         *int64      `yaml:"seed"`
	channelsLast `yaml:",inline"`
}

// GaussianNoise adds noise with a mean of 0 in training.
type GaussianNoise struct {
	StdDev float64 `yaml:"stddev" required:"true" min:"0" max:"1"`
	Seed   *int64  `yaml:"seed"`
}

// GaussianDropout multiplies by noise with a mean of 1 and a variance of rate / (1 - rate) in training.
type GaussianDropout struct {
	Rate float64 `yaml:"rate" required:"true" min:"0" below:"1"`
	Seed *int64  `yaml:"seed"`
}

func init() {
	register(oneImage, func() Layer { return &RandomFlip{Mode: "horizontal_and_vertical"} })
	register(oneImage, func() Layer { return &RandomBrightness{} })
	register(oneImage, func() Layer { return &RandomContrast{} })
	register(oneInput, func() Layer { return &GaussianNoise{} })
	register(oneInput, func() Layer { return &GaussianDropout{} })
}

// noise gives the op a key from the layer's name and seed. A layer's draws of different streams are independent.
func (c *call) noise(op ops.Noise, seed *int64, stream int64) *ops.Value {
	if op.Key = int64(nameHash(c.node.Name)) ^ stream<<48; seed != nil {
		op.Key ^= *seed
	}
	return c.Apply(op, c.inputs[0])
}

// perImage draws a number from a span for each image, in the shape (batch, 1, 1, 1).
func (c *call) perImage(span Span, seed *int64, stream int64) *ops.Value {
	return c.Add(c.Scale(c.noise(ops.Noise{Shape: []int{ops.Batch, 1, 1, 1}}, seed, stream), span[1]-span[0]), c.Scalar(span[0]))
}

func endsOf(valueRange *[2]float64) (low, high float64) {
	if valueRange == nil {
		return 0, 255
	}
	return slices.Min(valueRange[:]), slices.Max(valueRange[:])
}

func (l RandomFlip) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	for _, axis := range map[string][]int{"vertical": {1}, "horizontal": {2}, "horizontal_and_vertical": {1, 2}}[l.Mode] {
		flips := c.Apply(ops.Greater, c.Scalar(0), c.perImage(Span{-1, 1}, l.Seed, int64(axis)))
		x = c.Apply(ops.Select{}, flips, c.Apply(ops.Reverse{Axis: axis}, x), x)
	}
	return x
}

func (l RandomBrightness) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	low, high := endsOf(l.ValueRange)
	return c.Clip(c.Add(x, c.Scale(c.perImage(l.Factor, l.Seed, 0), high-low)), low, high)
}

func (l RandomContrast) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	low, high := endsOf(l.ValueRange)
	mean := c.Apply(ops.Reduce{By: ops.Mean, Axes: []int{1, 2}, KeepAxes: true}, x)
	return c.Clip(c.Add(c.Mul(c.Sub(x, mean), c.perImage(Span{1 - l.Factor[0], 1 + l.Factor[1]}, l.Seed, 0)), mean), low, high)
}

func (l GaussianNoise) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	return c.Add(x, c.Scale(c.noise(ops.Noise{Shape: x.Shape, Normal: true}, l.Seed, 0), l.StdDev))
}

func (l GaussianDropout) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	return c.Mul(x, c.Add(c.Scalar(1), c.Scale(c.noise(ops.Noise{Shape: x.Shape, Normal: true}, l.Seed, 0), math.Sqrt(l.Rate/(1-l.Rate)))))
}
