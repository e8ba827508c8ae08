package layers

import (
	"fmt"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Window is how a convolution or a pool slides over height and width.
type Window struct {
	Size, Strides, Dilation [2]int
	Padding                 string // valid or same
}

// span returns how many input positions the window covers along an axis.
func (w Window) span(axis int) int { return (w.Size[axis]-1)*w.Dilation[axis] + 1 }

func (w Window) positions(input Shape, axis int) int {
	if w.Padding == "same" {
		return (input[axis]-1)/w.Strides[axis] + 1
	}
	return (input[axis]-w.span(axis))/w.Strides[axis] + 1
}

// Pads returns the rows (axis 0) or columns (axis 1) that are added before and after the input.
func (w Window) Pads(input Shape, axis int) [2]int {
	total := max(0, (w.positions(input, axis)-1)*w.Strides[axis]+w.span(axis)-input[axis])
	return [2]int{total / 2, total - total/2}
}

func (w Window) output(input Shape, channels int) (Shape, error) {
	if w.Dilation != [2]int{1, 1} && w.Strides != [2]int{1, 1} {
		return nil, fmt.Errorf("strides must be 1 where dilation_rate is above 1, got %v and %v", w.Strides, w.Dilation)
	}
	if w.Padding == "valid" && (w.span(0) > input[0] || w.span(1) > input[1]) {
		return nil, fmt.Errorf("the %dx%d window does not fit its %dx%d input; raise preprocess.target_size, "+
			"remove a pooling layer before it, or use padding: same", w.span(0), w.span(1), input[0], input[1])
	}
	return Shape{w.positions(input, 0), w.positions(input, 1), channels}, nil
}

func (w Window) attrs() tfgraph.Attrs {
	return tfgraph.Attrs{"strides": []int{1, w.Strides[0], w.Strides[1], 1}, "padding": strings.ToUpper(w.Padding)}
}

// convolve adds a convolution op. TensorFlow's own gradient of a dilated one is wrong, so dilation
// moves the interleaved grids into the batch and convolves those densely.
func (w Window) convolve(c *Call, opType string, x, kernel tfgraph.Value) tfgraph.Value {
	if w.Dilation == [2]int{1, 1} {
		return c.Op(opType, w.attrs(), x, kernel)
	}
	var pads, crops [2][2]int
	for axis, input := 0, c.inputShape(); axis < 2; axis++ {
		pads[axis] = w.Pads(input, axis)
		padded := pads[axis][0] + input[axis] + pads[axis][1]
		crops[axis][1] = (w.Dilation[axis] - padded%w.Dilation[axis]) % w.Dilation[axis]
		pads[axis][1] += crops[axis][1]
	}
	blocks := c.Ints(w.Dilation[:]...)
	w.Padding = "valid"
	x = c.Op(opType, w.attrs(), c.Op("SpaceToBatchND", nil, x, blocks, c.Pairs(pads[:]...)), kernel)
	return c.Op("BatchToSpaceND", nil, x, blocks, c.Pairs(crops[:]...))
}
