package training

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/training/metrics"
	"gonum.org/v1/gonum/stat"
)

// Validates reports whether the run has validation images.
func (f *Fit) Validates() bool { return len(f.data.Validation.Items) > 0 }

// crossValidate trains a run for each of data.folds, and returns nil if there are none.
func (f *Fit) crossValidate(ctx context.Context) (*metrics.Folds, error) {
	count := f.cfg.Data.Folds
	if count == 0 || f.cfg.Data.Fold > 0 { // there are none, or this run is one of them
		return nil, nil
	}
	folds, pooled := &metrics.Folds{Version: metrics.FoldsVersion}, &Evaluation{}
	var loss float64
	var reason string // of the first fold whose score is optimistic
	for fold := 1; fold <= count; fold++ {
		result, err := f.trainFold(ctx, fold)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("fold %d: %w", fold, err))
		}
		folds.Accuracies, pooled.Predictions = append(folds.Accuracies, result.Scores.Accuracy), append(pooled.Predictions, result.Predictions...)
		loss += result.Scores.Loss * float64(result.Scores.Images)
		if pooled.labels = result.labels; result.Scores.Optimistic && reason == "" {
			reason = fmt.Sprintf("in fold %d, %s", fold, result.Scores.OptimisticReason)
		}
	}
	var err error
	if pooled.Scores, err = metrics.Score(pooled.labels, f.data.Classes, pooled.Predictions); err != nil {
		return nil, err
	}
	pooled.Scores.Split, pooled.Scores.Loss, pooled.Scores.Skipped = "folds", loss/float64(pooled.Scores.Images), len(f.data.Skipped)
	pooled.Scores.MarkOptimistic(reason)
	folds.Pooled = pooled.Scores
	folds.Mean, folds.Deviation = stat.MeanStdDev(folds.Accuracies, nil)
	if !f.Leads() {
		return folds, nil
	}
	text, err := json.MarshalIndent(folds, "", "  ")
	if err != nil {
		return nil, err
	}
	return folds, errors.Join(f.folder.Write(runfolder.FoldsFolder+"/"+runfolder.PredictionsFile, pooled.predictionsCSV()),
		f.folder.Write(runfolder.FoldsFile, append(text, '\n')))
}
