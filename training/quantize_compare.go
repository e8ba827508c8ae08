package training

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/internal/scoring"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// answer returns the predictions of the float32 model and of the int8 one for the held-out images.
func (q *quantizer) answer(ctx context.Context, rounded *savedmodels.Classifier) (answers [2][]metrics.Prediction, err error) {
	if q.heldOut.Name == q.data.Train.Name {
		q.warnings = append(q.warnings, "no image is held out, so both models are scored on training images, on which int8 loses less than on new ones; "+
			"name other labelled images with --images")
	}
	progress := q.progress("Scoring both models")
	for side, classifier := range []*savedmodels.Classifier{q.float, rounded} {
		answers[side], _, err = scoring.Predict(ctx, classifier, scoring.Images(classifier, q.heldOut), q.heldOut, nil, func(done, total int) {
			progress(side*total+done, 2*total)
		})
		if err != nil {
			break
		}
	}
	return answers, err
}

func (r *Quantization) score(data *dataset.Dataset, answers [2][]metrics.Prediction) error {
	for side, performance := range []*Performance{&r.Float32, &r.Int8} {
		scores, err := metrics.Score(data.Labels(), data.Classes, answers[side])
		if err != nil {
			return err
		}
		if r.Measure, performance.Score = "accuracy", scores.Accuracy; scores.MultiLabel != nil {
			r.Measure, performance.Score = "mean average precision", scores.MeanAveragePrecision
		}
	}
	r.Images, r.Loss = len(answers[0]), 100*(r.Float32.Score-r.Int8.Score)
	for i, answer := range answers[0] {
		if other := answers[1][i]; answer.Predicted != other.Predicted || !slices.Equal(answer.PredictedClasses, other.PredictedClasses) {
			r.Changed++
		}
	}
	return nil
}

// The speed is the best of timedRounds, in which the models take turns.
const timedBatch, timedRounds = 16, 4

func (q *quantizer) time(ctx context.Context, classifiers map[*Performance]*savedmodels.Classifier) error {
	for _, size := range []int{timedBatch, 1} {
		// The split has one batch, so no other is decoded meanwhile.
		for batch, err := range q.training.Select(spread(q.training, size)).Batches(ctx, dataset.BatchOptions{Size: size}) {
			if err != nil {
				return err
			}
			best := map[*Performance]float64{}
			for round := range timedRounds {
				for performance, classifier := range classifiers {
					milliseconds, err := millisecondsEach(classifier, batch.Images)
					if err != nil {
						return err
					}
					if round == 0 || milliseconds < best[performance] {
						best[performance] = milliseconds
					}
				}
			}
			for performance, milliseconds := range best {
				if performance.SingleMilliseconds = milliseconds; size > 1 {
					performance.BatchMilliseconds = milliseconds
				}
			}
		}
	}
	return nil
}

// millisecondsEach returns the time for each image of a batch. Of a small one it takes the best of a few runs.
func millisecondsEach(classifier *savedmodels.Classifier, batch *tf.Tensor) (float64, error) {
	count, least := batch.Shape()[0], math.Inf(1)
	for range max(1, 4/count) {
		start := time.Now()
		if _, err := classifier.Predict(batch); err != nil {
			return 0, err
		}
		least = min(least, 1000*time.Since(start).Seconds()/float64(count))
	}
	return least, nil
}
