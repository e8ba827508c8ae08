package savedmodels

import (
	"fmt"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func channelsOf(p config.Preprocess) int {
	if p.ColorMode == "grayscale" {
		return 1
	}
	return 3
}

// inputShape returns the shape of one input, with -1 for an open size; nil if even its rank is unknown.
func (d *Description) inputShape() []int {
	if d.Model != nil {
		return d.Model.Input().Shape
	}
	if d.TakesFiles() {
		return nil
	}
	shape := d.opaque.signature.InputShape
	return shape[min(1, len(shape)):]
}

// defaultPreprocess returns Keras' defaults, at the size and colour mode that the input implies. A
// flat input is taken for a square image. The size is 0 where the input does not tell.
func (d *Description) defaultPreprocess() config.Preprocess {
	p, shape := config.Preprocess{}.WithDefaults(), slices.Clone(d.inputShape())
	if len(shape) == 1 {
		for _, channels := range []int{3, 1} {
			if side := int(math.Sqrt(float64(max(0, shape[0]/channels)))); side*side*channels == d.inputShape()[0] {
				shape = []int{side, side, channels}
				break
			}
		}
	}
	if p.TargetSize = [2]int{}; len(shape) > 1 && min(shape[0], shape[1]) > 0 {
		p.TargetSize = [2]int(shape)
	}
	if len(shape) == 2 || len(shape) == 3 && shape[2] == 1 {
		p.ColorMode = "grayscale"
	}
	// The images of a model that resizes them itself were resized by that layer, or by tf.data.
	if d.Model != nil && len(d.Model.Nodes) > 1 && d.Model.Nodes[1].Class == "Resizing" {
		p.Interpolation = "tf_bilinear"
	}
	return p
}

// sizeUnknown is the error for a model whose input does not tell the size of its images.
func (d *Description) sizeUnknown() error {
	if shape := d.inputShape(); len(shape) == 1 && shape[0] > 0 {
		return fmt.Errorf("the model takes a vector of %d values, which is no square image; if it is an image, state preprocess.target_size and color_mode", shape[0])
	}
	return keras.ErrOpenSize
}

// knownPreprocess returns the recipe that is stored, stated or implied.
func (d *Description) knownPreprocess() (config.Preprocess, error) {
	switch {
	case d.TakesFiles(): // a stand-in, with which a data set is read and checked
		return config.Preprocess{TargetSize: [2]int{64, 64}}.WithDefaults(), nil
	case d.Preprocess != nil:
		return *d.Preprocess, nil
	case d.takesRawPixels():
		return d.defaultPreprocess(), nil
	}
	return config.Preprocess{}, ErrScalingUnknown
}

// checkFit reports a recipe whose images the model cannot take.
func (d *Description) checkFit(p config.Preprocess) error {
	image, input := layers.Shape{p.TargetSize[0], p.TargetSize[1], channelsOf(p)}, d.inputShape()
	fits := func(want, got int) bool { return want < 0 || want == got }
	switch {
	case len(input) == 0, slices.EqualFunc(input, image, fits),
		image[2] == 1 && slices.EqualFunc(input, image[:2], fits), len(input) == 1 && fits(input[0], image.Size()):
		return nil
	}
	return fmt.Errorf("the model takes inputs of shape %v, but preprocess.target_size and color_mode give images of %v", input, []int(image))
}

// TakesFiles reports whether the model is a SavedModel that decodes and prepares image files itself.
// A [Classifier] then gives it the files as they are, and [Classifier.Predict] is an error.
func (d *Description) TakesFiles() bool {
	return d.opaque != nil && d.opaque.signature.InputType == tf.String
}
