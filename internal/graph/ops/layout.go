package ops

import "slices"

// Reshape keeps the elements in their order.
type Reshape struct{ Shape []int }

// Transpose makes axis Order[i] of its input axis i of the result.
type Transpose struct{ Order []int }

// Slice cuts a part of the given shape out of its input. It keeps the whole batch.
type Slice struct{ Begin, Shape []int }

// Concat joins its inputs along an axis.
type Concat struct{ Axis int }

// Reverse mirrors its input along an axis.
type Reverse struct{ Axis int }

// Pad adds zeros to images: above and below, left and right.
type Pad struct{ Pads [2][2]int }

// Interpolation is bilinear, nearest or bicubic.
type Interpolation string

// Resize scales images, with the pixels' centres at half steps and without antialiasing.
type Resize struct {
	Height, Width int
	Interpolation Interpolation
}

// Warp takes images and eight numbers for each, a to h. It reads the pixel in column x and row y of the
// result at column (ax + by + c) / k and row (dx + ey + f) / k, where k = gx + hy + 1. It has no gradient.
type Warp struct {
	Interpolation Interpolation
	// Fill is what lies outside the image: reflect, wrap, nearest, or constant for FillValue.
	Fill      string
	FillValue float64
}

func (o Reshape) result(in []*Value) Type { return Type{in[0].Element, o.Shape} }
func (o Slice) result(in []*Value) Type   { return Type{in[0].Element, o.Shape} }
func (Reverse) result(in []*Value) Type   { return in[0].Type }
func (o Resize) result(in []*Value) Type  { return in[0].withSizes(1, o.Height, o.Width) }
func (Warp) result(in []*Value) Type      { return in[0].Type }

func (o Transpose) result(in []*Value) Type {
	result := Type{Element: in[0].Element}
	for _, axis := range o.Order {
		result.Shape = append(result.Shape, in[0].Shape[axis])
	}
	return result
}

func (o Concat) result(in []*Value) Type {
	size := 0
	for _, input := range in {
		size += input.Shape[o.Axis]
	}
	return in[0].withSizes(o.Axis, size)
}

func (o Pad) result(in []*Value) Type {
	rows, columns := o.Pads[0], o.Pads[1]
	return in[0].withSizes(1, rows[0]+in[0].Shape[1]+rows[1], columns[0]+in[0].Shape[2]+columns[1])
}

// withSizes returns the type with other sizes, from an axis on.
func (t Type) withSizes(axis int, sizes ...int) Type {
	t.Shape = slices.Clone(t.Shape)
	copy(t.Shape[axis:], sizes)
	return t
}
