package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// knownModels returns the applications, and the example configs' models that have no base.
func knownModels(t *testing.T, side int) map[string]*layers.Model {
	models := map[string]*layers.Model{}
	for _, name := range append(applications.Names(), "timm ResNet50") {
		plain, timm := strings.CutPrefix(name, "timm ")
		model, err := applications.New(plain, layers.Shape{side, side, 3}, applications.Options{Classes: 10, Timm: timm})
		must(t, err)
		models[name] = model
	}
	paths, err := filepath.Glob("../../examples/*.yaml")
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		cfg, err := config.Parse(text)
		must(t, err)
		if slices.ContainsFunc(cfg.Model.Layers, func(spec config.Spec) bool { return models[spec.Name] != nil }) {
			continue
		}
		size := cfg.Preprocess.TargetSize
		model, err := layers.NewModel("model", layers.Shape{size[0], size[1], 3})
		must(t, err)
		for _, spec := range cfg.Model.Layers {
			_, err := model.Add(spec)
			must(t, err)
		}
		models[filepath.Base(path)] = model
	}
	return models
}
