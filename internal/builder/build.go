// Package builder builds the model that a config describes. It resolves `weights:` and `from:`,
// with their downloads, and the preprocessing that they imply.
package builder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Built is a config's model before training. Its new layers have no weight values yet, and neither
// has a pretrained base until [Built.LoadWeights].
type Built struct {
	// Config has the preprocessing that the weights imply, and every default of every layer.
	Config *Resolved
	Model  *layers.Model
	Recipe *preprocessing.Recipe
	// Base lists the nodes of the application or of model.from, which freezing applies to.
	Base []*layers.Node
	// Classes are those of model.from, if its output is kept; TrainedOn the images that it has seen.
	Classes   []string
	TrainedOn []dataset.Fingerprint

	Warnings []string // about reading model.from

	files       Files
	application *application
	stored      *config.Preprocess // the recipe of model.from, if it has one
}

// Build checks and builds the model. It leaves the stated config as it is.
func Build(ctx context.Context, stated *config.Config, files Files) (*Built, error) {
	if stated == nil {
		return nil, errors.New("a config is needed, got nil")
	}
	// A config from Go gets the checks and the absolute paths that one from a file has.
	read, err := schema.Checked(*stated, "")
	if err != nil {
		return nil, stated.Locate(err)
	}
	cfg := new(*stated)
	cfg.Data, cfg.Model.From, cfg.Model.Architecture = read.Data, read.Model.From, read.Model.Architecture
	cfg.Preprocess.Mean, cfg.Preprocess.Std = slices.Clone(cfg.Preprocess.Mean), slices.Clone(cfg.Preprocess.Std)
	b := &Built{Config: (*Resolved)(cfg), files: files}
	if err := b.start(ctx, cfg); err != nil {
		return nil, cfg.Locate(err)
	}
	resolved := make([]config.Spec, len(cfg.Model.Layers))
	for i, spec := range cfg.Model.Layers {
		if resolved[i], err = b.add(spec); err != nil {
			if mistake, is := errors.AsType[*config.Error](err); is && mistake.Line == 0 { // there is no line to tell the layer by
				mistake.Key = strings.TrimSuffix(fmt.Sprintf("model.layers.%d.%s", i, mistake.Key), ".")
			}
			return nil, cfg.Locate(err)
		}
	}
	cfg.Model.Layers = resolved
	return b, cfg.Locate(b.Model.Check())
}

// LoadWeights gives a pretrained base its weights, and downloads them if need be. notify is told
// of a download before it starts.
func (b *Built) LoadWeights(ctx context.Context, notify func(string)) error {
	if b.application == nil {
		return nil
	}
	return b.application.load(ctx, notify)
}

// CheckScaling returns an error if the recipe scales pixels that the model scales again.
func (b *Built) CheckScaling() error {
	return b.files.CheckScaling(b.Model, b.stored, b.Recipe.Preprocess)
}

// CheckNormalization returns an error for a new Normalization layer without statistics, which only a
// file of weights could fill.
func (b *Built) CheckNormalization() error {
	for _, node := range b.Model.Nodes {
		if normalization, ok := node.Layer.(*layers.Normalization); ok && normalization.Mean == nil && !slices.Contains(b.Base, node) {
			return config.Spec{Name: node.Class, Line: node.Line}.Errorf("needs mean and variance; to have them fitted on the training images, " +
				"use preprocess.featurewise_center and featurewise_std_normalization in its place")
		}
	}
	return nil
}

func isApplication(spec config.Spec) bool {
	_, err := schema.Choose("", spec.Name, applications.Names())
	return err == nil
}

// start settles the preprocessing, and makes the model that the config's layers are added to.
func (b *Built) start(ctx context.Context, cfg *config.Config) (err error) {
	specs := cfg.Model.Layers
	at := slices.IndexFunc(specs, isApplication)
	switch {
	case cfg.Model.From != "" && at >= 0:
		err = specs[at].Errorf("a model has one base; remove this one or model.from")
	case cfg.Model.From != "":
		err = b.readSaved(cfg)
	case cfg.Model.CutAt != "" || cfg.Model.Freezing != config.Freezing{}:
		err = schema.Errorf("model", "cut_at, trainable and the train_ keys belong to model.from; for an application, put them among its arguments")
	case at >= 0:
		if b.application, err = newApplication(ctx, b.files, specs[at], at == len(specs)-1); err == nil {
			err = b.application.imply(cfg, specs[:at])
		}
	}
	if err != nil {
		return err
	}
	cfg.Preprocess = cfg.Preprocess.WithDefaults()
	if b.Recipe, err = preprocessing.NewRecipe(cfg.Preprocess); err != nil {
		return err
	}
	shape := b.Recipe.Shape()
	saved := b.Model
	if b.Model, err = layers.NewModel(cfg.Name, shape[:]); err != nil || saved == nil {
		return err
	}
	return b.startFrom(saved, cfg.Model.Freezing)
}

// startFrom makes a saved model the base. One that takes images flat, or without a channel axis, gets a Reshape.
func (b *Built) startFrom(saved *layers.Model, freezing config.Freezing) (err error) {
	b.Model.Input().Name = saved.Input().Name
	if input, image := saved.Input().Shape, b.Model.Input().Shape; len(input) < len(image) && input.Size() == image.Size() {
		if _, err := b.Model.Add(config.Named("Reshape", config.Args{"target_shape": []int(input), "name": "from_image"})); err != nil {
			return err
		}
	}
	if b.Base, err = b.Model.Append(saved); err != nil {
		return schema.Errorf("preprocess.target_size", "model.from: %w", err)
	}
	if err := Freeze(b.Base, freezing); err != nil {
		return schema.Errorf("model", "%w", err)
	}
	return nil
}

func (b *Built) readSaved(cfg *config.Config) error {
	saved, err := b.files.Read(cfg.Model.From, cfg.Model.Architecture, cfg.Preprocess)
	if err != nil {
		return schema.Errorf("model.from", "%w", err)
	}
	if saved.Model == nil {
		return schema.Errorf("model.from", "%s holds no layer graph, so it cannot be trained; for an application's SavedModel, "+
			"name the application as a layer and give this path as its weights", cfg.Model.From)
	}
	cfg.Preprocess = cfg.PreprocessOver(saved.Inherited)
	b.Model, b.TrainedOn, b.Warnings, b.stored = saved.Model, saved.TrainedOn, saved.Warnings, saved.Stored
	if cfg.Model.CutAt == "" && len(cfg.Model.Layers) == 0 {
		b.Classes = saved.Classes
	}
	if b.Model, err = cut(b.Model, cfg.Model.CutAt); err != nil {
		return schema.Errorf("model.cut_at", "%w", err)
	}
	return nil
}

func cut(model *layers.Model, name string) (*layers.Model, error) {
	if name == "" {
		return model, nil
	}
	last, err := model.Find(name)
	if err != nil {
		return nil, err
	}
	return model.Until(last), nil
}

// add appends one entry of model.layers, and returns it with every default.
func (b *Built) add(spec config.Spec) (config.Spec, error) {
	if isApplication(spec) {
		if b.Base != nil {
			return spec, spec.Errorf("a model has one base, and this is the second")
		}
		var err error
		if b.Base, err = b.application.appendTo(b.Model); err != nil {
			return spec, spec.Errorf("%w", err)
		}
		return b.application.resolved()
	}
	if _, err := schema.Choose("layer", spec.Name, slices.Concat(layers.Spellings(), applications.Names())); err != nil {
		return spec, &config.Error{Line: spec.Line, Err: err}
	}
	before := b.Model.Output()
	node, err := b.Model.Add(spec)
	if err != nil {
		return spec, err
	}
	if node.Layer == nil {
		return spec, nil
	}
	return resolvedLayer(node, before)
}
