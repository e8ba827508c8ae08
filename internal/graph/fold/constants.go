package fold

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// ValuesOf returns the values of a constant, which must not be changed, or nil for any other op.
func ValuesOf(value *ops.Value) []float32 {
	constant, _ := value.Op.(ops.Constant)
	return constant.Values
}

// Transposed returns row-major values of a shape in the order that [ops.Transpose] leaves them in.
func Transposed[T any](values []T, shape []int, order ...int) []T {
	strides := make([]int, len(shape))
	for axis := range shape {
		strides[axis] = ops.Type{Shape: shape[axis+1:]}.Size()
	}
	moved := make([]T, 0, len(values))
	var walk func(axes []int, at int)
	walk = func(axes []int, at int) {
		for i := range shape[axes[0]] {
			if from := at + i*strides[axes[0]]; len(axes) == 1 {
				moved = append(moved, values[from])
			} else {
				walk(axes[1:], from)
			}
		}
	}
	walk(order, 0)
	return moved
}

func (f *folder) constant(values []float32, shape ...int) *ops.Value {
	return f.Apply(ops.Constant{Values: values, Shape: shape})
}

func isComputed(value *ops.Value) bool {
	_, isInt8 := value.Op.(ops.Int8Constant)
	return !isInt8 && ValuesOf(value) == nil
}

// reshaped adds a constant with the values of another.
func (f *folder) reshaped(constant *ops.Value, shape ...int) *ops.Value {
	if rounded, isInt8 := constant.Op.(ops.Int8Constant); isInt8 {
		rounded.Shape = shape
		return f.Apply(rounded)
	}
	return f.constant(ValuesOf(constant), shape...)
}

// evaluate returns the values of a constant, or of the ops that layers apply to weights. Otherwise it returns nil.
func evaluate(value *ops.Value, in []*ops.Value) []float32 {
	if slices.ContainsFunc(in, func(input *ops.Value) bool { return ValuesOf(input) == nil }) {
		return nil
	}
	each := func(function func(float32) float32) []float32 {
		values := slices.Clone(ValuesOf(in[0]))
		for i, x := range values {
			values[i] = function(x)
		}
		return values
	}
	switch op := value.Op.(type) {
	case ops.Constant:
		return slices.Repeat(op.Values, value.Size()/len(op.Values))
	case ops.Reshape:
		return ValuesOf(in[0])
	}
	switch {
	case value.Op == ops.Sqrt:
		return each(func(x float32) float32 { return float32(math.Sqrt(float64(x))) })
	case value.Op == ops.Maximum && in[1].Size() == 1:
		return each(func(x float32) float32 { return max(x, ValuesOf(in[1])[0]) })
	}
	return nil
}
