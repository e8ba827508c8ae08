package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// Identity hands its input on.
type Identity struct{}

// Flatten turns each sample into a vector.
type Flatten struct {
	channelsLast `yaml:",inline"`
}

// Reshape gives each sample a new shape, in which one size may be -1.
type Reshape struct {
	TargetShape []int `yaml:"target_shape" required:"true" min:"-1"`
}

// Permute puts the dimensions of each sample, counted from 1, in a new order.
type Permute struct {
	Dims []int `yaml:"dims" required:"true"`
}

// ZeroPadding2D adds rows and columns of zeros, one on each side by default.
type ZeroPadding2D struct {
	Padding      *[2][2]int `yaml:"padding" min:"0" max:"4096"` // top and bottom, left and right
	channelsLast `yaml:",inline"`
}

func init() {
	register(oneInput, func() Layer { return &Identity{} })
	register(oneInput, func() Layer { return &Flatten{} })
	register(oneInput, func() Layer { return &Reshape{} })
	register(oneInput, func() Layer { return &Permute{} })
	register(oneImage, func() Layer { return &ZeroPadding2D{Padding: &[2][2]int{{1, 1}, {1, 1}}} })
}

func (Identity) lower(_ *call, x *ops.Value) *ops.Value { return x }

func (Flatten) lower(c *call, x *ops.Value) *ops.Value { return c.Reshape(x, x.Size()) }

func (l Reshape) lower(c *call, x *ops.Value) *ops.Value {
	shape := slices.Clone(l.TargetShape)
	if free := slices.Index(shape, -1); free >= 0 {
		shape[free] = 1
		if known, err := tf.Elements(shape); err == nil && known > 0 {
			shape[free] = x.Size() / known
		}
	}
	if count, err := tf.Elements(shape); err != nil || count != x.Size() {
		return c.refuse("target_shape must hold the %d values of the input %v, got %v", x.Size(), shapeOf(x), l.TargetShape)
	}
	return c.Reshape(x, shape...)
}

func (l Permute) lower(c *call, x *ops.Value) *ops.Value {
	if input := shapeOf(x); !slices.Equal(slices.Sorted(slices.Values(l.Dims)), []int{1, 2, 3, 4}[:len(input)]) {
		return c.refuse("dims must hold each of 1 to %d once for an input of shape %v, got %v", len(input), input, l.Dims)
	}
	return c.Apply(ops.Transpose{Order: append([]int{0}, l.Dims...)}, x)
}

func (l ZeroPadding2D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Pad{Pads: *l.Padding}, x)
}
