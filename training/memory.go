package training

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/memory"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
)

const (
	floatBytes = 4
	// runtimeBytes is what TensorFlow's sessions and the decoders take, whatever the model.
	runtimeBytes = 100 << 20
	// adviceMargin divides the batch size that would just fit, since a real step can take more than its estimate.
	adviceMargin = 2
)

// footprint is an estimate of the memory that a stage takes on one rank, in bytes.
type footprint struct{ fixed, perImage int }

// checkMemory refuses a run that the memory of this rank could not hold, and says what could be held.
func (j *job) checkMemory(options network.Options) error {
	_, localRanks := j.ranks.Local()
	limit, err := memory.Available(localRanks)
	if err != nil {
		return err
	}
	defer j.stages[0].freeze(j.model)
	ranks := j.ranks.Size()
	batch := (min(j.cfg.Fit.BatchSize, j.trainingImages()) + ranks - 1) / ranks
	for _, s := range j.stages {
		need, err := j.footprintOf(s, options)
		if err != nil {
			return err
		}
		fits := (limit.Bytes - need.fixed) / need.perImage
		switch advised := ranks * min(max(fits/adviceMargin, 1), j.model.MaxBatch()); {
		case fits < 1:
			total, trained := j.model.Parameters()
			return schema.Errorf("model", "with %d parameters, of which %s trains %d, it needs about %s even for one image at a time, and %s leaves %s; "+
				"use a smaller model or preprocess.target_size, or freeze layers", total, s.class, trained, size(need.fixed+need.perImage), limit.Of, size(limit.Bytes))
		case batch > fits:
			return schema.Errorf("fit.batch_size", "%d needs about %s, and %s leaves %s; use %d, or lower preprocess.target_size",
				j.cfg.Fit.BatchSize, size(need.fixed+batch*need.perImage), limit.Of, size(limit.Bytes), advised)
		case batch > j.model.MaxBatch():
			return schema.Errorf("fit.batch_size", "%d makes a layer's output larger than a tensor can be; use %d, or lower preprocess.target_size", j.cfg.Fit.BatchSize, advised)
		}
	}
	return nil
}

func size(bytes int) string { return fmt.Sprintf("%.2f GB", float64(bytes)/1e9) }

// trainingImages returns about how many images the splits will leave to train on.
func (j *job) trainingImages() (images int) {
	for _, count := range j.listing.Counts() {
		images += count
	}
	return max(1, int(float64(images)*(1-j.cfg.Data.TestSplit)*(1-j.cfg.Data.ValidationSplit)))
}

// footprintOf counts the host's memory. A GPU holds the session's share, and reports when it runs out.
func (j *job) footprintOf(s stage, options network.Options) (footprint, error) {
	s.freeze(j.model)
	slots, err := learner.SlotsPerWeight(s.optimizer)
	total, trained := j.model.Parameters()
	image := j.model.Input().Shape.Size()
	// The model's own weights, a checkpoint's copy of the slots, and two batches of images.
	fixed, perImage := total+slots*trained, 2*image
	for _, weight := range j.model.Weights() {
		fixed -= len(weight.Values) // held already
	}
	if slices.ContainsFunc(j.cfg.Fit.Callbacks, func(c config.Spec) bool { return c.Args["restore_best_weights"] == true }) {
		fixed += trained
	}
	head := s.trainedPart(j.model)
	if head != j.model {
		features := j.trainingImages() * head.Input().Shape.Size()
		if j.augmenter == nil && floatBytes*features <= j.cfg.Fit.FeatureCacheMB<<20 {
			fixed, perImage = fixed+features, head.Input().Shape.Size()
		} else if !options.Device.IsGPU() {
			_, largest := network.Activations(j.model.Until(s.frozenEnd(j.model)), options, false)
			perImage += 2 * largest
		}
	}
	if !options.Device.IsGPU() {
		// The session's weights, gradients and slots; every activation, and two gradients at a time.
		all, largest := network.Activations(head, options, true)
		fixed, perImage = fixed+total+(1+slots)*trained, perImage+all+2*largest
	}
	return footprint{runtimeBytes + floatBytes*fixed + min(*cmp.Or(j.cfg.Data.CacheMB, new(128))<<20, j.listing.Len()*image), floatBytes * perImage}, err
}
