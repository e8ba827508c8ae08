package layers

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Cropping1D removes steps, such as a transformer's tokens, from the ends of a sequence: one from each by default.
type Cropping1D struct {
	Cropping *[2]int `yaml:"cropping" min:"0"` // at the start and at the end
}

// ZeroPadding1D adds steps of zeros to a sequence, one at each end by default.
type ZeroPadding1D struct {
	Padding      *[2]int `yaml:"padding" min:"0" max:"4096"` // at the start and at the end
	channelsLast `yaml:",inline"`
}

// GlobalMaxPooling1D is [GlobalMaxPooling2D] over the steps of a sequence.
type GlobalMaxPooling1D GlobalMaxPooling2D

// GlobalAveragePooling1D is [GlobalAveragePooling2D] over the steps of a sequence.
type GlobalAveragePooling1D GlobalMaxPooling2D

func init() {
	register(oneSequence, func() Layer { return &Cropping1D{Cropping: &[2]int{1, 1}} })
	register(oneSequence, func() Layer { return &ZeroPadding1D{Padding: &[2]int{1, 1}} })
	register(oneSequence, func() Layer { return &GlobalMaxPooling1D{} }, "GlobalMaxPool1D")
	register(oneSequence, func() Layer { return &GlobalAveragePooling1D{} }, "GlobalAvgPool1D")
}

func oneSequence(inputs []Shape) error {
	if len(inputs) == 1 && len(inputs[0]) != 2 {
		return fmt.Errorf("takes an input of shape (None, steps, channels), got %v", inputs[0])
	}
	return oneInput(inputs)
}

func (l Cropping1D) lower(c *call, x *ops.Value) *ops.Value {
	start, end := l.Cropping[0], l.Cropping[1]
	if start >= x.Shape[1]-end {
		return c.refuse("cropping must leave some of the input's %d steps, got %v", x.Shape[1], *l.Cropping)
	}
	return c.Apply(ops.Slice{Begin: []int{0, start, 0}, Shape: []int{ops.Batch, x.Shape[1] - start - end, channelsOf(x)}}, x)
}

func (l ZeroPadding1D) lower(c *call, x *ops.Value) *ops.Value {
	column := c.Apply(ops.Pad{Pads: [2][2]int{*l.Padding}}, c.Reshape(x, x.Shape[1], 1, channelsOf(x)))
	return c.Reshape(column, column.Shape[1], channelsOf(x))
}

func (l GlobalMaxPooling1D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Reduce{By: ops.Max, Axes: []int{1}, KeepAxes: l.KeepDims}, x)
}

func (l GlobalAveragePooling1D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Reduce{By: ops.Mean, Axes: []int{1}, KeepAxes: l.KeepDims}, x)
}
