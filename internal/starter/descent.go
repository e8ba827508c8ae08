package starter

import (
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
)

// epochKeys are the keys that only training by epochs has a use for.
var epochKeys = []string{"fit.epochs", "fit.stages", "fit.callbacks", "fit.steps_per_epoch", "fit.validation_steps",
	"augment", "compile.optimizer", "compile.loss",
	"model.layers.0.trainable", "model.layers.0.train_from", "model.layers.0.train_last", "model.layers.0.train_batch_norm"}

// descent is how the classifier is trained by gradient descent, where overrides of [epochKeys] ask for that.
type descent struct {
	Epochs, BatchSize, CacheMB int
	Rate, WeightDecay          float64
	Balance                    bool
}

// descentFor returns the settings for some training images, and for so many bytes of features.
func descentFor(listing *dataset.Listing, featureBytes int) *descent {
	const (
		fewImages                = 1000 // below this, batches are smaller and steps larger
		wantedSteps              = 600  // of the optimizer, as far as the bounds on epochs allow
		fewestEpochs, mostEpochs = 20, 100
		lopsided                 = 5 // the ratio of the largest class to the smallest at which classes are weighted
	)
	images, counts := listing.TrainingImages(), listing.Counts()
	d := &descent{BatchSize: 32, Rate: 1e-3, WeightDecay: 3, CacheMB: max(config.Default().Fit.FeatureCacheMB, featureBytes>>20+1)}
	d.Balance = slices.Max(counts) >= lopsided*slices.Min(counts) && listing.Labels().Exclusive()
	if images >= fewImages {
		d.BatchSize, d.Rate, d.WeightDecay = 64, 3e-4, 1
	}
	d.Epochs = min(max(wantedSteps*d.BatchSize/max(images, 1), fewestEpochs), mostEpochs)
	return d
}
