package savedmodels

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ErrScalingUnknown is the error for a model that stores no recipe and whose scaling is not stated.
var ErrScalingUnknown = errors.New("this model does not say how its pixels were scaled in training, and a guess would give wrong answers; " +
	"state preprocess.rescale (1/255, or 1 for raw pixels) or preprocess.preprocess_input")

// takesRawPixels reports whether the model shows that it takes levels from 0 to 255.
func (d *Description) takesRawPixels() bool {
	if d.opaque != nil {
		return d.opaque.signature.InputType == tf.Uint8 || inLevels(1/d.opaque.signature.InputFactor)
	}
	return scalesItself(d.Model)
}

// inLevels reports whether the means or the divisors of all channels make sense only for levels of 0 to 255.
func inLevels(values ...float64) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(value float64) bool { return !(value >= 25 && value <= 300) })
}

// scalesItself reports whether the first layer to change the pixels' values is a Rescaling or a
// Normalization whose numbers show that the model takes them raw.
func scalesItself(model *layers.Model) bool {
	if model == nil {
		return false
	}
	consumers := model.Consumers()
	for next := consumers[model.Input()]; len(next) == 1; next = consumers[next[0]] {
		switch layer := next[0].Layer.(type) {
		case *layers.Rescaling:
			return inLevels(mapped(layer.Scale, func(scale float64) float64 { return 1 / scale })...) ||
				slices.Max(layer.Scale) <= 1 && inLevels(mapped(layer.Offset, func(offset float64) float64 { return -offset })...)
		case *layers.Normalization:
			mean, deviation := []float64(layer.Mean), mapped(layer.Variance, math.Sqrt)
			if adapted := next[0].Weights; len(adapted) > 1 {
				mean, deviation = mapped(adapted[0].Values, math.Abs), mapped(adapted[1].Values, math.Sqrt)
			}
			return !layer.Invert && (inLevels(mean...) || inLevels(deviation...))
		}
		if !next[0].KeepsValues() && !slices.Contains([]string{"Resizing", "CenterCrop", "Cropping2D"}, next[0].Class) {
			break
		}
	}
	return false
}

func mapped[T float32 | float64](values []T, f func(float64) float64) (results []float64) {
	for _, value := range values {
		results = append(results, f(float64(value)))
	}
	return results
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
	return schema.Errorf(key, "this model begins with its own Rescaling or Normalization, so this would scale the pixels twice; remove it, "+
		"or, if the model is meant to get scaled pixels, state preprocess.preprocess_input: none with rescale, mean and std")
}

// scalingKey returns the first key that changes the scale of the pixels, or "".
func scalingKey(p config.Preprocess) string {
	switch {
	case p.PreprocessInput != "" && applications.PreprocessModes()[p.PreprocessInput] != "none":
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
