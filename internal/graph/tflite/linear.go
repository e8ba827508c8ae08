package tflite

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// bias returns that of a convolution or a product. Some kernels cannot do without one.
func (w *writer) bias(value *ops.Value) int {
	if len(value.Inputs) > 2 {
		return w.tensor(value.Inputs[2])
	}
	outputs := value.Shape[len(value.Shape)-1]
	return w.floats(make([]float32, outputs), outputs)
}

// kernel adds that of a convolution or a product in the given shape, whose first or last axis is the outputs.
func (w *writer) kernel(value *ops.Value, outputsAxis int, shape ...int) int {
	kernel, outputs := value.Inputs[1], shape[outputsAxis]
	matrix, order := []int{kernel.Size() / outputs, outputs}, []int{0, 1}
	if outputsAxis == 0 {
		order = []int{1, 0}
	}
	rounded, isInt8 := kernel.Op.(ops.Int8Constant)
	if !isInt8 {
		return w.floats(fold.Transposed(fold.ValuesOf(kernel), matrix, order...), shape...)
	}
	scales := make([]float32, outputs)
	for c, scale := range rounded.Scales {
		scales[c] = max(scale, leastScale)
	}
	stored := w.newTensor(tensor{Shape: shape, element: typeInt8, buffer: w.buffer(fold.Transposed(rounded.Values, matrix, order...)),
		scales: scales, scaledAxis: outputsAxis})
	if _, takesRounded := value.Inputs[0].Op.(ops.Quantize); takesRounded {
		return stored
	}
	return w.each(opDequantize, stored)
}

// leastScale stands for 0 and for subnormal scales, which XNNPACK refuses.
const leastScale = 1e-30

// outputsFirst adds the kernel of a convolution or a product with its last axis moved to the front.
func (w *writer) outputsFirst(value *ops.Value) int {
	shape := value.Inputs[1].Shape
	return w.kernel(value, 0, slices.Concat(shape[len(shape)-1:], shape[:len(shape)-1])...)
}

func (w *writer) product(value *ops.Value, fused activation) int {
	const asymmetricRounding = true // of the input, for an int8 kernel
	keepAxes := len(value.Shape) > 2
	return w.operator(opFullyConnected, table{fused, nil, keepAxes, asymmetricRounding}, value.Shape, w.tensor(value.Inputs[0]), w.outputsFirst(value), w.bias(value))
}

func (w *writer) attention(value *ops.Value, op ops.Attention) int {
	byHead := func(x int) int {
		shape := w.tensors[x].Shape
		return w.transpose(w.reshape(x, ops.Batch, shape[1], op.Heads, shape[2]/op.Heads), 0, 2, 1, 3)
	}
	const asItIs, transposed = false, true
	in, query := w.inputs(value), value.Inputs[0]
	scaled := w.each(opMul, in[0], w.scalar(1/math.Sqrt(float64(query.Shape[2]/op.Heads))))
	scores := w.operator(opBatchMatMul, table{asItIs, transposed}, op.Scores(query, value.Inputs[1]).Shape, byHead(scaled), byHead(in[1]))
	mixed := w.operator(opBatchMatMul, table{asItIs, asItIs}, []int{ops.Batch, op.Heads, value.Shape[1], value.Shape[2] / op.Heads}, w.softmax(scores), byHead(in[2]))
	return w.reshape(w.transpose(mixed, 0, 2, 1, 3), value.Shape...)
}

func paddingOf(window ops.Window) int8 {
	if window.Same {
		return paddingSame
	}
	return paddingValid
}

// padded returns the images of a convolution and its padding, which takes in a Pad that adds the same zeros.
func (w *writer) padded(images *ops.Value, window ops.Window) (int, int8) {
	if pad, is := images.Op.(ops.Pad); is && !window.Same {
		if window.Same = true; window.Pads(images.Inputs[0]) == pad.Pads {
			return w.tensor(images.Inputs[0]), paddingSame
		}
		window.Same = false
	}
	return w.tensor(images), paddingOf(window)
}

// convolution states no groups: they follow from the kernel's shape.
func (w *writer) convolution(value *ops.Value, window ops.Window, fused activation) int {
	images, padding := w.padded(value.Inputs[0], window)
	options := table{padding, window.Strides[1], window.Strides[0], fused, window.Dilation[1], window.Dilation[0]}
	return w.operator(opConv, options, value.Shape, images, w.outputsFirst(value), w.bias(value))
}

func (w *writer) depthwiseConvolution(value *ops.Value, window ops.Window, fused activation) int {
	images, padding := w.padded(value.Inputs[0], window)
	multiplier := value.Inputs[1].Shape[3]
	options := table{padding, window.Strides[1], window.Strides[0], multiplier, fused, window.Dilation[1], window.Dilation[0]}
	return w.operator(opDepthwiseConv, options, value.Shape,
		images, w.kernel(value, 3, 1, window.Size[0], window.Size[1], value.Shape[3]), w.bias(value))
}

func (w *writer) pool(value *ops.Value, op ops.Pool) int {
	pool := opAveragePool
	if op.Max {
		pool = opMaxPool
	}
	return w.operator(pool, table{paddingOf(op.Window), op.Strides[1], op.Strides[0], op.Size[1], op.Size[0]}, value.Shape, w.tensor(value.Inputs[0]))
}
