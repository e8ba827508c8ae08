package training

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sort"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/memory"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
	"github.com/staghorn-ml/staghorn/training/internal/scoring"
)

const (
	floatBytes = 4
	// runtimeBytes is what TensorFlow's sessions and the decoders take, whatever the model.
	runtimeBytes = 20 << 20
	// threadsPerProcessor counts those of the decoders and of two sessions.
	threadsPerProcessor = 3
	// kernelCopies is how often a session that predicts holds a convolution's kernel: as it was given,
	// in the optimized graph, and in oneDNN's order.
	kernelCopies = 3
	// Measured runs took between these shares of their estimates, and at most spareBytes more.
	leastShare, mostShare, spareBytes = 0.8, 1.3, 100 << 20
)

// footprint is an estimate of the memory that a stage takes on one rank, in bytes.
type footprint struct{ fixed, perImage, scoring int }

// at returns a share of the estimate for a batch size. It is applied twice to the activations, which are less certain.
func (f footprint) at(batch int, share float64) int {
	return int(share * max(float64(f.fixed)+share*float64(batch)*float64(f.perImage), float64(f.scoring)))
}

// safeBatch returns the largest batch size that fits in so many bytes even at the most, or 0.
func (f footprint) safeBatch(bytes, upTo int) int {
	return sort.Search(upTo, func(below int) bool { return f.at(below+1, mostShare)+spareBytes > bytes })
}

// checkMemory refuses a run that the memory of this rank could not hold, and says what could be held.
// It warns of a run that may not fit.
func (j *job) checkMemory(options network.Options) error {
	_, localRanks := j.ranks.Local()
	limits, err := memory.Limits(localRanks, threadsPerProcessor*min(cmp.Or(options.Threads, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0)))
	if err != nil {
		return err
	}
	limit := slices.MinFunc(limits, func(a, b memory.Limit) int { return cmp.Compare(a.Total-a.Taken, b.Total-b.Taken) })
	defer j.stages[0].freeze(j.model)
	ranks, left := j.ranks.Size(), limit.Total-limit.Taken
	batch := (min(j.cfg.Fit.BatchSize, j.trainingImages()) + ranks - 1) / ranks
	if limit.Ulimit != "" && left < runtimeBytes { // not even for the session with which the slots are counted
		return fmt.Errorf("%s is %s, which leaves too little for any run; raise that, as with `%s %d`",
			limit.Of, size(limit.Total), limit.Ulimit, kilobytes(limit.Taken+2*spareBytes))
	}
	var need footprint // of the stage that needs most
	var class string
	var trained int
	safe := j.model.MaxBatch()
	for _, s := range j.stages {
		own, err := j.footprintOf(s, options)
		if err != nil {
			return err
		}
		if safe = own.safeBatch(left, safe); own.at(batch, 1) > need.at(batch, 1) {
			_, trained = j.model.Parameters()
			need, class = own, s.class
		}
	}
	shortfall := fmt.Sprintf("about %s, and %s is %s", size(limit.Taken+need.at(batch, 1)), limit.Of, size(limit.Total))
	raise := "give it more memory"
	if limit.Ulimit != "" {
		raise = fmt.Sprintf("raise that, as with `%s %d`", limit.Ulimit, kilobytes(limit.Taken+need.at(batch, mostShare)+spareBytes))
	}
	total, _ := j.model.Parameters()
	switch refused := need.at(batch, leastShare) > left; {
	case refused && safe > 0:
		return schema.Errorf("fit.batch_size", "%d needs %s; use %d, or lower preprocess.target_size, or %s", j.cfg.Fit.BatchSize, shortfall, ranks*safe, raise)
	case refused && limit.Ulimit != "" && 10*floatBytes*trained < limit.Total: // the trained weights are not the cause
		return fmt.Errorf("this run needs %s; %s", shortfall, raise)
	case refused:
		return schema.Errorf("model", "with %d parameters, of which %s trains %d, it needs %s; use a smaller model, fit.batch_size or preprocess.target_size, or %s",
			total, class, trained, shortfall, raise)
	case batch > j.model.MaxBatch():
		return schema.Errorf("fit.batch_size", "%d makes a layer's output larger than a tensor can be; use %d, or lower preprocess.target_size", j.cfg.Fit.BatchSize, ranks*max(safe, 1))
	case batch > safe:
		j.built.Warnings = append(j.built.Warnings, fmt.Sprintf("this run needs %s; if it crashes, %s", shortfall, raise))
	}
	return nil
}

// kilobytes rounds up to a value for ulimit.
func kilobytes(bytes int) int { return (bytes/1024/100_000 + 1) * 100_000 }

func size(bytes int) string { return fmt.Sprintf("%.2f GB", float64(bytes)/1e9) }

// trainingImages returns about how many images the splits will leave to train on.
func (j *job) trainingImages() int {
	return max(1, int(float64(j.listing.TrainingImages())*(1-j.cfg.Data.TestSplit)*(1-j.cfg.Data.ValidationSplit)))
}

// footprintOf counts the host's memory. A GPU holds the session's share, and reports when it runs out.
func (j *job) footprintOf(s stage, options network.Options) (footprint, error) {
	s.freeze(j.model)
	slots, err := learner.SlotsPerWeight(s.optimizer)
	total, trained := j.model.Parameters()
	image := j.model.Input().Shape.Size()
	// The model's own weights, and the cache of images.
	own, kernels := total+j.listing.CacheBytes(image)/floatBytes, 0
	for _, weight := range j.model.Weights() {
		if own -= len(weight.Values); len(weight.Shape) == 4 { // values that it has are held already
			kernels += weight.Shape.Size()
		}
	}
	// A checkpoint's copy of the slots, and two batches of images.
	fixed, perImage, toScore := own+slots*trained, 2*image, own
	if slices.ContainsFunc(j.cfg.Fit.Callbacks, func(c config.Spec) bool { return c.Args["restore_best_weights"] == true }) {
		fixed += trained
	}
	head := s.trainedPart(j.model)
	features := j.trainingImages() * head.Input().Shape.Size()
	cached := head != j.model && j.augmenter == nil && floatBytes*features <= j.cfg.Fit.FeatureCacheMB<<20
	if j.probe != nil && s.epochs == 0 {
		cached, fixed = true, fixed+j.probe.Bytes(j.trainingImages(), j.task.Classes())/floatBytes
		if !j.task.Exclusive() { // the targets, the estimates, and the probabilities as float64
			fixed += 4 * j.trainingImages() * j.task.Classes()
		}
	}
	if cached {
		fixed, perImage = fixed+features, head.Input().Shape.Size()
	}
	if !options.Device.IsGPU() {
		if head != j.model {
			prefix := j.model.Until(s.frozenEnd(j.model))
			frozen, _ := prefix.Parameters()
			_, largest := network.Activations(prefix, options, false)
			if fixed += (kernelCopies - 1) * min(frozen, kernels); cached {
				fixed += featureBatch * 2 * (image + largest)
			} else {
				perImage += 2 * largest
			}
		}
		// The session's weights, gradients and slots; every activation, and two gradients at a time.
		all, largest := network.Activations(head, options, true)
		fixed, perImage = fixed+total+(1+slots)*trained, perImage+all+2*largest
		_, largest = network.Activations(j.model, options, false)
		scored := min(scoring.BatchSize, max(1, network.ValuesAtOnce/max(1, largest)), cmp.Or(int(float64(j.listing.Len())*j.cfg.Data.TestSplit), j.listing.Len()))
		toScore += total + (kernelCopies-1)*kernels + scored*2*(image+largest)
	}
	return footprint{runtimeBytes + floatBytes*fixed, floatBytes * perImage, runtimeBytes + floatBytes*toScore}, err
}
