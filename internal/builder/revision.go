package builder

import (
	"maps"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
)

// WithoutRevision returns a model section whose `hf:` weights name only their repository. A run is
// known by this and by the weights' values, so it resumes however their revision is spelled.
func WithoutRevision(model config.Model) config.Model {
	model.Layers = slices.Clone(model.Layers)
	for i, spec := range model.Layers {
		if weights, _ := spec.Args["weights"].(string); strings.HasPrefix(weights, "hf:") {
			model.Layers[i].Args = maps.Clone(spec.Args)
			model.Layers[i].Args["weights"], _, _ = strings.Cut(weights, "@")
		}
	}
	return model
}
