package savedmodels

import "github.com/staghorn-ml/staghorn/config"

// PreprocessBeneath returns the preprocessing that a config's own is laid over when it starts from
// this model: the stored recipe, or else Keras' defaults at the model's input size. The error is
// [ErrScalingUnknown] if neither the model nor the config says how pixels are scaled.
func (d *Description) PreprocessBeneath(stated config.Preprocess) (config.Preprocess, error) {
	if d.Preprocess == nil && stated.StatesScaling() {
		return d.defaultPreprocess(), nil
	}
	return d.knownPreprocess()
}
