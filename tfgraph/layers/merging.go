package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Add is the sum of its inputs. A size of 1 is broadcast, and an input of lower rank lines up with the
// last axes, so that a vector can act on the channels of an image.
type Add struct{}

// Subtract takes its second input from its first. They broadcast as those of [Add] do.
type Subtract struct{}

// Multiply is the product of its inputs, which broadcast as those of [Add] do.
type Multiply struct{}

// Average is the mean of its inputs, which broadcast as those of [Add] do.
type Average struct{}

// Maximum is the largest of its inputs, which broadcast as those of [Add] do.
type Maximum struct{}

// Minimum is the smallest of its inputs, which broadcast as those of [Add] do.
type Minimum struct{}

// Concatenate joins its inputs along an axis, the last by default.
type Concatenate struct {
	Axis int `yaml:"axis"`
}

func init() {
	for _, layer := range []Layer{&Add{}, &Subtract{}, &Multiply{}, &Average{}, &Maximum{}, &Minimum{}} {
		register(severalInputs, func() Layer { return layer })
	}
	register(severalInputs, func() Layer { return &Concatenate{Axis: -1} })
}

func (Add) lower(c *call, _ *ops.Value) *ops.Value      { return c.merge(ops.Add) }
func (Multiply) lower(c *call, _ *ops.Value) *ops.Value { return c.merge(ops.Multiply) }
func (Maximum) lower(c *call, _ *ops.Value) *ops.Value  { return c.merge(ops.Maximum) }
func (Minimum) lower(c *call, _ *ops.Value) *ops.Value  { return c.merge(ops.Minimum) }

func (Subtract) lower(c *call, _ *ops.Value) *ops.Value {
	if len(c.inputs) > 2 {
		return c.refuse("takes two inputs, got %d", len(c.inputs))
	}
	return c.merge(ops.Subtract)
}

func (Average) lower(c *call, _ *ops.Value) *ops.Value {
	return c.Div(c.merge(ops.Add), c.Scalar(float64(len(c.inputs))))
}

// merge combines the inputs from left to right.
func (c *call) merge(op ops.Binary) (merged *ops.Value) {
	rank := len(slices.MaxFunc(c.inputs, func(a, b *ops.Value) int { return len(a.Shape) - len(b.Shape) }).Shape)
	for _, x := range c.inputs {
		if missing := rank - len(x.Shape); missing > 0 {
			x = c.Reshape(x, append(slices.Repeat([]int{1}, missing), shapeOf(x)...)...)
		}
		if merged == nil {
			merged = x
			continue
		}
		if !slices.EqualFunc(merged.Shape, x.Shape, func(a, b int) bool { return a == b || a == 1 || b == 1 }) {
			c.refuse("the inputs must have the same shape, got %v", c.node.inputShapes())
		}
		merged = c.Apply(op, merged, x)
	}
	return merged
}

func (l Concatenate) lower(c *call, x *ops.Value) *ops.Value {
	axis := c.axis(l.Axis, x)
	if axis == 0 {
		return nil
	}
	for _, other := range c.inputs[1:] {
		if len(other.Shape) != len(x.Shape) || !slices.Equal(other.Shape[:axis], x.Shape[:axis]) || !slices.Equal(other.Shape[axis+1:], x.Shape[axis+1:]) {
			return c.refuse("the inputs must have the same shape apart from axis %d, got %v", l.Axis, c.node.inputShapes())
		}
	}
	return c.Apply(ops.Concat{Axis: axis}, c.inputs...)
}
