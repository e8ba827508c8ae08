package training

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/internal/scoring"
)

const (
	// checkedImages is how many images show that the whole model answers as its head does on their stored features.
	checkedImages = 2
	// Values agree if they differ by at most this share of the largest. A GPU rounds the factors of its products.
	cpuTolerance, gpuTolerance = 1e-3, 2e-2
)

var errStaleFeatures = errors.New("the cache held other features than the base now gives, so they have been deleted; train again, without --resume")

// storeFeatures makes sure that the cache on disk has the features of the images that this rank will score, and
// returns their extractor. It returns nil for a run that keeps none there.
func (f *Fit) storeFeatures(ctx context.Context, split *dataset.Split) (*extractor, error) {
	end := f.stage().frozenEnd(f.Model)
	if end == nil || f.augmenter != nil {
		return nil, nil
	}
	e := f.newExtractor(end)
	defer e.close()
	if e.useCache(f.featureCache); e.onDisk == nil {
		return nil, nil
	}
	own, done, progress := e.portion(split, scoring.BatchSize), 0, f.extractionProgress(split)
	if len(own) == 0 {
		return nil, nil
	}
	return e, e.fetch(ctx, split, own, func(int, []float32) {
		done++
		progress(done, len(own))
	})
}

// score evaluates the trained model on a split. Where the features are on disk, only the layers after them run.
func (f *Fit) score(ctx context.Context, description *savedmodels.Description, split *dataset.Split) (*Evaluation, error) {
	e, err := f.storeFeatures(ctx, split)
	if err != nil {
		return nil, err
	}
	defer e.close()
	classifier, err := savedmodels.New(description, savedmodels.Options{Device: f.device.Setting(), Threads: f.options.Threads, StockOps: f.options.StockOps})
	if err != nil {
		return nil, err
	}
	defer classifier.Close()
	source := scoring.Images(classifier, split)
	if e != nil {
		options := e.options
		options.Pixels = nil
		head, err := network.NewPredictor(f.Model.After(e.prefix.Output()), options)
		if err != nil {
			return nil, err
		}
		defer head.Close()
		stored := scoring.Source{
			Batches: (&batchSource{split: split, prefix: e}).batches,
			Predict: func(_ context.Context, batch *dataset.Batch) (network.Prediction, error) {
				return head.Predict(batch.Images)
			},
		}
		if same, err := e.answersAlike(ctx, classifier, head, split); err != nil {
			return nil, err
		} else if same {
			source = stored
		}
	}
	return evaluateSplit(ctx, classifier, source, f.data, split, f.ranks, f.options.progressOf("Scoring the "+split.Name+" images"))
}

// checkStoredFeatures holds the cache to the whole model on a few training images, for a run that scores no others.
func (f *Fit) checkStoredFeatures(ctx context.Context, description *savedmodels.Description) error {
	_, err := f.score(ctx, description, f.data.Train.Select([]int{0, len(f.data.Train.Items) - 1}))
	return err
}

// answersAlike reports whether the classifier, on a few images, answers as the head does on their stored features.
// If that fails because the stored features are not the prefix's, it deletes them and returns an error.
func (e *extractor) answersAlike(ctx context.Context, classifier *savedmodels.Classifier, head *network.Predictor, split *dataset.Split) (bool, error) {
	own := e.portion(split, scoring.BatchSize)
	var indices []int
	for i := range min(checkedImages, len(own)) {
		indices = append(indices, own[i*(len(own)-1)/(checkedImages-1)])
	}
	stored, err := tf.NewTensor[float32](append([]int{len(indices)}, e.shape()...)...)
	if err != nil {
		return false, err
	}
	defer stored.Free()
	if err := e.fetch(ctx, split, indices, func(i int, features []float32) { copy(stored.Floats()[i*e.size():], features) }); err != nil {
		return false, err
	}
	got, err := head.Predict(stored)
	if err != nil {
		return false, err
	}
	for batch, err := range split.Select(indices).Batches(ctx, dataset.BatchOptions{Size: len(indices), Pixels: classifier.TakesPixels()}) {
		if err != nil {
			return false, err
		}
		want, err := classifier.Predict(batch.Images)
		if err != nil {
			return false, err
		}
		if want.Logits != nil && e.agree(got.Logits, want.Logits) {
			return true, nil
		}
	}
	var fresh []float32
	if err := e.compute(ctx, split, indices, func(_ int, features []float32) { fresh = append(fresh, features...) }); err != nil {
		return false, err
	}
	if slices.Equal(runfolder.BytesOf(stored.Floats()), runfolder.BytesOf(fresh)) || e.agree(stored.Floats(), fresh) {
		return false, nil // the head magnifies rounding errors, or gives no numbers
	}
	return false, errors.Join(errStaleFeatures, e.onDisk.Discard())
}

func (e *extractor) agree(got, want []float32) bool {
	var difference, largest float64
	for i := range want {
		difference, largest = max(difference, math.Abs(float64(got[i]-want[i]))), max(largest, math.Abs(float64(want[i])))
	}
	if e.options.Device.IsGPU() {
		return difference <= gpuTolerance*largest
	}
	return difference <= cpuTolerance*largest
}
