package layers

import "github.com/staghorn-ml/staghorn/internal/schema"

// Catalogs describes the layers, and the initializers, regularizers and constraints of their weights.
func Catalogs() []schema.Catalog {
	all := registry.Catalog()
	all.Shared = schema.Keys(With{Trainable: new(true)})
	return []schema.Catalog{all, initializers.Catalog(), regularizers.Catalog(), constraints.Catalog()}
}
