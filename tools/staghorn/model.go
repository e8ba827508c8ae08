package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/pretrained"
)

// readModelOrConfig reads a saved model, or builds that of a config. The weights of a config's base
// are there only once loadWeights has been called.
func readModelOrConfig(ctx context.Context, path string, options savedmodels.Options) (_ *savedmodels.Description, loadWeights func() error, _ error) {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		saved, err := savedmodels.Read(path, options)
		return saved, func() error { return nil }, err
	}
	cfg, err := config.Load(path, options.Set...)
	if err != nil {
		return nil, nil, err
	}
	built, err := pretrained.Build(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	described := &savedmodels.Description{Model: built.Model, Preprocess: &built.Recipe.Preprocess, Classes: built.Classes, TrainedOn: built.TrainedOn}
	return described, func() error { return cfg.Locate(built.LoadWeights(ctx, notify)) }, nil
}
