package layers

import (
	"cmp"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// MaxPooling2D keeps the largest value of each window. The pool is 2x2, and moves by its own size, by default.
type MaxPooling2D struct {
	PoolSize     [2]int  `yaml:"pool_size" min:"1" max:"1024"`
	Strides      *[2]int `yaml:"strides" min:"1" max:"1024"` // nil: pool_size
	Padding      string  `yaml:"padding" choices:"valid same"`
	channelsLast `yaml:",inline"`
}

// AveragePooling2D is [MaxPooling2D] with the mean of each window.
type AveragePooling2D MaxPooling2D

// GlobalMaxPooling2D keeps the largest value of each channel.
type GlobalMaxPooling2D struct {
	KeepDims     bool `yaml:"keepdims"`
	channelsLast `yaml:",inline"`
}

// GlobalAveragePooling2D is [GlobalMaxPooling2D] with the mean of each channel.
type GlobalAveragePooling2D GlobalMaxPooling2D

func init() {
	register(oneImage, func() Layer { return &MaxPooling2D{PoolSize: [2]int{2, 2}, Padding: "valid"} }, "MaxPool2D")
	register(oneImage, func() Layer { return &AveragePooling2D{PoolSize: [2]int{2, 2}, Padding: "valid"} }, "AvgPool2D")
	register(oneImage, func() Layer { return &GlobalMaxPooling2D{} }, "GlobalMaxPool2D")
	register(oneImage, func() Layer { return &GlobalAveragePooling2D{} }, "GlobalAvgPool2D")
}

func (l MaxPooling2D) window(c *call, x *ops.Value) ops.Window {
	return c.window(x, l.PoolSize, *cmp.Or(l.Strides, &l.PoolSize), oneByOne, l.Padding)
}

func (l MaxPooling2D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Pool{Window: l.window(c, x), Max: true}, x)
}

func (l AveragePooling2D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Pool{Window: MaxPooling2D(l).window(c, x)}, x)
}

func (l GlobalMaxPooling2D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Reduce{By: ops.Max, Axes: []int{1, 2}, KeepAxes: l.KeepDims}, x)
}

func (l GlobalAveragePooling2D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Reduce{By: ops.Mean, Axes: []int{1, 2}, KeepAxes: l.KeepDims}, x)
}
