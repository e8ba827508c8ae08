package ops

import "slices"

// Quantize turns each element into one of 256 whole numbers, which stay float32. With c as the position
// along the last axis, it gives x * Factors[c], rounded to the nearest whole number with ties to even, and
// limited to the range from -Zeros[c] to 255 - Zeros[c]. So the result plus Zeros[c] fits a byte.
//
// It is taken only by a [Product], or a [Convolution] of one group, whose kernel is an [Int8Constant]. A back
// end that rounds in its own way may put the multiplication by Factors in its place.
type Quantize struct {
	Factors []float32
	Zeros   []uint8
}

// Int8Constant is the kernel of a product or a convolution, with a scale for each output channel. Its
// element i, in row-major order, is Values[i] * Scales[i % len(Scales)]. No value is -128.
type Int8Constant struct {
	Values []int8
	Scales []float32
	Shape  []int
}

func (Quantize) result(in []*Value) Type    { return in[0].Type }
func (o Int8Constant) result([]*Value) Type { return Type{Shape: o.Shape} }

// Equal reports whether two ops round alike.
func (o Quantize) Equal(other Quantize) bool {
	return slices.Equal(o.Factors, other.Factors) && slices.Equal(o.Zeros, other.Zeros)
}

// Floats returns the elements.
func (o Int8Constant) Floats() []float32 {
	floats := make([]float32, len(o.Values))
	for row := 0; row < len(floats); row += len(o.Scales) {
		for i, scale := range o.Scales {
			floats[row+i] = float32(o.Values[row+i]) * scale
		}
	}
	return floats
}
