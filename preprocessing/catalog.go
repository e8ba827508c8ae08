package preprocessing

import "github.com/staghorn-ml/staghorn/config"

// Catalogs describes the filters.
func Catalogs() []config.Catalog { return []config.Catalog{filterTypes.Catalog()} }
