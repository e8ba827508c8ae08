package savedmodels

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ErrScalingUnknown is the error for a model that stores no recipe and whose scaling is not stated.
var ErrScalingUnknown = errors.New("this model does not say how its pixels were scaled in training, and a guess would give wrong answers; " +
	"state preprocess.rescale (1/255, or 1 for raw pixels) or preprocess.preprocess_input")

// takesRawPixels reports whether the model shows that it takes levels from 0 to 255.
func (d *Description) takesRawPixels() bool {
	if d.opaque != nil {
		return d.opaque.signature.InputType == tf.Uint8 || isPixelScale(d.opaque.signature.InputFactor)
	}
	return scalesItself(d.Model)
}

func isPixelScale(factor float64) bool {
	return math.Abs(factor*255-1) < 1e-3 || math.Abs(factor*127.5-1) < 1e-3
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
			return !slices.ContainsFunc(rescaling.Scale, func(scale float64) bool { return !isPixelScale(scale) })
		}
		if !next[0].KeepsValues() && !slices.Contains([]string{"Resizing", "CenterCrop", "Cropping2D"}, next[0].Class) {
			break
		}
	}
	return false
}

// checkScaling returns an error if newly stated settings would scale the pixels for a model that scales
// them itself. It accepts the scaling that the model stores, and any with `preprocess_input: none`.
func (d *Description) checkScaling(settings config.Preprocess) error {
	key := scalingKey(settings)
	switch {
	case d.opaque != nil && d.opaque.signature.InputType == tf.Uint8 &&
		(key != "" || len(settings.Mean) > 0 || settings.SamplewiseCenter || settings.FeaturewiseCenter):
		return schema.Errorf(cmp.Or(key, "preprocess"), "this model takes uint8 pixels, which cannot be scaled or centred; remove that")
	case key == "", settings.PreprocessInput == "none", !d.takesRawPixels(), d.Preprocess != nil && scalingKey(*d.Preprocess) == key:
		return nil
	}
	return schema.Errorf(key, "this model begins with its own Rescaling, so this would scale the pixels twice; remove it, "+
		"or, if the model is meant to get scaled pixels, state preprocess.preprocess_input: none with rescale, mean and std")
}

// scalingKey returns the first key that changes the scale of the pixels, or "".
func scalingKey(p config.Preprocess) string {
	switch {
	case p.PreprocessInput != "" && p.PreprocessInput != "none":
		return "preprocess.preprocess_input"
	case p.Rescale != 0 && p.Rescale != 1:
		return "preprocess.rescale"
	case p.SamplewiseStdNormalization:
		return "preprocess.samplewise_std_normalization"
	case p.FeaturewiseStdNormalization:
		return "preprocess.featurewise_std_normalization"
	case slices.ContainsFunc(p.Std, func(std float64) bool { return std != 1 }):
		return "preprocess.std"
	}
	return ""
}
