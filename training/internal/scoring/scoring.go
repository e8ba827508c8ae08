// Package scoring runs a classifier over a split, for its answers and their loss.
package scoring

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// BatchSize is fixed, so that a model scores the same to the last bit wherever it is evaluated.
const BatchSize = 32

// Source gives the batches of a split, and a classifier's outputs for each.
type Source struct {
	Batches func(context.Context, dataset.BatchOptions) iter.Seq2[*dataset.Batch, error]
	Predict func(context.Context, *dataset.Batch) (network.Prediction, error)
}

// Images returns the source that runs the whole classifier on the split's images.
func Images(classifier *savedmodels.Classifier, split *dataset.Split) Source {
	return Source{split.Batches, func(ctx context.Context, batch *dataset.Batch) (network.Prediction, error) {
		return predictBatch(ctx, classifier, split, batch)
	}}
}

// Predict returns the answer for each image, and their mean loss. Each rank runs a portion of
// each batch, and only one batch's outputs are held at a time.
func Predict(ctx context.Context, classifier *savedmodels.Classifier, source Source, split *dataset.Split, ranks *cluster.Group,
	progress func(done, total int)) (predictions []metrics.Prediction, meanLoss float64, err error) {
	kind := classifier.Task()
	criterion, err := learner.StartLoss(lossOf(classifier, kind), kind)
	if err != nil {
		return nil, 0, err
	}
	defer criterion.Close()
	width, size := kind.Outputs(), BatchSize*ranks.Size()
	outputs, sums := make([]float32, size*width), make([]float64, 2) // of the losses and of the penalties
	for batch, err := range source.Batches(ctx, dataset.BatchOptions{Size: size, Divided: true, Pixels: classifier.TakesPixels()}) {
		if err != nil {
			return nil, 0, err
		}
		clear(outputs)
		if len(batch.Indices) > 0 {
			own, err := source.Predict(ctx, batch)
			if err != nil {
				return nil, 0, err
			}
			logits := own.Logits
			for row, index := range batch.Indices {
				scores := own.Output[row*width:][:width]
				copy(outputs[(index-len(predictions))*width:], scores)
				if own.Logits == nil {
					logits = append(logits, kind.Logits(classifier.Probabilities(scores))...)
				}
			}
			sum, err := criterion.Sum(logits, batch.Targets)
			if err != nil {
				return nil, 0, err
			}
			sums[0], sums[1] = sums[0]+sum, sums[1]+float64(own.Penalty)*float64(len(batch.Indices))
		}
		if err := ranks.Sum(outputs); err != nil {
			return nil, 0, err
		}
		for scores := range slices.Chunk(outputs[:batch.Whole*width], width) {
			item := split.Items[len(predictions)]
			if err := task.CheckOutputs(scores); err != nil {
				return nil, 0, fmt.Errorf("%s: %w", item.Path, err)
			}
			predictions = append(predictions, Answer(item, split.Labels(), kind, classifier.Probabilities(scores)))
		}
		progress(len(predictions), len(split.Items))
	}
	err = ranks.SumFloat64(sums)
	return predictions, sums[0]/float64(len(predictions)) + sums[1]/float64(len(predictions)), err
}

// Answer returns the prediction that the probabilities make for an image.
func Answer(item dataset.Item, labels task.Labels, kind task.Task, probabilities []float64) metrics.Prediction {
	answer := metrics.Prediction{Path: item.Path, Scene: item.Scene, True: -1, Predicted: -1}
	if truth, given := labels.ClassesOf(item.Label), kind.Decide(probabilities); kind.Exclusive() {
		answer.True, answer.Predicted = truth[0], given[0]
	} else {
		answer.TrueClasses, answer.PredictedClasses = truth, given
	}
	return answer.WithProbabilities(probabilities)
}

// predictBatch runs a batch's prepared images, or their files for a model that decodes them itself.
func predictBatch(ctx context.Context, classifier *savedmodels.Classifier, split *dataset.Split, batch *dataset.Batch) (all network.Prediction, err error) {
	if !classifier.TakesFiles() {
		return classifier.Predict(batch.Images)
	}
	paths := make([]string, len(batch.Indices))
	for i, index := range batch.Indices {
		paths[i] = split.Items[index].Path
	}
	for result := range classifier.ClassifyFiles(ctx, paths) {
		if result.Err != nil {
			return all, fmt.Errorf("%s: %w", result.Path, result.Err)
		}
		all.Output = append(all.Output, result.Scores...)
	}
	return all, nil
}

// lossOf returns the loss that a model was compiled with, or else the one that suits its output.
func lossOf(classifier *savedmodels.Classifier, kind task.Task) *learner.Loss {
	if compile := classifier.Compile; compile != nil && compile.Loss != nil {
		spec, _ := compile.Loss.Split("from_logits", "label_smoothing")
		if stored, _, err := learner.Losses.Build(spec); err == nil && kind.CheckLoss(stored.Class) == nil {
			return stored
		}
	}
	return &learner.Loss{Class: kind.DefaultLoss()}
}
