package layers

import "github.com/staghorn-ml/staghorn/internal/graph/ops"

// PerChannel is one number, or one for each position of the last axis.
type PerChannel []float64

// MarshalYAML writes one number without a list around it, as Keras does.
func (p PerChannel) MarshalYAML() (any, error) {
	if len(p) == 1 {
		return p[0], nil
	}
	return []float64(p), nil
}

// perChannel returns an argument as a constant. It refuses one of another length than 1 or channels.
func (c *call) perChannel(name string, p PerChannel, channels int) *ops.Value {
	if len(p) != 1 && len(p) != channels {
		c.refuse("%s must be one number or %d, one for each channel, got %d", name, channels, len(p))
	}
	values := make([]float32, len(p))
	for i, value := range p {
		values[i] = float32(value)
	}
	return c.Apply(ops.Constant{Values: values, Shape: []int{len(p)}})
}

// Rescaling computes x * scale + offset.
type Rescaling struct {
	Scale  PerChannel `yaml:"scale" required:"true"`
	Offset PerChannel `yaml:"offset"`
}

// Normalization computes (x - mean) / sqrt(variance) along the last axis, or its inverse. Where
// mean and variance are not given, they are the weights that Keras' adapt leaves.
type Normalization struct {
	Axis     *[1]int    `yaml:"axis" nullable:"true"` // null gives one mean and variance for all values
	Mean     PerChannel `yaml:"mean,omitempty"`
	Variance PerChannel `yaml:"variance,omitempty" min:"0"`
	Invert   bool       `yaml:"invert"`
}

func init() {
	register(oneInput, func() Layer { return &Rescaling{Offset: PerChannel{0}} })
	register(oneInput, func() Layer { return &Normalization{Axis: &[1]int{-1}} })
}

func (l Rescaling) lower(c *call, x *ops.Value) *ops.Value {
	return c.Add(c.Mul(x, c.perChannel("scale", l.Scale, channelsOf(x))), c.perChannel("offset", l.Offset, channelsOf(x)))
}

func (l Normalization) lower(c *call, x *ops.Value) *ops.Value {
	var shape Shape
	if l.Axis != nil {
		if l.Axis[0] != -1 && l.Axis[0] != len(x.Shape)-1 {
			return c.refuse("axis must be -1 or null, got %d", l.Axis[0])
		}
		shape = Shape{channelsOf(x)}
	}
	var mean, variance *ops.Value
	if l.Mean != nil || l.Variance != nil {
		mean, variance = c.perChannel("mean", l.Mean, shape.Size()), c.perChannel("variance", l.Variance, shape.Size())
	} else {
		mean, variance = c.statistic("mean", zeros, shape...), c.statistic("variance", ones, shape...)
		c.statistic("count", zeros)
	}
	deviation := c.Apply(ops.Maximum, c.Apply(ops.Sqrt, variance), c.Scalar(1e-7))
	if l.Invert {
		return c.Add(mean, c.Mul(x, deviation))
	}
	return c.Div(c.Sub(x, mean), deviation)
}
