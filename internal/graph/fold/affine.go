package fold

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// affine is x * scale + offset, with a pair of numbers for each channel.
type affine struct{ scale, offset []float64 }

// asAffine reports whether an op with these inputs is an affine function of one of them, x.
func asAffine(value *ops.Value, in []*ops.Value) (x *ops.Value, a affine, ok bool) {
	norm, isNorm := value.Op.(ops.BatchNorm)
	if _, isBinary := value.Op.(ops.Binary); !isBinary && (!isNorm || norm.OfBatch) {
		return nil, a, false
	}
	if (value.Op == ops.Add || value.Op == ops.Multiply) && !in[0].Batched() {
		in = []*ops.Value{in[1], in[0]}
	}
	if x = in[0]; !x.Batched() || len(x.Shape) < 2 || !slices.Equal(x.Shape, value.Shape) {
		return nil, a, false
	}
	channels := x.Shape[len(x.Shape)-1]
	var operands [][]float64
	for _, input := range in[1:] {
		if operands = append(operands, perChannel(input, channels)); operands[len(operands)-1] == nil {
			return nil, a, false
		}
	}
	a = affine{slices.Repeat([]float64{1}, channels), make([]float64, channels)}
	for c, operand := range operands[0] {
		switch {
		case isNorm:
			a.scale[c] = operand / math.Sqrt(operands[3][c]+norm.Epsilon)
			a.offset[c] = operands[1][c] - operands[2][c]*a.scale[c]
		case value.Op == ops.Multiply:
			a.scale[c] = operand
		case value.Op == ops.Divide:
			a.scale[c] = 1 / operand
		case value.Op == ops.Add:
			a.offset[c] = operand
		case value.Op == ops.Subtract:
			a.offset[c] = -operand
		default:
			return nil, a, false
		}
	}
	return x, a, true
}

// perChannel returns a constant's value for each channel, or nil if it is no constant or varies along another axis.
func perChannel(value *ops.Value, channels int) []float64 {
	values := ValuesOf(value)
	if len(values) != 1 && (len(values) != channels || value.Shape[len(value.Shape)-1] != channels) {
		return nil
	}
	wide := make([]float64, channels)
	for c := range wide {
		wide[c] = float64(values[c%len(values)])
	}
	return wide
}

// after returns the function that applies first and then a.
func (a affine) after(first affine) affine {
	for c, scale := range a.scale {
		first.scale[c], first.offset[c] = first.scale[c]*scale, first.offset[c]*scale+a.offset[c]
	}
	return first
}

// affine adds a function of x, joined with the ops that give x where nothing else reads their results.
func (f *folder) affine(x *ops.Value, a affine) *ops.Value {
	for !f.shared[x] {
		before, first, ok := asAffine(x, x.Inputs)
		if !ok {
			break
		}
		x, a = before, a.after(first)
	}
	switch x.Op.(type) {
	case ops.Convolution, ops.DepthwiseConvolution, ops.Product:
		if !f.shared[x] && !slices.ContainsFunc(x.Inputs[1:], isComputed) {
			return f.intoWeights(x, a)
		}
	}
	return f.unlessNeutral(ops.Add, f.unlessNeutral(ops.Multiply, x, a.scale, 1), a.offset, 0)
}

// intoWeights adds a copy of a convolution or a product whose weights include a.
func (f *folder) intoWeights(linear *ops.Value, a affine) *ops.Value {
	bias := make([]float32, len(a.scale))
	if len(linear.Inputs) > 2 {
		copy(bias, ValuesOf(linear.Inputs[2]))
	}
	for c, scale := range a.scale {
		bias[c] = float32(float64(bias[c])*scale + a.offset[c])
	}
	f.Layer = linear.Layer
	return f.Apply(linear.Op, linear.Inputs[0], f.Apply(scaled(linear.Inputs[1], a.scale)), f.constant(bias, len(bias)))
}

// scaled returns a kernel times a number for each output channel.
func scaled(kernel *ops.Value, factors []float64) ops.Op {
	rounded, isInt8 := kernel.Op.(ops.Int8Constant)
	if !isInt8 {
		values := slices.Clone(ValuesOf(kernel))
		for row := range slices.Chunk(values, len(factors)) {
			for c, factor := range factors {
				row[c] = float32(float64(row[c]) * factor)
			}
		}
		return ops.Constant{Values: values, Shape: kernel.Shape}
	}
	rounded.Values, rounded.Scales = slices.Clone(rounded.Values), slices.Clone(rounded.Scales)
	for c, factor := range factors { // a scale stays positive
		rounded.Scales[c] = float32(float64(rounded.Scales[c]) * math.Abs(factor))
		for i := c; factor < 0 && i < len(rounded.Values); i += len(factors) {
			rounded.Values[i] = -rounded.Values[i]
		}
	}
	return rounded
}

// unlessNeutral applies op to x and a number for each channel, unless that would change nothing.
func (f *folder) unlessNeutral(op ops.Binary, x *ops.Value, operands []float64, neutral float64) *ops.Value {
	if slices.Min(operands) == slices.Max(operands) {
		if operands[0] == neutral {
			return x
		}
		return f.Apply(op, x, f.Scalar(operands[0]))
	}
	values := make([]float32, len(operands))
	for c, operand := range operands {
		values[c] = float32(operand)
	}
	return f.Apply(op, x, f.constant(values, len(values)))
}
