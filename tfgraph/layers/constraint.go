package layers

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Constraint is Keras' MaxNorm, UnitNorm or NonNeg: it is applied to a weight after each update.
type Constraint struct {
	Name     string
	Args     config.Args
	settings any // once it is decoded
}

type maxNorm struct {
	MaxValue float64 `yaml:"max_value" above:"0"`
	Axis     []int   `yaml:"axis"`
}

type unitNorm struct {
	Axis []int `yaml:"axis"`
}

var constraints = schema.Registry[any]{Kind: "constraint", Types: map[string]func() any{
	"MaxNorm":  func() any { return &maxNorm{MaxValue: 2, Axis: []int{0}} },
	"UnitNorm": func() any { return &unitNorm{Axis: []int{0}} },
	"NonNeg":   func() any { return &struct{}{} },
}}

// DecodeConfig implements [schema.Decoder].
func (c *Constraint) DecodeConfig(decode func(any) error) (err error) {
	c.settings, c.Name, err = decodeNamed(constraints, decode)
	return err
}

// MarshalYAML writes Keras' serialized form.
func (c Constraint) MarshalYAML() (any, error) {
	if c.settings == nil {
		return config.Named(c.Name, c.Args), nil
	}
	return serialized{c.Name, c.settings}, nil
}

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
			return fmt.Errorf("the axis of %s must be 0 to %d, got %d", c.Name, len(shape)-1, axis)
		}
	}
	return nil
}

// Lower returns the op graph that takes a weight of the given shape, and gives it as the constraint leaves it.
func (c *Constraint) Lower(shape Shape) *ops.Graph {
	b := ops.Builder{Graph: ops.NewGraph(shape), Layer: "constraint"}
	b.Graph.Outputs = []*ops.Value{c.lower(b, b.Graph.Input())}
	return b.Graph
}

func (c *Constraint) lower(b ops.Builder, weight *ops.Value) *ops.Value {
	if c.Name == "NonNeg" {
		return b.Apply(ops.ReLU, weight)
	}
	sum := ops.Reduce{By: ops.Sum, KeepAxes: true}
	for _, axis := range c.normAxes() {
		sum.Axes = append(sum.Axes, (axis+len(weight.Shape))%len(weight.Shape))
	}
	norms, wanted := b.Apply(ops.Sqrt, b.Apply(sum, b.Apply(ops.Square, weight))), b.Scalar(1)
	if settings, ok := c.settings.(*maxNorm); ok {
		wanted = b.Clip(norms, 0, settings.MaxValue)
	}
	return b.Mul(weight, b.Div(wanted, b.Add(norms, b.Scalar(1e-7))))
}
