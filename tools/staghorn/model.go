package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// readModelOrConfig reads a saved model, or builds that of a config. The weights of a config's base
// are there only once loadWeights has been called; it refuses a config with other layers to train.
func readModelOrConfig(ctx context.Context, path string, options savedmodels.Options) (_ *savedmodels.Description, loadWeights func() error, _ error) {
	if !isConfig(path) {
		saved, err := savedmodels.Read(path, options)
		return saved, func() error { return nil }, err
	}
	cfg, err := config.Load(path, options.Set...)
	if err != nil {
		return nil, nil, err
	}
	built, err := savedmodels.Build(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	described := &savedmodels.Description{Model: built.Model, Preprocess: &built.Recipe.Preprocess, Classes: built.Classes, TrainedOn: built.TrainedOn}
	return described, func() error {
		for _, node := range built.Model.Nodes {
			if len(node.Weights) > 0 && !slices.Contains(built.Base, node) {
				return fmt.Errorf("the layer %s of %s has no weights yet; train the config, and export its run", node.Name, path)
			}
		}
		if err := built.CheckScaling(); err != nil {
			return cfg.Locate(err)
		}
		return cfg.Locate(built.LoadWeights(ctx, notify))
	}, nil
}

// isConfig tells a config from a model by its name. The index of sharded weights is JSON too.
func isConfig(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) && !strings.HasSuffix(path, ".weights.json")
}
