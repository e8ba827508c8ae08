package decoding

import (
	"cmp"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// kernels names the interpolations in the op ScaleAndTranslate.
var kernels = map[string]string{"bilinear": "triangle", "bicubic": "keyscubic"}

// side describes the resizing along one axis: source pixels are scaled to scaled pixels, of which count are
// kept from first on. All are int32 scalars.
type side struct{ source, scaled, first, count tf.Value }

// resize takes an image by columns, and returns it by rows at the recipe's size.
func (b builder) resize(r *preprocessing.Recipe, columns tf.Value) tf.Value {
	shape := b.Op("Shape", nil, columns)
	source := [2]tf.Value{b.at(shape, b.Int(1)), b.at(shape, b.Int(0))}
	// inProportion returns the length of an axis when the other has the given one.
	inProportion := func(axis, other int) tf.Value {
		return b.Op("FloorDiv", nil, b.Mul(b.Int(other), source[axis]), source[1-axis])
	}
	var sides [2]side
	var bars tf.Values
	for axis, size := range r.TargetSize {
		s := side{source[axis], b.Int(size), b.Int(0), b.Int(size)}
		switch r.ResizeMode {
		case "crop":
			enlarged := func(axis int) int { return int(float64(r.TargetSize[axis]) / cmp.Or(r.CropFraction, 1)) }
			s.scaled = b.Op("Maximum", nil, b.Int(enlarged(axis)), inProportion(axis, enlarged(1-axis)))
			s.first = b.Cast(b.Op("Rint", nil, b.Scale(b.Cast(b.Sub(s.scaled, s.count), tf.Float), 0.5)), tf.Int32)
		case "pad":
			s.scaled = b.Op("Maximum", nil, b.Int(1), b.Op("Minimum", nil, s.count, inProportion(axis, r.TargetSize[1-axis])))
			s.count = s.scaled
		}
		spare := b.Sub(b.Int(size), s.count)
		before := b.Op("FloorDiv", nil, spare, b.Int(2))
		sides[axis], bars = s, append(bars, before, b.Sub(spare, before))
	}
	narrowed := b.scale(r.Interpolation, columns, sides[1], source[0])
	if r.Interpolation != "tf_bilinear" { // Pillow rounds after each side
		narrowed = b.toLevels(narrowed)
	}
	resized := b.toLevels(b.scale(r.Interpolation, b.Op("Transpose", nil, narrowed, b.Ints(1, 0, 2)), sides[0], sides[1].count))
	return b.Op("Pad", nil, resized, b.Reshape(b.Op("Pack", nil, append(bars, b.Int(0), b.Int(0))), 3, 2))
}

// scale resizes the first axis of an image, whose second axis has the length kept.
func (b builder) scale(interpolation string, image tf.Value, s side, kept tf.Value) tf.Value {
	if interpolation == "nearest" { // Pillow adds up the steps, and a product would round differently
		wide := func(x tf.Value) tf.Value { return b.Cast(x, tf.Double) }
		step := b.divide(wide(s.source), wide(s.scaled))
		steps := b.choose(b.Op("Equal", nil, b.Op("Range", nil, b.Int(0), s.scaled, b.Int(1)), b.Int(0)), b.Div(step, wide(b.Int(2))), step)
		sources := b.Op("Minimum", nil, b.Cast(b.Op("Cumsum", nil, steps, b.Int(0)), tf.Int32), b.Sub(s.source, b.Int(1)))
		return b.at(image, b.Op("Slice", nil, sources, b.Reshape(s.first, 1), b.Reshape(s.count, 1)))
	}
	if interpolation == "tf_bilinear" {
		return b.interpolate(image, s)
	}
	pair := func(first, second tf.Value) tf.Value { return b.Op("Pack", nil, tf.Values{first, second}) }
	factor, shift := b.Div(b.Cast(s.scaled, tf.Float), b.Cast(s.source, tf.Float)), b.Scale(b.Cast(s.first, tf.Float), -1)
	scaled := b.Op("ScaleAndTranslate", tf.Attrs{"kernel_type": kernels[interpolation], "antialias": true},
		b.Op("ExpandDims", nil, image, b.Int(0)), pair(s.count, kept), pair(factor, b.Scalar(1)), pair(shift, b.Scalar(0)))
	return b.Op("Squeeze", tf.Attrs{"squeeze_dims": []int{0}}, scaled)
}

// interpolate is tf.image.resize along the first axis, for the kept pixels alone. ScaleAndTranslate would round otherwise.
func (b builder) interpolate(image tf.Value, s side) tf.Value {
	float := func(x tf.Value) tf.Value { return b.Cast(x, tf.Float) }
	centres := b.Add(float(b.Op("Range", nil, s.first, b.Add(s.first, s.count), b.Int(1))), b.Scalar(0.5))
	positions := b.Sub(b.Mul(centres, b.divide(float(s.source), float(s.scaled))), b.Scalar(0.5))
	floors := b.Op("Floor", nil, positions)
	neighbour := func(offset int) tf.Value {
		index := b.Add(b.Cast(floors, tf.Int32), b.Int(offset))
		return b.at(image, b.Op("Minimum", nil, b.Op("Maximum", nil, index, b.Int(0)), b.Sub(s.source, b.Int(1))))
	}
	before := neighbour(0)
	return b.Add(before, b.Mul(b.Sub(neighbour(1), before), b.Reshape(b.Sub(positions, floors), -1, 1, 1)))
}
