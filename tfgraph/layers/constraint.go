package layers

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Constraint is Keras' MaxNorm, UnitNorm or NonNeg: it is applied to a weight after each update.
type Constraint struct {
	class    string
	settings any
}

type maxNorm struct {
	MaxValue float64 `yaml:"max_value" above:"0"`
	Axis     []int   `yaml:"axis"`
}

type unitNorm struct {
	Axis []int `yaml:"axis"`
}

var constraints = config.Registry[any]{Kind: "constraint", Types: map[string]func() any{
	"MaxNorm":  func() any { return &maxNorm{MaxValue: 2, Axis: []int{0}} },
	"UnitNorm": func() any { return &unitNorm{Axis: []int{0}} },
	"NonNeg":   func() any { return &struct{}{} },
}}

// DecodeConfig implements [config.Decoder].
func (c *Constraint) DecodeConfig(decode func(any) error) (err error) {
	c.settings, c.class, err = decodeNamed(constraints, decode)
	return err
}

// MarshalYAML writes Keras' serialized form.
func (c Constraint) MarshalYAML() (any, error) { return serialized{c.class, c.settings}, nil }

// normAxes returns the axes along which a norm is taken; none for NonNeg or no constraint.
func (c *Constraint) normAxes() []int {
	if c != nil {
		switch settings := c.settings.(type) {
		case *maxNorm:
			return settings.Axis
		case *unitNorm:
			return settings.Axis
		}
	}
	return nil
}

func (c *Constraint) check(shape Shape) error {
	for _, axis := range c.normAxes() {
		if axis < -len(shape) || axis >= len(shape) {
			return fmt.Errorf("the axis of %s must be 0 to %d, got %d", c.class, len(shape)-1, axis)
		}
	}
	return nil
}

// Apply returns the weight as the constraint leaves it.
func (c *Constraint) Apply(g *tfgraph.Graph, weight tfgraph.Value) tfgraph.Value {
	if c.class == "NonNeg" {
		return g.Op("Relu", nil, weight)
	}
	squares := g.Op("Sum", tfgraph.Attrs{"keep_dims": true}, g.Op("Square", nil, weight), g.Ints(c.normAxes()...))
	norms, wanted := g.Op("Sqrt", nil, squares), g.Scalar(1)
	if settings, ok := c.settings.(*maxNorm); ok {
		wanted = g.Clip(norms, 0, settings.MaxValue)
	}
	return g.Mul(weight, g.Div(wanted, g.Add(norms, g.Scalar(1e-7))))
}
