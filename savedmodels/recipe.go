package savedmodels

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels/keras"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ErrScalingUnknown is the error for a model that stores no recipe and whose scaling is not stated.
var ErrScalingUnknown = errors.New("this model does not say how its pixels were scaled in training, and a guess would give wrong answers; " +
	"state it with --set preprocess.rescale=1/255, or =1 for raw pixels, or with --set preprocess.preprocess_input=NAME")

func channelsOf(p config.Preprocess) int {
	if p.ColorMode == "grayscale" {
		return 1
	}
	return 3
}

// statedImage checks the overrides, and returns the image size that they state.
func statedImage(overrides []string) (image keras.Image, err error) {
	for _, override := range overrides {
		key, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(override)), "=")
		if section, _, _ := strings.Cut(key, "."); section != "preprocess" && key != "data.classes" {
			return image, fmt.Errorf("--set: only preprocess.* and data.classes apply to a saved model, got %q", override)
		}
	}
	stated := config.Default()
	if err := stated.Set(overrides...); err != nil {
		return image, err
	}
	if stated.Given("preprocess.target_size") {
		copy(image[:], stated.Preprocess.TargetSize[:])
	}
	image[2] = channelsOf(stated.Preprocess)
	return image, nil
}

// inputShape returns the shape of one input, with -1 for an open size; nil if even its rank is unknown.
func (d *Description) inputShape() []int {
	if d.Model != nil {
		return d.Model.Input().Shape
	}
	shape := d.opaque.signature.InputShape
	return shape[min(1, len(shape)):]
}

// defaultPreprocess returns Keras' defaults, at the size and colour mode that the input implies. A
// flat input is taken for a square image. The size is 0 where the input does not tell.
func (d *Description) defaultPreprocess() config.Preprocess {
	p, shape := config.DefaultPreprocess(), slices.Clone(d.inputShape())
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

// override applies overrides. A model without a recipe gets one only if its scaling is then known.
func (d *Description) override(overrides []string) error {
	if len(overrides) == 0 {
		return nil
	}
	if _, err := statedImage(overrides); err != nil {
		return err
	}
	c := config.Default()
	c.Preprocess, c.Data.Classes = d.defaultPreprocess(), d.Classes
	if d.Preprocess != nil {
		c.Preprocess = *d.Preprocess
	}
	if err := c.Set(overrides...); err != nil {
		return err
	}
	d.Classes = c.Data.Classes
	if d.Preprocess != nil || c.Preprocess.StatesScaling() || c.Given("preprocess") && scalesItself(d.Model) {
		if c.Preprocess.TargetSize[0] == 0 {
			return d.sizeUnknown()
		}
		d.Preprocess = &c.Preprocess
	}
	return nil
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
	case d.Preprocess != nil:
		return *d.Preprocess, nil
	case scalesItself(d.Model):
		return d.defaultPreprocess(), nil
	}
	return config.Preprocess{}, ErrScalingUnknown
}

// scalesItself reports whether the first layer to change the pixels' values is a Rescaling by 1/255
// or 1/127.5, which shows that the model takes them raw.
func scalesItself(model *layers.Model) bool {
	if model == nil {
		return false
	}
	consumers := model.Consumers()
	for next := consumers[model.Input()]; len(next) == 1; next = consumers[next[0]] {
		if rescaling, is := next[0].Layer.(*layers.Rescaling); is {
			return !slices.ContainsFunc(rescaling.Scale, func(scale float64) bool {
				return math.Abs(scale*255-1) > 1e-3 && math.Abs(scale*127.5-1) > 1e-3
			})
		}
		if !keepsValues(next[0]) && !slices.Contains([]string{"Resizing", "CenterCrop", "Cropping2D"}, next[0].Class) {
			break
		}
	}
	return false
}

// keepsValues reports whether a node, in prediction, at most gives its input another shape.
func keepsValues(node *layers.Node) bool {
	_, random := node.Layer.(layers.Random)
	return random || slices.Contains([]string{"Identity", "Flatten", "Reshape"}, node.Class)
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

// checkClasses reports class names that do not match the outputs.
func (d *Description) checkClasses(outputs int) error {
	if want := max(2, outputs); len(d.Classes) > 0 && len(d.Classes) != want {
		return fmt.Errorf("data.classes must have %d names for a model with %d outputs, got %d", want, outputs, len(d.Classes))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(d.Classes)))) != len(d.Classes) {
		return fmt.Errorf("data.classes must not have a name twice, got %q", d.Classes)
	}
	return nil
}
