package layers

import "github.com/staghorn-ml/staghorn/config"

// Catalogs describes the layers, and the initializers, regularizers and constraints of their weights.
func Catalogs() []config.Catalog {
	all := registry.Catalog()
	all.Shared = config.Keys(With{Trainable: new(true)})
	return []config.Catalog{all, initializers.Catalog(), regularizers.Catalog(), constraints.Catalog()}
}
