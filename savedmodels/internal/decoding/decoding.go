// Package decoding builds a recipe from TensorFlow's stock ops, for a SavedModel that takes the bytes of
// JPEG and PNG files. Its pixels are within a level of those of package preprocessing.
package decoding

import (
	"errors"
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// Check returns an error that names the step of a recipe that [Prepare] cannot build.
func Check(r *preprocessing.Recipe) error {
	switch {
	case len(r.Filters) > 0:
		return errors.New("TensorFlow has no op for OpenCV's filter " + r.Filters[0].Name)
	case r.Interpolation != "nearest" && r.Interpolation != "tf_bilinear" && kernels[r.Interpolation] == "":
		return fmt.Errorf("TensorFlow's ops do not resize as the interpolation %s does", r.Interpolation)
	}
	return nil
}

// Prepare adds the ops from a scalar string to a prepared image: float32 levels in the recipe's shape.
func Prepare(g *tf.Graph, r *preprocessing.Recipe, file tf.Value) tf.Value {
	b := builder{g}
	isPNG, isJPEG := b.startsWith(file, "\x89PNG"), b.startsWith(file, "\xff\xd8")
	known := g.Op("Assert", nil, g.Op("LogicalOr", nil, isPNG, isJPEG), tf.Values{g.Strings([]string{"the file must be a JPEG or a PNG"})})
	file = g.After(known).Op("Identity", nil, file)

	asJPEG := g.Op("Switch", nil, file, isPNG)
	jpeg := g.Op("DecodeJpeg", tf.Attrs{"channels": 3, "dct_method": "INTEGER_ACCURATE"}, asJPEG)
	png := b.decodePNG(r, asJPEG.Sibling(1))
	columns := g.Cast(b.uprightColumns(g.Op("Merge", nil, tf.Values{jpeg, png}), b.orientation(file, isPNG)), tf.Float)
	shape := r.Shape()
	if shape[2] == 1 {
		luma := g.Mul(columns, tf.Const(g, []float32{19595. / 65536, 38470. / 65536, 7471. / 65536}, 3))
		columns = b.toLevels(g.Op("Sum", tf.Attrs{"keep_dims": true}, luma, g.Ints(2)))
	}
	return g.Reshape(b.resize(r, columns), shape[:]...)
}

type builder struct{ *tf.Graph }

func (b builder) startsWith(text tf.Value, start string) tf.Value {
	return b.Op("Equal", nil, b.Op("Substr", nil, text, b.Int(0), b.Int(len(start))), b.Strings([]string{start}))
}

// decodePNG returns RGB bytes, with the recipe's range of 16-bit values and its background.
func (b builder) decodePNG(r *preprocessing.Recipe, file tf.Value) tf.Value {
	const white = 65535.0
	rgba := b.Op("DecodePng", tf.Attrs{"channels": 4, "dtype": tf.Uint16}, file)
	channels := func(first, count int) tf.Value {
		return b.Cast(b.Op("Slice", nil, rgba, b.Ints(0, 0, first), b.Ints(-1, -1, count)), tf.Float)
	}
	depth := b.pngDepth(file)
	rgb, alpha := channels(0, 3), channels(3, 1)
	alpha = b.choose(b.Op("Equal", nil, alpha, b.fillerAlpha(file, depth)), b.Scalar(white), alpha)
	if len(r.ValueRange) > 0 {
		low, high := r.ValueRange[0], r.ValueRange[1]
		ranged := b.toLevels(b.Scale(b.Sub(rgb, b.Scalar(low)), 255/(high-low)))
		rgb = b.choose(b.Op("Equal", nil, depth, b.Int(16)), b.Scale(ranged, white/255), rgb)
	}
	if r.Background != "" { // an alpha that is zero everywhere counts as none
		alpha = b.choose(b.Op("Equal", nil, b.Op("Max", nil, alpha, b.Ints(0, 1, 2)), b.Scalar(0)), b.Scalar(white), alpha)
	}
	share := func(color, alpha tf.Value) tf.Value {
		return b.Op("Floor", nil, b.Mul(color, b.divide(alpha, b.Scalar(white))))
	}
	background := b.Scalar(float64(r.BackgroundLevel()) * white / 255)
	mixed := b.Add(share(rgb, alpha), share(background, b.Sub(b.Scalar(white), alpha)))
	return b.Cast(b.Scale(mixed, 1.0/256), tf.Uint8) // the upper half of 16 bits
}

// pngDepth returns the bits in a sample, from the file's header.
func (b builder) pngDepth(file tf.Value) tf.Value {
	const offset = 24
	header := b.Op("DecodePaddedRaw", tf.Attrs{"out_type": tf.Uint8}, file, b.Int(offset+1))
	return b.Cast(b.at(header, b.Int(offset)), tf.Int32)
}

// fillerAlpha returns the alpha of 16 bits that stands for opaque in this file besides white, or a negative number. To
// an opaque file of fewer than 8 bits, DecodePng gives the top value of that depth, unscaled. Only in a palette
// with transparency can that be a true alpha, and such a file has 4 channels of its own.
func (b builder) fillerAlpha(file, depth tf.Value) tf.Value {
	deeper := b.Op("Switch", nil, file, b.Op("Less", nil, depth, b.Int(8)))
	channels := b.at(b.Op("Shape", nil, b.Op("DecodePng", nil, deeper.Sibling(1))), b.Int(2))
	top := b.Sub(b.Op("LeftShift", nil, b.Int(1), depth), b.Int(1))
	filler := b.choose(b.Op("Less", nil, channels, b.Int(4)), b.Mul(top, b.Int(0x101)), b.Int(-1))
	none := b.Op("Neg", nil, b.Op("StringLength", nil, deeper)) // it must depend on the branch
	return b.Cast(b.Op("Merge", nil, tf.Values{filler, none}), tf.Float)
}

// divide rounds as a division does. TensorFlow would turn RealDiv by a constant into a product with the reciprocal.
func (b builder) divide(x, y tf.Value) tf.Value { return b.Op("DivNoNan", nil, x, y) }

func (b builder) toLevels(x tf.Value) tf.Value {
	return b.Clip(b.Op("Floor", nil, b.Add(x, b.Scalar(0.5))), 0, 255)
}

// at returns the entries of x, along its first axis, at some indices.
func (b builder) at(x, indices tf.Value) tf.Value { return b.Op("GatherV2", nil, x, indices, b.Int(0)) }

func (b builder) choose(condition, then, otherwise tf.Value) tf.Value {
	return b.Op("SelectV2", nil, condition, then, otherwise)
}
