package onnx

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// kernel returns a kernel as float32, read in a shape whose last axis is the outputs, and transposed.
// Runtimes expand an int8 one once, as they load the file.
func (w *writer) kernel(value *ops.Value, shape []int, order ...int) string {
	var moved []int
	for _, axis := range order {
		moved = append(moved, shape[axis])
	}
	rounded, isInt8 := value.Op.(ops.Int8Constant)
	if !isInt8 {
		return w.floats(fold.Transposed(fold.ValuesOf(value), shape, order...), moved...)
	}
	perOutput := slices.Repeat([]int{1}, len(shape))
	perOutput[slices.Index(order, len(shape)-1)] = len(rounded.Scales)
	stored := w.initializer(typeInt8, moved, fold.Transposed(rounded.Values, shape, order...))
	return w.node("Mul", nil, w.node("Cast", attributes{"to": typeFloat32}, stored), w.floats(rounded.Scales, perOutput...))
}

// quantize gives bytes: the result of the op plus its zeros.
func (w *writer) quantize(x string, op ops.Quantize) string {
	zeros := make([]float32, len(op.Zeros))
	for c, zero := range op.Zeros {
		zeros[c] = float32(zero)
	}
	levels := w.node("Add", nil, w.node("Mul", nil, x, w.floats(op.Factors, len(zeros))), w.floats(zeros, len(zeros)))
	return w.node("QuantizeLinear", nil, levels, w.scalar(1), w.initializer(typeUint8, nil, []uint8{0}))
}

// integerProduct stores its kernel without a sign: on processors without VNNI, ONNX Runtime lets the sums
// of unsigned times signed bytes overflow. The input's zeros are taken out in the bias.
func (w *writer) integerProduct(value *ops.Value) string {
	const middle = 128
	zeros, kernel := value.Inputs[0].Op.(ops.Quantize).Zeros, value.Inputs[1].Op.(ops.Int8Constant)
	outputs := len(kernel.Scales)
	unsigned, excess, bias := make([]uint8, len(kernel.Values)), make([]int, outputs), make([]float32, outputs)
	for i, weight := range kernel.Values {
		unsigned[i] = uint8(int(weight) + middle)
		excess[i%outputs] += (int(zeros[i/outputs]) - middle) * int(weight)
	}
	if len(value.Inputs) > 2 {
		copy(bias, fold.ValuesOf(value.Inputs[2]))
	}
	for c, scale := range kernel.Scales {
		bias[c] -= float32(excess[c]) * scale
	}
	zero := w.initializer(typeUint8, nil, []uint8{middle})
	sums := w.node("MatMulInteger", nil, w.tensor(value.Inputs[0], channelsLast), w.initializer(typeUint8, kernel.Shape, unsigned), zero, zero)
	scaled := w.node("Mul", nil, w.node("Cast", attributes{"to": typeFloat32}, sums), w.floats(kernel.Scales, outputs))
	return w.node("Add", nil, scaled, w.floats(bias, outputs))
}
