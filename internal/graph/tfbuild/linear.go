package tfbuild

import (
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// withBias adds the third of an op's inputs, if it has one.
func withBias(g *tf.Graph, y tf.Value, in []tf.Value) tf.Value {
	if len(in) < 3 {
		return y
	}
	return g.Op("BiasAdd", nil, y, in[2])
}

func product(g *tf.Graph, value *ops.Value, in []tf.Value) tf.Value {
	if len(value.Shape) == 2 {
		return withBias(g, g.Op("MatMul", nil, in[0], in[1]), in)
	}
	rows := g.Reshape(in[0], -1, value.Inputs[1].Shape[0])
	return g.Reshape(withBias(g, g.Op("MatMul", nil, rows, in[1]), in), value.Shape...)
}

// scalesOneChannel reports whether each filter of a convolution is a single weight.
func scalesOneChannel(convolution *ops.Value) bool {
	kernel := convolution.Inputs[1]
	return kernel.Size() == kernel.Shape[3]
}

func convolution(g *tf.Graph, op ops.Convolution, value *ops.Value, in []tf.Value) tf.Value {
	x, images := in[0], value.Inputs[0]
	if unit := [2]int{1, 1}; scalesOneChannel(value) && op.Strides != unit {
		// With strides, oneDNN's gradient of such a kernel is wrong at random, so the pixels are picked first.
		whole := g.Ints(0, 0, 0, 0)
		x = g.Op("StridedSlice", tf.Attrs{"end_mask": 0b1111}, x, whole, whole, g.Ints(1, op.Strides[0], op.Strides[1], 1))
		op.Strides = unit
	}
	if op.Groups == 1 {
		return convolve(g, "Conv2D", op.Window, images, x, in[1])
	}
	lastAxis, split := g.Int(3), tf.Attrs{"num_split": op.Groups}
	inputs, kernels := g.Op("Split", split, lastAxis, x), g.Op("Split", split, lastAxis, in[1])
	groups := make(tf.Values, op.Groups)
	for i := range groups {
		groups[i] = convolve(g, "Conv2D", op.Window, images, inputs.Sibling(i), kernels.Sibling(i))
	}
	return g.Op("ConcatV2", nil, groups, lastAxis)
}

// convolve adds a convolution op. TensorFlow's own gradient of a dilated one is wrong, so dilation
// moves the interleaved grids into the batch and convolves those densely.
func convolve(g *tf.Graph, opType string, w ops.Window, images *ops.Value, x, kernel tf.Value) tf.Value {
	if !w.Dilated() {
		return g.Op(opType, windowAttrs(w), x, kernel)
	}
	pads, crops := w.Pads(images), [2][2]int{}
	for axis := range pads {
		padded := pads[axis][0] + images.Shape[1+axis] + pads[axis][1]
		crops[axis][1] = (w.Dilation[axis] - padded%w.Dilation[axis]) % w.Dilation[axis]
		pads[axis][1] += crops[axis][1]
	}
	blocks := g.Ints(w.Dilation[:]...)
	w.Same = false
	x = g.Op(opType, windowAttrs(w), g.Op("SpaceToBatchND", nil, x, blocks, g.Pairs(pads[:]...)), kernel)
	return g.Op("BatchToSpaceND", nil, x, blocks, g.Pairs(crops[:]...))
}

func pool(g *tf.Graph, op ops.Pool, x tf.Value) tf.Value {
	attrs := windowAttrs(op.Window)
	attrs["ksize"] = []int{1, op.Size[0], op.Size[1], 1}
	if op.Max {
		return g.Op("MaxPool", attrs, x)
	}
	return g.Op("AvgPool", attrs, x)
}

func windowAttrs(w ops.Window) tf.Attrs {
	attrs := tf.Attrs{"strides": []int{1, w.Strides[0], w.Strides[1], 1}, "padding": "VALID"}
	if w.Same {
		attrs["padding"] = "SAME"
	}
	return attrs
}
