package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// opTypes names the elementwise ops that are one of ONNX's, without attributes.
var opTypes = map[ops.Op]string{
	ops.ReLU: "Relu", ops.Sigmoid: "Sigmoid", ops.Tanh: "Tanh", ops.ELU: "Elu", ops.SELU: "Selu", ops.Softplus: "Softplus",
	ops.Softsign: "Softsign", ops.HardSwish: "HardSwish", ops.Select{}: "Where",
	ops.Negate: "Neg", ops.Sqrt: "Sqrt", ops.Log: "Log", ops.Sin: "Sin", ops.Cos: "Cos",
	ops.Add: "Add", ops.Subtract: "Sub", ops.Multiply: "Mul", ops.Divide: "Div", ops.Maximum: "Max", ops.Minimum: "Min",
	ops.Greater: "Greater", ops.GreaterEqual: "GreaterOrEqual",
}

// emit adds the nodes that compute a value in its own layout.
func (w *writer) emit(value *ops.Value) string {
	l := w.layouts[value]
	first := func() string { return w.tensor(value.Inputs[0], l) }
	if norm, gamma, beta := w.asLayerNorm(value); norm != nil {
		return w.layerNorm(norm, gamma, beta)
	}
	switch op := value.Op.(type) {
	case ops.Activation, ops.Unary, ops.Binary, ops.Select:
		return w.elementwise(value)
	case ops.LeakyReLU:
		return w.node("LeakyRelu", attributes{"alpha": op.Slope}, first())
	case ops.Softmax:
		if op.Log {
			return w.node("LogSoftmax", nil, first())
		}
		return w.node("Softmax", nil, first())
	case ops.Quantize:
		return w.quantize(first(), op)
	case ops.Int8Constant:
		return w.kernel(value, op.Shape, 0, 1)
	case ops.Product:
		return w.product(value)
	case ops.Attention:
		if len(value.Inputs) == 3 {
			return w.attention(value, op)
		}
	case ops.Convolution:
		return w.convolution(value, op.Window, op.Groups)
	case ops.DepthwiseConvolution:
		return w.convolution(value, op.Window, value.Inputs[0].Shape[3])
	case ops.Pool:
		return w.pool(value, op)
	case ops.Reduce:
		return w.reduce(value, op)
	case ops.Reshape:
		return w.reshape(first(), op.Shape...)
	case ops.Transpose:
		return w.node("Transpose", attributes{"perm": op.Order}, first())
	case ops.Slice:
		ends := []int{math.MaxInt32}
		for axis, size := range op.Shape[1:] {
			ends = append(ends, op.Begin[1+axis]+size)
		}
		return w.node("Slice", nil, first(), w.ints(l.arrange(op.Begin)...), w.ints(l.arrange(ends)...))
	case ops.Concat:
		return w.node("Concat", attributes{"axis": slices.Index(l.order(len(value.Shape)), op.Axis)}, w.inputs(value)...)
	case ops.Pad:
		side := func(i int) []int { return l.arrange([]int{0, op.Pads[0][i], op.Pads[1][i], 0}) }
		return w.node("Pad", nil, first(), w.ints(append(side(0), side(1)...)...))
	case ops.Resize:
		return w.resize(value, op)
	}
	return w.lacks(value)
}

func (w *writer) lacks(value *ops.Value) string {
	w.err = cmp.Or(w.err, ops.Lacks("ONNX", value))
	return ""
}

// inputs returns all the inputs of a value, in its layout.
func (w *writer) inputs(value *ops.Value) (names []string) {
	for _, input := range value.Inputs {
		names = append(names, w.tensor(input, w.layouts[value]))
	}
	return names
}

// elementwise spells Swish and GELU as PyTorch does, which is what runtimes look for and fuse.
func (w *writer) elementwise(value *ops.Value) string {
	if x := value.Inputs[0]; value.Op == ops.Minimum && x.Op == ops.ReLU && w.readOnce(x) && len(fold.ValuesOf(value.Inputs[1])) == 1 {
		return w.clip(w.tensor(x.Inputs[0], w.layouts[value]), float64(fold.ValuesOf(value.Inputs[1])[0]))
	}
	in := w.inputs(value)
	switch x := in[0]; value.Op {
	case ops.ReLU6:
		return w.clip(x, 6)
	case ops.Swish:
		return w.node("Mul", nil, x, w.node("Sigmoid", nil, x))
	case ops.GELU:
		gate := w.node("Add", nil, w.node("Erf", nil, w.node("Div", nil, x, w.scalar(math.Sqrt2))), w.scalar(1))
		return w.node("Mul", nil, w.node("Mul", nil, x, gate), w.scalar(0.5))
	case ops.Mish:
		return w.node("Mul", nil, x, w.node("Tanh", nil, w.node("Softplus", nil, x)))
	case ops.Square:
		return w.node("Mul", nil, x, x)
	}
	if opType, known := opTypes[value.Op]; known {
		return w.node(opType, nil, in...)
	}
	return w.lacks(value)
}

func (w *writer) clip(x string, ceiling float64) string {
	return w.node("Clip", nil, x, w.scalar(min(0, ceiling)), w.scalar(ceiling))
}

// reshape has the batch size copied, so that runtimes still know it to be the same in all values.
func (w *writer) reshape(x string, shape ...int) string {
	if shape[0] == ops.Batch {
		shape = append([]int{0}, shape[1:]...)
	}
	return w.node("Reshape", nil, x, w.ints(shape...))
}

// asLayerNorm returns the LayerNorm of which a value is the result, or that times gamma, plus beta. Either may be nil.
func (w *writer) asLayerNorm(value *ops.Value) (norm, gamma, beta *ops.Value) {
	peel := func(op ops.Binary) (operand *ops.Value) {
		if value.Op != op || !w.readOnce(value.Inputs[0]) || fold.ValuesOf(value.Inputs[1]) == nil ||
			!slices.Equal(value.Inputs[0].Shape, value.Shape) || !slices.Equal(value.Inputs[1].Shape, value.Shape[len(value.Shape)-1:]) {
			return nil
		}
		value, operand = value.Inputs[0], value.Inputs[1]
		return operand
	}
	beta = peel(ops.Add)
	gamma = peel(ops.Multiply)
	if _, is := value.Op.(ops.LayerNorm); !is {
		return nil, nil, nil
	}
	return value, gamma, beta
}

func (w *writer) layerNorm(norm, gamma, beta *ops.Value) string {
	channels := norm.Shape[len(norm.Shape)-1]
	given := func(operand *ops.Value, neutral float32) string {
		if operand == nil {
			return w.floats(slices.Repeat([]float32{neutral}, channels), channels)
		}
		return w.tensor(operand, channelsLast)
	}
	return w.node("LayerNormalization", attributes{"epsilon": norm.Op.(ops.LayerNorm).Epsilon},
		w.tensor(norm.Inputs[0], channelsLast), given(gamma, 1), given(beta, 0))
}

// poolsGlobally reports whether a Reduce gives the mean or the maximum of each channel of an image.
func poolsGlobally(value *ops.Value) bool {
	op := value.Op.(ops.Reduce)
	return op.By != ops.Sum && len(value.Inputs[0].Shape) == 4 && slices.Equal(op.Axes, []int{1, 2})
}

func (w *writer) reduce(value *ops.Value, op ops.Reduce) string {
	x := value.Inputs[0]
	if poolsGlobally(value) && w.layouts[x] == channelsFirst {
		pooled := w.node(map[ops.Reduction]string{ops.Mean: "GlobalAveragePool", ops.Max: "GlobalMaxPool"}[op.By], nil, w.tensor(x, channelsFirst))
		if op.KeepAxes {
			return pooled
		}
		return w.node("Flatten", nil, pooled)
	}
	attrs := attributes{"keepdims": 0}
	if op.KeepAxes {
		attrs["keepdims"] = 1
	}
	if op.By == ops.Sum {
		return w.node("ReduceSum", attrs, w.tensor(x, channelsLast), w.ints(op.Axes...))
	}
	attrs["axes"] = op.Axes
	return w.node(map[ops.Reduction]string{ops.Mean: "ReduceMean", ops.Max: "ReduceMax"}[op.By], attrs, w.tensor(x, channelsLast))
}

func (w *writer) resize(value *ops.Value, op ops.Resize) string {
	x, images := w.tensor(value.Inputs[0], channelsFirst), value.Inputs[0]
	switch op.Interpolation {
	case "bilinear":
		batchAndChannels := w.node("Shape", attributes{"end": 2}, x)
		sizes := w.node("Concat", attributes{"axis": 0}, batchAndChannels, w.ints(op.Height, op.Width))
		return w.node("Resize", attributes{"mode": "linear", "coordinate_transformation_mode": "half_pixel"}, x, "", "", sizes)
	case "nearest": // where a position falls between two pixels, runtimes round it in different ways
		for side, size := range []int{op.Height, op.Width} {
			source, picked := images.Shape[1+side], make([]int, size)
			for i := range picked {
				picked[i] = min(int((float32(i)+0.5)*(float32(source)/float32(size))), source-1)
			}
			x = w.node("Gather", attributes{"axis": 2 + side}, x, w.ints(picked...))
		}
		return x
	}
	return w.lacks(value)
}
