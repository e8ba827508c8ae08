package onnx

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

func (w *writer) product(value *ops.Value) string {
	if _, rounded := value.Inputs[0].Op.(ops.Quantize); rounded {
		return w.integerProduct(value)
	}
	in := w.inputs(value)
	if len(value.Shape) == 2 {
		return w.node("Gemm", nil, in...)
	}
	y := w.node("MatMul", nil, in[0], in[1])
	if len(in) > 2 {
		y = w.node("Add", nil, y, in[2])
	}
	return y
}

func (w *writer) attention(value *ops.Value, op ops.Attention) string {
	byHead := func(input *ops.Value, order ...int) string {
		heads := w.reshape(w.tensor(input, channelsLast), ops.Batch, input.Shape[1], op.Heads, input.Shape[2]/op.Heads)
		return w.node("Transpose", attributes{"perm": order}, heads)
	}
	query, key, values := value.Inputs[0], value.Inputs[1], value.Inputs[2]
	scores := w.node("MatMul", nil, byHead(query, 0, 2, 1, 3), byHead(key, 0, 2, 3, 1))
	scores = w.node("Softmax", nil, w.node("Mul", nil, scores, w.scalar(1/math.Sqrt(float64(query.Shape[2]/op.Heads)))))
	mixed := w.node("MatMul", nil, scores, byHead(values, 0, 2, 1, 3))
	return w.reshape(w.node("Transpose", attributes{"perm": []int{0, 2, 1, 3}}, mixed), value.Shape...)
}

func (w *writer) convolution(value *ops.Value, window ops.Window, groups int) string {
	images, pads := value.Inputs[0], window.Pads(value.Inputs[0])
	rounding, rounded := images.Op.(ops.Quantize)
	if rounded {
		images = images.Inputs[0]
	}
	if pad, padded := images.Op.(ops.Pad); padded && !window.Same {
		images, pads = images.Inputs[0], pad.Pads
	}
	attrs := windowAttributes(window, pads)
	attrs["dilations"], attrs["group"] = window.Dilation[:], groups
	// A depthwise kernel has the order of a grouped one, whose filters each read one channel.
	shape := []int{window.Size[0], window.Size[1], images.Shape[3] / groups, value.Shape[3]}
	kernel := w.kernel(value.Inputs[1], shape, 3, 2, 0, 1)
	if rounded { // ConvInteger is slower than Conv, so the kernel is made to fit the images as they are
		kernel = w.node("Mul", nil, kernel, w.floats(rounding.Factors, shape[2], 1, 1))
	}
	in := []string{w.tensor(images, channelsFirst), kernel}
	if len(value.Inputs) > 2 {
		in = append(in, w.tensor(value.Inputs[2], channelsLast))
	}
	return w.node("Conv", attrs, in...)
}

func (w *writer) pool(value *ops.Value, op ops.Pool) string {
	images, pads := value.Inputs[0], op.Pads(value.Inputs[0])
	if !op.Max {
		return w.node("AveragePool", windowAttributes(op.Window, pads), w.tensor(images, channelsFirst))
	}
	// After a ReLU, zeros in a window that also holds a pixel never change its maximum.
	if pad, padded := images.Op.(ops.Pad); padded && !op.Same && images.Inputs[0].Op == ops.ReLU &&
		max(pad.Pads[0][0], pad.Pads[0][1]) < op.Size[0] && max(pad.Pads[1][0], pad.Pads[1][1]) < op.Size[1] {
		images, pads = images.Inputs[0], pad.Pads
	}
	return w.node("MaxPool", windowAttributes(op.Window, pads), w.tensor(images, channelsFirst))
}

func windowAttributes(window ops.Window, pads [2][2]int) attributes {
	return attributes{"kernel_shape": window.Size[:], "strides": window.Strides[:], "pads": []int{pads[0][0], pads[1][0], pads[0][1], pads[1][1]}}
}
