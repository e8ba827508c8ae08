package savedmodels

import (
	"errors"
	"fmt"
	"slices"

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
	mixing, offset, err := normalizingOf(settings)
	if err != nil {
		return nil, err
	}
	raw := *d
	raw.Preprocess = &config.Preprocess{ColorMode: settings.ColorMode, TargetSize: settings.TargetSize, Interpolation: settings.Interpolation,
		ResizeMode: settings.ResizeMode, CropFraction: settings.CropFraction, Rescale: 1}
	if raw.Model, err = layers.NewModel(d.Model.Name, d.Model.Input().Shape); err != nil {
		return nil, err
	}
	raw.Model.Input().Name = d.Model.Input().Name
	if err := addNormalizing(raw.Model, mixing, offset); err != nil {
		return nil, fmt.Errorf("cannot put the normalizing into this model: %w", err)
	}
	_, err = raw.Model.Append(d.Model)
	return &raw, err
}

// normalizingOf measures what a recipe does to a pixel: it gives pixel x mixing + offset, where
// mixing has a row for each channel.
func normalizingOf(settings config.Preprocess) (mixing, offset []float32, err error) {
	settings.TargetSize = [2]int{1, 1}
	recipe, err := preprocessing.NewRecipe(settings)
	if err != nil {
		return nil, nil, err
	}
	if recipe.NeedsFit() {
		return nil, nil, errors.New("feature-wise normalization needs preprocess.mean and preprocess.std; state them")
	}
	channels := recipe.Shape()[2]
	pixel := &preprocessing.Pixels{Height: 1, Width: 1, Channels: channels, Data: make([]uint8, channels)}
	offset, lit := make([]float32, channels), make([]float32, channels)
	recipe.Normalize(offset, pixel)
	for channel := range channels {
		clear(pixel.Data)
		pixel.Data[channel] = 255
		recipe.Normalize(lit, pixel)
		for i := range lit {
			mixing = append(mixing, float32((float64(lit[i])-float64(offset[i]))/255))
		}
	}
	return mixing, offset, nil
}

// addNormalizing adds a Rescaling or, where the channels change places, a 1x1 convolution.
func addNormalizing(model *layers.Model, mixing, offset []float32) error {
	args := config.Args{"name": "normalize_pixels", "trainable": false}
	var scale []float32
	for channel := range offset {
		scale = append(scale, mixing[channel*len(offset)+channel])
	}
	if !slices.Contains(scale, 0) {
		args["scale"], args["offset"] = perChannel(scale), perChannel(offset)
		_, err := model.Add(config.Named("Rescaling", args))
		return err
	}
	args["filters"], args["kernel_size"] = len(offset), 1
	node, err := model.Add(config.Named("Conv2D", args))
	if err == nil {
		node.Weights[0].Values, node.Weights[1].Values = mixing, offset
	}
	return err
}

func perChannel(values []float32) (wide []float64) {
	if slices.Min(values) == slices.Max(values) {
		values = values[:1]
	}
	for _, value := range values {
		wide = append(wide, float64(value))
	}
	return wide
}
