package training

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/training/metrics"
	"gonum.org/v1/gonum/stat"
)

// Validates reports whether the run has validation images.
func (f *Fit) Validates() bool { return len(f.data.Validation.Items) > 0 }

// crossValidate writes and returns the scores over the run's folds, or nil if it has none.
func (f *Fit) crossValidate(ctx context.Context) (_ *metrics.Folds, err error) {
	var pooled *Evaluation
	switch {
	case f.cfg.Data.Fold > 0: // this run is one of them
	case f.endsWithProbe():
		pooled = f.outOfFold
	case f.cfg.Data.Folds > 0:
		pooled, err = f.trainFolds(ctx)
	}
	if pooled == nil {
		return nil, err
	}
	if !f.Leads() {
		return pooled.Folds, nil
	}
	text, err := json.MarshalIndent(pooled.Folds, "", "  ")
	if err != nil {
		return nil, err
	}
	return pooled.Folds, errors.Join(f.folder.Write(runfolder.FoldsFolder+"/"+runfolder.PredictionsFile, pooled.predictionsCSV()),
		f.folder.Write(runfolder.FoldsFile, append(text, '\n')))
}

// trainFolds trains a run for each of data.folds.
func (f *Fit) trainFolds(ctx context.Context) (*Evaluation, error) {
	var answers [][]metrics.Prediction
	var loss float64
	var reason string // of the first fold whose score is optimistic
	for fold := 1; fold <= f.cfg.Data.Folds; fold++ {
		result, err := f.trainFold(ctx, fold)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("fold %d: %w", fold, err))
		}
		answers = append(answers, result.Predictions)
		loss += result.Scores.Loss * float64(result.Scores.Images)
		if result.Scores.Optimistic && reason == "" {
			reason = fmt.Sprintf("in fold %d, %s", fold, result.Scores.OptimisticReason)
		}
	}
	return f.poolFolds(slices.Concat(answers...), answers, loss, reason)
}

// poolFolds evaluates the answers of all folds together, given the same answers by fold and the sum of their losses.
func (f *Fit) poolFolds(predictions []metrics.Prediction, byFold [][]metrics.Prediction, loss float64, whyOptimistic string) (*Evaluation, error) {
	scores, err := metrics.Score(f.data.Labels(), f.data.Classes, predictions)
	if err != nil {
		return nil, err
	}
	scores.Split, scores.Loss, scores.Skipped = metrics.FoldsSplit, loss/float64(scores.Images), len(f.data.Skipped)
	scores.MarkOptimistic(whyOptimistic)
	folds := &metrics.Folds{Version: metrics.FoldsVersion, Pooled: scores}
	for _, answers := range byFold {
		correct := slices.DeleteFunc(slices.Clone(answers), func(p metrics.Prediction) bool { return !p.Correct() })
		if folds.Accuracies = append(folds.Accuracies, float64(len(correct))/float64(len(answers))); scores.MultiLabel == nil {
			continue
		}
		own, err := metrics.Score(f.data.Labels(), f.data.Classes, answers)
		if err != nil {
			return nil, err
		}
		folds.MeanAveragePrecisions = append(folds.MeanAveragePrecisions, own.MeanAveragePrecision)
	}
	folds.Mean, folds.Deviation = stat.MeanStdDev(folds.Accuracies, nil)
	return &Evaluation{Scores: new(*scores), Predictions: predictions, Warnings: f.data.Warnings, Folds: folds}, nil
}
