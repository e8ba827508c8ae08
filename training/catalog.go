package training

import "github.com/staghorn-ml/staghorn/internal/schema"

// Catalogs describes the optimizers, schedules, losses, metrics and callbacks.
func Catalogs() []schema.Catalog {
	return []schema.Catalog{optimizers.Catalog(), schedules.Catalog(), losses.Catalog(), metricTypes.Catalog(), callbackTypes.Catalog()}
}
