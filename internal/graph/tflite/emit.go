package tflite

import (
	"cmp"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// builtins holds the elementwise ops that are one of TFLite's.
var builtins = map[ops.Op]builtin{
	ops.ReLU: opReLU, ops.ReLU6: opReLU6, ops.Sigmoid: opLogistic, ops.Tanh: opTanh, ops.ELU: opELU, ops.GELU: opGELU,
	ops.HardSwish: opHardSwish, ops.Select{}: opSelect,
	ops.Negate: opNeg, ops.Square: opSquare, ops.Sqrt: opSqrt, ops.Log: opLog, ops.Sin: opSin, ops.Cos: opCos,
	ops.Add: opAdd, ops.Subtract: opSub, ops.Multiply: opMul, ops.Divide: opDiv, ops.Maximum: opMaximum, ops.Minimum: opMinimum,
	ops.Greater: opGreater, ops.GreaterEqual: opGreaterEqual,
}

var reductions = map[ops.Reduction]builtin{ops.Sum: opSum, ops.Mean: opMean, ops.Max: opReduceMax}

// emit adds the operators that compute a value, followed by an activation if [writer.fuses] allows one.
func (w *writer) emit(value *ops.Value, fused activation) int {
	first := func() int { return w.tensor(value.Inputs[0]) }
	switch op := value.Op.(type) {
	case ops.Activation:
		return w.activation(value, op)
	case ops.Unary, ops.Binary, ops.Select:
		var inputs []int
		for _, input := range value.Inputs {
			inputs = append(inputs, w.operand(input, value.Shape))
		}
		return w.operator(builtins[op], table{fused}, value.Shape, inputs...)
	case ops.LeakyReLU:
		return w.operator(opLeakyReLU, table{float32(op.Slope)}, value.Shape, first())
	case ops.Softmax:
		if op.Log {
			return w.each(opLogSoftmax, first())
		}
		return w.softmax(first())
	case ops.Quantize: // an operator with an int8 kernel rounds its input by itself
		return w.each(opMul, first(), w.floats(op.Factors, len(op.Factors)))
	case ops.Product:
		return w.product(value, fused)
	case ops.Attention:
		if len(value.Inputs) == 3 {
			return w.attention(value, op)
		}
	case ops.Convolution:
		return w.convolution(value, op.Window, fused)
	case ops.DepthwiseConvolution:
		return w.depthwiseConvolution(value, op.Window, fused)
	case ops.Pool:
		return w.pool(value, op)
	case ops.LayerNorm:
		return w.layerNorm(first(), op)
	case ops.Reduce:
		return w.operator(reductions[op.By], table{op.KeepAxes}, value.Shape, first(), w.ints(op.Axes...))
	case ops.Reshape:
		return w.reshape(first(), op.Shape...)
	case ops.Transpose:
		return w.transpose(first(), op.Order...)
	case ops.Slice:
		return w.slice(first(), op)
	case ops.Concat:
		return w.operator(opConcatenation, table{op.Axis}, value.Shape, w.inputs(value)...)
	case ops.Pad:
		pads := w.ints(slices.Concat([]int{0, 0}, op.Pads[0][:], op.Pads[1][:], []int{0, 0})...)
		w.tensors[pads].Shape = []int{4, 2}
		return w.operator(opPad, nil, value.Shape, first(), pads)
	case ops.Resize:
		const alignCorners, halfPixelCenters = false, true
		switch op.Interpolation {
		case "bilinear":
			return w.operator(opResizeBilinear, table{nil, nil, alignCorners, halfPixelCenters}, value.Shape, first(), w.ints(op.Height, op.Width))
		case "nearest":
			return w.operator(opResizeNearest, table{alignCorners, halfPixelCenters}, value.Shape, first(), w.ints(op.Height, op.Width))
		}
	}
	w.err = cmp.Or(w.err, ops.Lacks("TFLite", value))
	return w.newTensor(tensor{Type: value.Type})
}

func (w *writer) inputs(value *ops.Value) (indices []int) {
	for _, input := range value.Inputs {
		indices = append(indices, w.tensor(input))
	}
	return indices
}

// operand returns an input of an elementwise op. A constant for each colour is repeated along the row, since
// kernels are slow where they broadcast so few values at a time.
func (w *writer) operand(input *ops.Value, result []int) int {
	const colours = 3
	if values := fold.ValuesOf(input); len(result) == 4 && result[3] == colours && values != nil && slices.Equal(input.Shape, result[3:]) {
		return w.floats(slices.Repeat(values, result[2]), result[2:]...)
	}
	return w.tensor(input)
}

// fuses reports whether the operator of a value can apply the activation that reads it.
func (w *writer) fuses(value *ops.Value) bool {
	if len(w.uses[value]) > 1 || slices.Contains(w.outputs, value) {
		return false
	}
	switch value.Op.(type) {
	case ops.Convolution, ops.DepthwiseConvolution, ops.Product:
		return true
	}
	return value.Op == ops.Add || value.Op == ops.Multiply
}

func (w *writer) activation(value *ops.Value, function ops.Activation) int {
	if fused, can := map[ops.Activation]activation{ops.ReLU: fusedReLU, ops.ReLU6: fusedReLU6}[function]; can && w.fuses(value.Inputs[0]) {
		return w.emit(value.Inputs[0], fused)
	}
	switch x := w.tensor(value.Inputs[0]); function {
	case ops.Swish:
		return w.each(opMul, x, w.each(opLogistic, x))
	case ops.Softplus:
		return w.softplus(x)
	case ops.Mish:
		return w.each(opMul, x, w.each(opTanh, w.softplus(x)))
	case ops.Softsign:
		return w.each(opDiv, x, w.each(opAdd, w.each(opAbs, x), w.scalar(1)))
	case ops.SELU:
		const scale, alpha = 1.0507009873554805, 1.6732632423543772
		below := w.each(opMul, w.each(opELU, w.each(opMinimum, x, w.scalar(0))), w.scalar(alpha))
		return w.each(opMul, w.each(opAdd, w.each(opReLU, x), below), w.scalar(scale))
	default:
		return w.each(builtins[function], x)
	}
}

// softplus is max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
func (w *writer) softplus(x int) int {
	small := w.each(opExp, w.each(opNeg, w.each(opAbs, x)))
	return w.each(opAdd, w.each(opReLU, x), w.each(opLog, w.each(opAdd, small, w.scalar(1))))
}

func (w *writer) softmax(x int) int {
	const beta float32 = 1
	return w.operator(opSoftmax, table{beta}, w.tensors[x].Shape, x)
}

func (w *writer) layerNorm(x int, op ops.LayerNorm) int {
	const keepAxes = true
	last := len(w.tensors[x].Shape) - 1
	mean := func(x int) int {
		return w.operator(opMean, table{keepAxes}, append(slices.Clone(w.tensors[x].Shape[:last]), 1), x, w.ints(last))
	}
	centred := w.each(opSub, x, mean(x))
	return w.each(opMul, centred, w.each(opRsqrt, w.each(opAdd, mean(w.each(opSquare, centred)), w.scalar(op.Epsilon))))
}

func (w *writer) reshape(x int, shape ...int) int {
	return w.operator(opReshape, nil, shape, x, w.ints(shape...))
}

func (w *writer) transpose(x int, order ...int) int {
	var shape []int
	for _, axis := range order {
		shape = append(shape, w.tensors[x].Shape[axis])
	}
	return w.operator(opTranspose, nil, shape, x, w.ints(order...))
}

func (w *writer) slice(x int, op ops.Slice) int {
	const wholeBatch = 1 // the masks have a bit for each axis
	ends := []int{0}
	for axis, size := range op.Shape[1:] {
		ends = append(ends, op.Begin[1+axis]+size)
	}
	return w.operator(opStridedSlice, table{wholeBatch, wholeBatch}, op.Shape,
		x, w.ints(op.Begin...), w.ints(ends...), w.ints(slices.Repeat([]int{1}, len(ends))...))
}
