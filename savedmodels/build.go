package savedmodels

import (
	"context"
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Build checks a config's model and builds it, with the saved models and the weights that it names.
// Its Model is as training begins with it, except that the weights have no values yet.
func Build(ctx context.Context, cfg *config.Config) (*builder.Built, error) {
	built, err := builder.Build(ctx, cfg, files{})
	if err != nil {
		return nil, err
	}
	return built, cfg.Locate(built.CheckNormalization())
}

// buildFromConfig takes the layers of a config, and its classes and recipe where it states them.
func (d *Description) buildFromConfig(options Options) (*keras.Architecture, error) {
	cfg, err := config.Load(options.Architecture, options.Set...)
	if err != nil {
		return nil, err
	}
	if cfg.Model.Architecture != "" {
		return nil, cfg.Locate(schema.Errorf("model.architecture", "a config that serves as an architecture cannot name another, got %s", cfg.Model.Architecture))
	}
	built, err := builder.Build(context.Background(), cfg, files{})
	if err != nil {
		return nil, err
	}
	if cfg.Data.ClassMode == config.MultiLabel {
		d.Thresholds = task.DefaultThresholds(built.Model.Output().Shape.Size())
	}
	if d.Classes = cfg.Data.Classes; built.Config.Preprocess.StatesScaling() || scalesItself(built.Model) {
		d.Preprocess = &built.Config.Preprocess
	}
	return keras.Flat(built.Model), cfg.Locate(built.CheckScaling())
}

// files implements [builder.Files].
type files struct{}

func (files) Read(path, architecture string, stated config.Preprocess) (*builder.Saved, error) {
	// The run's own data says how many labels an image has, so that is not to be guessed.
	options := Options{Architecture: architecture, Set: []string{"data.class_mode=" + oneClassMode}}
	if size := stated.TargetSize; size != [2]int{} { // for a model whose input size is open
		options.Set = append(options.Set, fmt.Sprintf("preprocess.target_size=[%d, %d]", size[0], size[1]))
	}
	d, err := Read(path, options)
	if err != nil {
		return nil, err
	}
	if d.Int8 != nil {
		return nil, fmt.Errorf("%s: %w", d.Path, errInt8Weights)
	}
	saved := &builder.Saved{Model: d.Model, Stored: d.Preprocess, Classes: d.Classes, TrainedOn: d.TrainedOn, Warnings: d.Warnings}
	if d.Preprocess == nil && stated.StatesScaling() {
		saved.Inherited = d.defaultPreprocess()
	} else if d.Model != nil {
		saved.Inherited, err = d.knownPreprocess()
	}
	return saved, err
}

func (files) LoadWeights(model *layers.Model, path string) error { return LoadWeights(model, path) }

func (files) CheckScaling(model *layers.Model, stored *config.Preprocess, settings config.Preprocess) error {
	return (&Description{Model: model, Preprocess: stored}).checkScaling(settings)
}
