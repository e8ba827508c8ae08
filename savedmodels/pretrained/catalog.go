package pretrained

import (
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
)

// Catalogs describes the architectures that can stand among a model's layers.
func Catalogs() []config.Catalog {
	bases := config.Catalog{Kind: "base"}
	for _, name := range applications.Names() {
		bases.Entries = append(bases.Entries, config.Entry{Name: name, Keys: config.Keys(applications.Arguments{Weights: "imagenet"})})
	}
	return []config.Catalog{bases}
}
