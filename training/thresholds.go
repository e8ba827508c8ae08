package training

import (
	"context"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// settleThresholds chooses those of a multi-label model on its validation images, unless its linear probe has
// chosen them on its folds. Test images take no part.
func (f *Fit) settleThresholds(ctx context.Context) error {
	switch {
	case f.task.Exclusive(), f.endsWithProbe() && f.outOfFold != nil:
		return nil
	case f.endsWithProbe():
		f.options.notify("Warning: without folds to choose on, each label's threshold is %v", task.DefaultThreshold)
		return nil
	case !f.Validates():
		f.options.notify("Warning: without validation images to choose on, each label's threshold is %v; set data.validation_split", task.DefaultThreshold)
		return nil
	}
	e, err := f.score(ctx, f.describe(), f.data.Validation)
	if err != nil {
		return err
	}
	f.thresholds, err = f.chooseThresholds(e.Predictions)
	return err
}

// chooseThresholds returns one for each class, given answers for held-out images.
func (j *job) chooseThresholds(answers []metrics.Prediction) ([]float64, error) {
	weights, err := j.classWeights(nil, 0) // those that are stated: `balanced` says nothing of what a miss costs
	if err != nil {
		return nil, err
	}
	thresholds := make([]float64, j.task.Classes())
	probabilities, positive := make([]float64, len(answers)), make([]bool, len(answers))
	for class := range thresholds {
		for i, answer := range answers {
			probabilities[i], positive[i] = answer.Probabilities[class], slices.Contains(answer.TrueClasses, class)
		}
		weight := 1.0
		if weights != nil {
			weight = float64(weights[class])
		}
		thresholds[class] = task.ChooseThreshold(probabilities, positive, weight)
	}
	return thresholds, nil
}

// thresholdFolds decides the answers of each fold by thresholds that were chosen on the others, and chooses the
// model's own on all of them.
func (f *Fit) thresholdFolds(answers []metrics.Prediction, foldOf []int) (err error) {
	for fold := 1; fold <= f.data.Folds.Count; fold++ {
		var others []metrics.Prediction
		for i, answer := range answers {
			if foldOf[i] != fold {
				others = append(others, answer)
			}
		}
		thresholds, err := f.chooseThresholds(others)
		if err != nil {
			return err
		}
		for i, answer := range answers {
			if foldOf[i] == fold {
				answers[i].PredictedClasses = task.ForThresholds(thresholds).Decide(answer.Probabilities)
			}
		}
	}
	if f.thresholds, err = f.chooseThresholds(answers); err != nil {
		return err
	}
	if !f.Leads() { // like the weights, they are rank 0's
		clear(f.thresholds)
	}
	return f.ranks.SumFloat64(f.thresholds)
}
