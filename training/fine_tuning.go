package training

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
	"github.com/staghorn-ml/staghorn/training/internal/probe"
	"github.com/staghorn-ml/staghorn/training/internal/scoring"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// The bounds on the validation images by which a stage with keep_if_better is judged. The upper one is for those
// that are taken from the training images.
const fewestToJudge, mostHeldOut = 10, 500

// fallback is what a run needs to return to its frozen model.
type fallback struct {
	weights [][]float32 // of [job.changing], before any training
	putBack func()      // returns the held-out images to the training split; nil if the data had its own
}

// judgesStage reports whether the run has a stage with keep_if_better.
func (j *job) judgesStage() bool {
	return slices.ContainsFunc(j.cfg.Fit.Stages, func(s config.Stage) bool { return s.KeepIfBetter })
}

func (j *job) checkJudgedStage() error {
	switch {
	case !j.judgesStage():
	case j.probe == nil:
		return schema.Errorf("fit.stages", "keep_if_better compares a stage with fit.linear_probe, and there is none")
	case len(j.cfg.Fit.Stages) > 1:
		return schema.Errorf("fit.stages", "a stage with keep_if_better must be the only one, got %d", len(j.cfg.Fit.Stages))
	case j.cfg.Data.Folds > 0:
		return schema.Errorf("data.folds", "must be 0 with keep_if_better, which holds out images of its own, got %d; "+
			"for a fair score, set data.test_split", j.cfg.Data.Folds)
	}
	return nil
}

// prepareFallback readies a run for a stage with keep_if_better: it sets validation images aside, if there are
// none, and copies the pretrained weights.
func (f *Fit) prepareFallback() error {
	if !f.judgesStage() {
		return nil
	}
	remedy := "add validation images"
	if !f.Validates() {
		f.fallback.putBack = f.data.HoldOut(mostHeldOut)
		remedy = fmt.Sprintf("they are a fifth of the training photos, so have at least %d of those", defaultProbeFolds*fewestToJudge)
	}
	if images := len(f.data.Validation.Items); images < fewestToJudge {
		return fmt.Errorf("fine-tuning needs at least %d validation images to show that it helps, got %d; %s, or train without it", fewestToJudge, images, remedy)
	}
	if f.fallback.putBack != nil {
		f.options.notify("%d of the training images are held out, to compare the fine-tuned model with the frozen one", len(f.data.Validation.Items))
	}
	for _, weight := range f.changing {
		f.fallback.weights = append(f.fallback.weights, slices.Clone(weight.Values))
	}
	return nil
}

// scoreFrozen notes the score that the next stage has to beat.
func (f *Fit) scoreFrozen(ctx context.Context) error {
	e := f.newExtractor(f.probe.dense.Inputs[0])
	e.useCache(f.featureCache)
	logits, err := f.validationLogits(ctx, e)
	if err != nil {
		return err
	}
	f.at.FineTuning = &metrics.FineTuning{ByPrecision: !f.task.Exclusive(), Images: logits.Rows}
	if f.at.FineTuning.FrozenAccuracy, err = f.validationScore(logits); err != nil {
		return err
	}
	f.options.notify("%s", report.FrozenScore(f.at.FineTuning))
	return nil
}

// runJudgedStage trains the stage. It leaves the model calibrated, and with the better of the two sets of weights.
// No checkpoint holds that outcome, so a resumed run can go on training.
func (f *Fit) runJudgedStage(ctx context.Context, resumed *checkpoint) error {
	outcome := *f.at.FineTuning
	if outcome.FrozenAccuracy < 1 {
		err := f.runEpochs(ctx, resumed, f.forecast())
		if err == nil {
			err = f.judge(ctx, &outcome)
		}
		if err != nil && !errors.Is(err, ErrDiverged) {
			return err
		}
	}
	if err := f.checkpoints.wait(); err != nil && !errors.Is(err, ErrDiverged) {
		return err
	}
	f.at.FineTuning, f.learner = &outcome, nil
	f.options.notify("%s", report.FineTuningChoice(&outcome))
	if outcome.Kept {
		return nil
	}
	return f.returnToFrozen(ctx)
}

// refitProbe solves for the last layer again, on the trained base's features. It takes the frozen probe's settings,
// since the base has now seen the labels of every fold.
func (f *Fit) refitProbe(ctx context.Context) error {
	var set []int
	for i, tap := range f.probe.taps {
		if slices.Contains(f.at.Probe.Features, tap.Name) {
			set = append(set, i)
		}
	}
	solution, _, err := f.solveProbe(ctx, probe.Candidates{TapSizes: f.probe.TapSizes, Sets: [][]int{set}, Regularization: []float64{f.at.Probe.Regularization}})
	if errors.Is(err, errFeaturesNotFinite) {
		return ErrDiverged
	} else if err != nil {
		return err
	}
	return f.adopt(solution)
}

// judge completes the fine-tuned model, scores it and calibrates it.
func (f *Fit) judge(ctx context.Context, outcome *metrics.FineTuning) error {
	if err := f.refitProbe(ctx); err != nil {
		return err
	}
	logits, err := f.validationLogits(ctx, f.newExtractor(f.probe.dense.Inputs[0]))
	if err != nil {
		return err
	}
	var labels []int
	for i, item := range f.data.Validation.Items {
		if labels = append(labels, item.Label); !task.Finite(logits.Row(i)...) {
			return ErrDiverged
		}
	}
	score, err := f.validationScore(logits)
	if err != nil {
		return err
	}
	outcome.Accuracy, outcome.Kept = &score, score > outcome.FrozenAccuracy
	return f.calibrate(logits, labels)
}

// calibrate adjusts the last layer to its logits for the validation images, which have these labels.
func (f *Fit) calibrate(logits matrix.Matrix, labels []task.Label) error {
	if f.task.Exclusive() {
		factor := float32(probe.Sharpening(logits, labels))
		for _, weight := range f.probe.dense.Weights {
			matrix.Of(weight.Values, 1, len(weight.Values)).Scale(factor)
		}
		return nil
	}
	classWeights, err := f.trainingWeights()
	if err != nil {
		return err
	}
	kernel, bias := f.probe.dense.Weights[0].Values, f.probe.dense.Weights[1].Values
	lines := probe.Recalibration(logits, labels, f.data.Labels(), classWeights)
	probe.ScaleColumns(matrix.Of(kernel, len(kernel)/len(bias), len(bias)), lines)
	for class, line := range lines {
		bias[class] = float32(line.At(float64(bias[class])))
	}
	return nil
}

// returnToFrozen makes this the run that it would have been without the stage.
func (f *Fit) returnToFrozen(ctx context.Context) error {
	for i, weight := range f.changing {
		weight.Values = f.fallback.weights[i]
	}
	f.stages, f.at.Stage, f.augmenter = f.stages[:1], 0, nil
	if f.fallback.putBack != nil {
		f.fallback.putBack()
		f.options.notify("Fitting it again, with the images that were held out")
	}
	if err := f.fitProbe(ctx); err != nil || !f.Leads() {
		return err
	}
	return f.folder.Write(runfolder.SplitsFile, splitsCSV(f.data))
}

// describeFineTuning adds the outcome to a run's evaluation. Where the frozen model won, it marks the scores of the
// images that decided so; those of a fine-tuned model are marked as after any training.
func (f *Fit) describeFineTuning(e *Evaluation) {
	outcome := f.at.FineTuning
	if e.Scores.FineTuning = outcome; outcome == nil || outcome.Kept || outcome.Accuracy == nil {
		return
	}
	reason := fmt.Sprintf("%d of these images steered the choice between the frozen and the fine-tuned model", outcome.Images)
	if e.Scores.Split == f.data.Validation.Name {
		e.Scores.MarkOptimistic(reason)
	} else if f.fallback.putBack != nil {
		f.outOfFold.Scores.MarkOptimistic(reason) // which e may share
		f.outOfFold.Folds.Pooled.MarkOptimistic(reason)
	}
}

// validationLogits returns a column for each class. It closes the extractor, which gives the last layer's input.
func (f *Fit) validationLogits(ctx context.Context, e *extractor) (matrix.Matrix, error) {
	defer e.close()
	split, outputs := f.data.Validation, f.task.Outputs()
	features, err := e.matrix(ctx, split, f.options.progressOf("Scoring the "+split.Name+" images"))
	if err != nil {
		return matrix.Matrix{}, err
	}
	defer features.Free()
	kernel, bias := f.probe.dense.Weights[0].Values, f.probe.dense.Weights[1].Values
	products := matrix.Threads(1).Product(matrix.Of(features.Floats(), len(split.Items), e.size()).AsIs(), matrix.Of(kernel, e.size(), outputs).AsIs())
	logits := matrix.New(products.Rows, f.task.Classes())
	for i := range logits.Rows {
		for j, product := range products.Row(i) {
			logits.Row(i)[f.task.FirstClass()+j] = product + bias[j]
		}
	}
	return logits, nil
}

// validationScore returns the accuracy or, with several labels, the mean average precision, which needs no thresholds.
func (f *Fit) validationScore(logits matrix.Matrix) (float64, error) {
	answers := make([]metrics.Prediction, logits.Rows)
	for i, item := range f.data.Validation.Items {
		// Both scores go by order alone, so the logits can stand for probabilities.
		ranks := make([]float64, logits.Columns)
		for class, logit := range logits.Row(i) {
			ranks[class] = float64(logit)
		}
		answers[i] = scoring.Answer(item, f.data.Labels(), f.task, ranks)
	}
	scores, err := metrics.Score(f.data.Labels(), f.data.Classes, answers)
	switch {
	case err != nil:
		return 0, err
	case scores.MultiLabel != nil:
		return math.Round(1e9*scores.MeanAveragePrecision) / 1e9, nil // so that a perfect score is exactly 1
	}
	return scores.Accuracy, nil
}
