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
	case r.Interpolation != "nearest" && kernels[r.Interpolation] == "":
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
	const depthOffset = 24 // of the bits in a sample, in the file's header
	element, white := tf.Uint8, 255.0
	if len(r.ValueRange) > 0 {
		element, white = tf.Uint16, 65535
	}
	rgba := b.Op("DecodePng", tf.Attrs{"channels": 4, "dtype": element}, file)
	channels := func(first, count int) tf.Value {
		return b.Cast(b.Op("Slice", nil, rgba, b.Ints(0, 0, first), b.Ints(-1, -1, count)), tf.Float)
	}
	rgb, alpha := channels(0, 3), b.Div(channels(3, 1), b.Scalar(white))
	if len(r.ValueRange) > 0 {
		low, high := r.ValueRange[0], r.ValueRange[1]
		isDeep := b.startsWith(b.Op("Substr", nil, file, b.Int(depthOffset), b.Int(1)), "\x10")
		rgb = b.toLevels(b.choose(isDeep, b.Scale(b.Sub(rgb, b.Scalar(low)), 255/(high-low)), b.Scale(rgb, 255/white)))
	}
	if r.Background != "" { // an alpha that is zero everywhere counts as none
		alpha = b.choose(b.Op("Equal", nil, b.Op("Max", nil, alpha, b.Ints(0, 1, 2)), b.Scalar(0)), b.Scalar(1), alpha)
	}
	background := b.Scalar(float64(r.BackgroundLevel()))
	return b.Cast(b.Scale(b.Add(b.Mul(b.Sub(rgb, background), alpha), background), 257.0/256), tf.Uint8) // the upper half of 16 bits
}

func (b builder) toLevels(x tf.Value) tf.Value {
	return b.Clip(b.Op("Floor", nil, b.Add(x, b.Scalar(0.5))), 0, 255)
}

// at returns the entries of x, along its first axis, at some indices.
func (b builder) at(x, indices tf.Value) tf.Value { return b.Op("GatherV2", nil, x, indices, b.Int(0)) }

func (b builder) choose(condition, then, otherwise tf.Value) tf.Value {
	return b.Op("SelectV2", nil, condition, then, otherwise)
}
