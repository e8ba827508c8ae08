package savedmodels

import (
	"errors"
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ForRawPixels returns a description whose model takes pixels from 0 to 255, in RGB order, and does
// the recipe's normalizing in a frozen first layer. Its recipe only resizes, so photos get the same
// scores as before. A recipe with filters or sample-wise steps has no such layer, and is an error.
func (d *Description) ForRawPixels() (*Description, error) {
	if d.Model == nil {
		return nil, errors.New("the normalizing can be put only into a model whose layers are known; use its .h5 or .keras file")
	}
	settings, err := d.knownPreprocess()
	if err != nil {
		return nil, err
	}
	if len(settings.Filters) > 0 || settings.SamplewiseCenter || settings.SamplewiseStdNormalization {
		return nil, errors.New("this model's recipe has filters or sample-wise normalization, which cannot be written as layers, " +
			"so raw pixels would get wrong answers; have the clients post image files to `staghorn serve`")
	}
	recipe, err := preprocessing.NewRecipe(settings)
	if err != nil {
		return nil, err
	}
	if recipe.NeedsFit() {
		return nil, errNeedsFit
	}
	raw := *d
	raw.Preprocess = &config.Preprocess{ColorMode: settings.ColorMode, TargetSize: settings.TargetSize, Interpolation: settings.Interpolation,
		ResizeMode: settings.ResizeMode, CropFraction: settings.CropFraction, Rescale: 1, ValueRange: settings.ValueRange, Background: settings.Background}
	if raw.Model, err = layers.NewModel(d.Model.Name, d.Model.Input().Shape); err != nil {
		return nil, err
	}
	raw.Model.Input().Name = d.Model.Input().Name
	if err := raw.Model.AddPixelScaling(*recipe.PixelScaling()); err != nil {
		return nil, fmt.Errorf("cannot put the normalizing into this model: %w", err)
	}
	_, err = raw.Model.Append(d.Model)
	return &raw, err
}
