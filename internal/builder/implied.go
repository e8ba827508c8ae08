package builder

import (
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
)

// imply completes the preprocess section with what the weights were trained on. before lists the
// layers in front of the base.
func (a *application) imply(cfg *config.Config, before []config.Spec) error {
	if a.source == nil {
		return nil
	}
	// A name such as efficientnet leaves the scaling to the base, so it must not cancel the one that timm's weights need.
	if name := strings.ToLower(cfg.Preprocess.PreprocessInput); name != "none" && applications.PreprocessModes()[name] == "none" {
		cfg.Preprocess.PreprocessInput = ""
	}
	stated, implied := cfg.Preprocess, a.source.preprocess()
	if card, ok := a.source.(interface{ checkResizing(config.Preprocess) error }); ok {
		if err := card.checkResizing(stated); err != nil {
			return a.spec.Errorf("weights: %w", err)
		}
	}
	scalingLayer := slices.IndexFunc(before, func(spec config.Spec) bool {
		_, err := schema.Choose("", spec.Name, []string{"Rescaling", "Normalization"})
		return err == nil
	})
	const twice = "the weights of %s bring their own scaling, so %s would scale the pixels twice; " +
		"remove it, or state preprocess.preprocess_input: none to use yours in its place"
	switch {
	case stated.PreprocessInput == "none":
	case scalingLayer >= 0:
		return before[scalingLayer].Errorf(twice, a.name, "this layer")
	case stated.Rescale != 0 && stated.Rescale != 1:
		return schema.Errorf("preprocess.rescale", twice, a.name, "rescale")
	case stated.PreprocessInput == "" && stated.StatesScaling():
		return schema.Errorf("preprocess", twice, a.name, "the normalizing here")
	}
	if stated.PreprocessInput != "" {
		implied = withoutScaling(implied)
	}
	if len(a.InputShape) == 3 {
		implied.TargetSize = [2]int{a.InputShape[0], a.InputShape[1]}
	}
	cfg.Preprocess = cfg.PreprocessOver(implied)
	return nil
}

func withoutScaling(p config.Preprocess) config.Preprocess {
	return config.Preprocess{ColorMode: p.ColorMode, TargetSize: p.TargetSize, Interpolation: p.Interpolation,
		ResizeMode: p.ResizeMode, CropFraction: p.CropFraction, Filters: p.Filters}
}
