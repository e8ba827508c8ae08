package builder

import (
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
)

// Catalogs describes the architectures that can stand among a model's layers.
func Catalogs() []schema.Catalog {
	bases := schema.Catalog{Kind: "base"}
	for _, name := range applications.Names() {
		bases.Entries = append(bases.Entries, schema.Entry{Name: name, Keys: schema.Keys(applications.Arguments{Weights: "imagenet"})})
	}
	return []schema.Catalog{bases}
}
