package preprocessing

import "github.com/staghorn-ml/staghorn/internal/schema"

// Catalogs describes the filters.
func Catalogs() []schema.Catalog { return []schema.Catalog{filterTypes.Catalog()} }
