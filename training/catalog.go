package training

import (
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
)

// Catalogs describes the optimizers, schedules, losses, metrics and callbacks.
func Catalogs() []schema.Catalog {
	return []schema.Catalog{learner.Optimizers.Catalog(), learner.Schedules.Catalog(), learner.Losses.Catalog(), metricTypes.Catalog(), callbackTypes.Catalog()}
}
