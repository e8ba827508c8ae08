package layers

import (
	"errors"
	"fmt"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// PerChannel is one number, or one for each position of the last axis.
type PerChannel []float64

// MarshalYAML writes one number without a list around it, as Keras does.
func (p PerChannel) MarshalYAML() (any, error) {
	if len(p) == 1 {
		return p[0], nil
	}
	return []float64(p), nil
}

func (p PerChannel) check(name string, input Shape) error {
	if channels := input[len(input)-1]; len(p) != 1 && len(p) != channels {
		return fmt.Errorf("%s must be one number or %d, one for each channel, got %d", name, channels, len(p))
	}
	return nil
}

func (p PerChannel) constant(g *tfgraph.Graph) tfgraph.Value {
	values := make([]float32, len(p))
	for i, value := range p {
		values[i] = float32(value)
	}
	return tfgraph.Const(g, values, len(p))
}

// Rescaling computes x * scale + offset.
type Rescaling struct {
	Scale  PerChannel `yaml:"scale" required:"true"`
	Offset PerChannel `yaml:"offset"`
}

// Normalization computes (x - mean) / sqrt(variance) along the last axis, or its inverse. Where
// mean and variance are not given, they are the weights that Keras' adapt leaves.
type Normalization struct {
	Axis     *[1]int    `yaml:"axis"` // nil: one mean and variance for all values
	Mean     PerChannel `yaml:"mean,omitempty"`
	Variance PerChannel `yaml:"variance,omitempty" min:"0"`
	Invert   bool       `yaml:"invert"`
}

func init() {
	register("Rescaling", func() Layer { return &Rescaling{Offset: PerChannel{0}} })
	register("Normalization", func() Layer { return &Normalization{Axis: &[1]int{-1}} })
}

// Build implements [Layer].
func (l *Rescaling) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	return shape, nil, errors.Join(l.Scale.check("scale", shape), l.Offset.check("offset", shape))
}

// Forward implements [Layer].
func (l *Rescaling) Forward(c *Call) tfgraph.Value {
	return c.Add(c.Mul(c.Inputs[0], l.Scale.constant(c.Graph)), l.Offset.constant(c.Graph))
}

// Build implements [Layer].
func (l *Normalization) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	var statistics Shape
	if l.Axis != nil {
		if l.Axis[0] != -1 && l.Axis[0] != len(shape) {
			return nil, nil, fmt.Errorf("axis must be -1 or null, got %d", l.Axis[0])
		}
		statistics = shape[len(shape)-1:]
	}
	if l.Mean != nil || l.Variance != nil {
		channels := Shape{statistics.Size()}
		return shape, nil, errors.Join(l.Mean.check("mean", channels), l.Variance.check("variance", channels))
	}
	return shape, []*Weight{
		{Name: "mean", Shape: statistics, Statistic: true, Initializer: initializerNamed("Zeros")},
		{Name: "variance", Shape: statistics, Statistic: true, Initializer: initializerNamed("Ones")},
		{Name: "count", Statistic: true, Initializer: initializerNamed("Zeros")},
	}, nil
}

// Forward implements [Layer].
func (l *Normalization) Forward(c *Call) tfgraph.Value {
	statistics := c.Weights
	if l.Mean != nil {
		statistics = []tfgraph.Value{l.Mean.constant(c.Graph), l.Variance.constant(c.Graph)}
	}
	mean, deviation := statistics[0], c.Op("Maximum", nil, c.Op("Sqrt", nil, statistics[1]), c.Scalar(1e-7))
	if l.Invert {
		return c.Add(mean, c.Mul(c.Inputs[0], deviation))
	}
	return c.Div(c.Sub(c.Inputs[0], mean), deviation)
}
