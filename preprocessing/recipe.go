package preprocessing

import (
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/samples"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
)

// Recipe turns images into a model's input. Its Preprocess alone reproduces it, and must not be
// changed. A Recipe is safe for concurrent use.
type Recipe struct {
	config.Preprocess

	filters     []filter
	scaling     scaling
	allowsBlank bool
}

// NewRecipe checks a preprocess section and compiles it. An empty size, interpolation or colour mode
// is the default one.
func NewRecipe(settings config.Preprocess) (*Recipe, error) {
	settings = settings.WithDefaults()
	checked, err := schema.Checked(settings, "preprocess")
	if err != nil {
		return nil, err
	}
	if checked.CropFraction != 0 && checked.CropFraction != 1 && checked.ResizeMode != "crop" {
		return nil, schema.Errorf("preprocess.crop_fraction", "needs `resize_mode: crop`, got %v without it", checked.CropFraction)
	}
	if values := checked.ValueRange; len(values) > 0 && (len(values) != 2 || float32(values[0]) >= float32(values[1])) {
		return nil, schema.Errorf("preprocess.value_range", "must be a lower and a higher value, got %v", values)
	}
	if checked.PreprocessInput != "" {
		known := slices.Sorted(maps.Keys(applications.PreprocessModes()))
		if checked.PreprocessInput, err = schema.Choose("value", checked.PreprocessInput, known); err != nil {
			return nil, schema.Errorf("preprocess.preprocess_input", "%w", err)
		}
	}
	r := &Recipe{Preprocess: checked}
	if r.filters, err = buildFilters(settings.Filters); err != nil { // these Specs know their lines
		return nil, err
	}
	if r.scaling, err = newScaling(checked, r.channels()); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Recipe) reading() samples.Reading {
	return samples.Reading{Range: r.ValueRange, Background: r.Background}
}

// BackgroundLevel returns the gray level on which transparency is laid.
func (r *Recipe) BackgroundLevel() uint8 { return uint8(r.reading().BackgroundLevel()) }

func (r *Recipe) channels() int {
	if r.ColorMode == "grayscale" {
		return 1
	}
	return 3
}

// Shape returns the height, width and channels of a prepared image and of the model's input.
func (r *Recipe) Shape() [3]int { return [3]int{r.TargetSize[0], r.TargetSize[1], r.channels()} }

// Prepare returns new pixels in the recipe's colour mode and size, filtered.
func (r *Recipe) Prepare(p *Pixels) (*Pixels, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	return r.prepare(p), nil
}

// prepare converts colours where that is cheapest and gives what converting first would.
func (r *Recipe) prepare(p *Pixels) *Pixels {
	fewest := min(p.Channels, r.channels())
	if r.Interpolation != "nearest" {
		p = p.withChannels(fewest)
	}
	p = r.resize(p).withChannels(fewest)
	for _, f := range r.filters {
		f.apply(p)
	}
	return p.withChannels(r.channels())
}

// PrepareFile is [Recipe.WithDecoded] and then [Recipe.Prepare].
func (r *Recipe) PrepareFile(file []byte) (prepared *Pixels, info Info, err error) {
	info, err = r.WithDecoded(context.Background(), file, func(p *Pixels) { prepared = r.prepare(p) })
	return prepared, info, err
}

// Input fills dst, which has the length of [Recipe.Shape], with the model's input for an image file.
func (r *Recipe) Input(dst []float32, file []byte) error {
	return r.InputContext(context.Background(), dst, file)
}

// InputContext is [Recipe.Input], which gives up as [WithDecodedContext] does.
func (r *Recipe) InputContext(ctx context.Context, dst []float32, file []byte) error {
	if err := r.checkInput(dst); err != nil {
		return err
	}
	_, err := r.WithDecoded(ctx, file, func(p *Pixels) { r.Normalize(dst, r.prepare(p)) })
	return err
}

// InputFromImage is [Recipe.Input] for an image that is decoded already.
func (r *Recipe) InputFromImage(dst []float32, img image.Image) error {
	if err := r.checkInput(dst); err != nil {
		return err
	}
	if img == nil {
		return fmt.Errorf("%w: got nil", ErrNotImage)
	}
	if err := checkSize(img.Bounds().Dx(), img.Bounds().Dy()); err != nil {
		return err
	}
	p, err := r.read(storedOf(img, img.Bounds()))
	if err == nil {
		r.Normalize(dst, r.prepare(p))
	}
	return err
}

func (r *Recipe) checkInput(dst []float32) error {
	if shape := r.Shape(); len(dst) != shape[0]*shape[1]*shape[2] {
		return fmt.Errorf("an input of shape %v has %d values, got room for %d", shape, shape[0]*shape[1]*shape[2], len(dst))
	}
	if r.NeedsFit() {
		return errors.New("feature-wise normalization needs preprocess.mean and preprocess.std: give them, or fit them by training")
	}
	return nil
}
