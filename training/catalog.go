package training

import "github.com/staghorn-ml/staghorn/config"

// Catalogs describes the optimizers, schedules, losses, metrics and callbacks.
func Catalogs() []config.Catalog {
	return []config.Catalog{optimizers.Catalog(), schedules.Catalog(), losses.Catalog(), metricTypes.Catalog(), callbackTypes.Catalog()}
}
