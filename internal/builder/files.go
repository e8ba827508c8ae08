package builder

import (
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Files reads the saved models that a config names. Package savedmodels implements it, and itself
// builds the configs that describe a file of weights.
type Files interface {
	// Read reads a model for a config that states some preprocessing.
	Read(path, architecture string, stated config.Preprocess) (*Saved, error)
	LoadWeights(model *layers.Model, path string) error
	// CheckScaling refuses settings that scale the pixels for a model that scales them itself.
	CheckScaling(model *layers.Model, stored *config.Preprocess, settings config.Preprocess) error
}

// Saved is what a config takes from a saved model.
type Saved struct {
	Model     *layers.Model      // nil without a layer graph
	Stored    *config.Preprocess // nil without a recipe
	Inherited config.Preprocess  // what the stated preprocessing is laid over
	Classes   []string
	TrainedOn []dataset.Fingerprint
	Warnings  []string
}
