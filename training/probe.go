package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/memory"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
	"github.com/staghorn-ml/staghorn/training/internal/probe"
	"github.com/staghorn-ml/staghorn/training/internal/scoring"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

var errFeaturesNotFinite = errors.New("the base's features must be numbers, and some are not; check its weights and preprocess")

// runProbe is the first stage of a run with fit.linear_probe. A run that is resumed in this stage repeats it.
func (f *Fit) runProbe(ctx context.Context) error {
	if err := f.fitProbe(ctx); err != nil {
		return err
	}
	if f.judgesStage() {
		if err := f.scoreFrozen(ctx); err != nil {
			return err
		}
	} else if f.outOfFold != nil && !f.endsWithProbe() {
		f.options.notify("With the base frozen, the cross-validated %s", report.MainScore(f.outOfFold.Scores))
	}
	return f.saveCheckpoint()
}

// fitProbe sets the last layer's weights, and cross-validates them.
func (f *Fit) fitProbe(ctx context.Context) error {
	f.stage().freeze(f.Model)
	solution, heldOut, err := f.solveProbe(ctx, f.probe.Candidates)
	if err != nil {
		return err
	}
	memory.Release()
	if err := f.adopt(solution); err != nil {
		return err
	}
	f.at.Probe = &metrics.LinearProbe{Regularization: solution.Regularization}
	for _, tap := range f.probe.Sets[solution.Set] {
		f.at.Probe.Features = append(f.at.Probe.Features, f.probe.taps[tap].Name)
	}
	f.options.notify("%s", report.ProbeChoice(f.at.Probe))
	if f.outOfFold, err = f.scoreProbe(heldOut); err != nil {
		return err
	}
	if f.outOfFold == nil {
		f.options.notify("Warning: no image can be held out, so the confidences are not calibrated; that takes two different photos of a class")
	}
	return nil
}

// heldOutAnswer is the answer for a training image by the probe of the folds that do not hold it.
type heldOutAnswer struct {
	metrics.Prediction
	loss float64
}

// solveProbe returns the probe of all training images, and an answer for each that is in a fold.
func (f *Fit) solveProbe(ctx context.Context, candidates probe.Candidates) (*probe.Solution, []heldOutAnswer, error) {
	items, input := f.data.Train.Items, f.probe.dense.Inputs[0]
	features, err := f.featuresOf(ctx, f.data.Train, input)
	if err != nil {
		return nil, nil, err
	}
	defer features.Free()
	problem := probe.Problem{Candidates: candidates, Features: matrix.Of(features.Floats(), len(items), input.Shape.Size()),
		Classes: len(f.data.Classes), Folds: f.data.Folds.Of, Threads: matrix.Threads(cmp.Or(f.options.Threads, runtime.GOMAXPROCS(0))),
		Progress: f.options.progressOf("Cross-validating the linear probe")}
	if problem.ClassWeights, err = f.trainingWeights(); err != nil {
		return nil, nil, err
	}
	for i, item := range items {
		if !task.Finite(problem.Features.Row(i)...) {
			return nil, nil, fmt.Errorf("%s: %w", item.Path, errFeaturesNotFinite)
		}
		problem.Labels = append(problem.Labels, item.Label)
	}
	answers := make([]heldOutAnswer, len(items))
	labels := f.data.Labels()
	solution, err := probe.SolveFor(ctx, problem, labels, func(i int, probabilities []float64) {
		answers[i] = heldOutAnswer{scoring.Answer(items[i], labels, f.task, probabilities), f.task.Loss(probabilities, labels.ClassesOf(items[i].Label))}
	})
	return solution, answers, err
}

// adopt gives the last layer the weights of rank 0's solution. Other processors may round otherwise.
func (f *Fit) adopt(solution *probe.Solution) error {
	kernel, bias := f.probe.dense.Weights[0], f.probe.dense.Weights[1]
	if kernel.Values, bias.Values = solution.Kernel, solution.Bias; f.task.Outputs() == 1 {
		kernel.Values, bias.Values = margins(solution.Kernel), margins(solution.Bias)
	}
	if !f.Leads() {
		clear(kernel.Values)
		clear(bias.Values)
	}
	return f.ranks.Sum(kernel.Values, bias.Values)
}

// margins turns the weights of two classes into those of one output, which stands for the second.
func margins(pairs []float32) (differences []float32) {
	for pair := range slices.Chunk(pairs, 2) {
		differences = append(differences, pair[1]-pair[0])
	}
	return differences
}

// scoreProbe returns the evaluation over all folds, or nil if there are none. It chooses any thresholds.
func (f *Fit) scoreProbe(answers []heldOutAnswer) (*Evaluation, error) {
	folds := f.data.Folds
	if folds.Count == 0 {
		return nil, nil
	}
	var predictions []metrics.Prediction
	var loss float64
	var numbers []int // of each prediction's fold
	for i, fold := range folds.Of {
		if fold > 0 {
			predictions, numbers, loss = append(predictions, answers[i].Prediction), append(numbers, fold), loss+answers[i].loss
		}
	}
	if !f.task.Exclusive() {
		if err := f.thresholdFolds(predictions, numbers); err != nil {
			return nil, err
		}
	}
	byFold := make([][]metrics.Prediction, folds.Count)
	for i, fold := range numbers {
		byFold[fold-1] = append(byFold[fold-1], predictions[i])
	}
	return f.poolFolds(predictions, byFold, loss, folds.Optimistic)
}

// describeProbe adds to a run's evaluation what its linear probe chose and, unless later stages have
// changed the model, how it did over its folds.
func (f *Fit) describeProbe(e *Evaluation) {
	e.Scores.LinearProbe = f.at.Probe
	f.describeFineTuning(e)
	if f.endsWithProbe() && f.outOfFold != nil {
		if e.Scores.CrossValidated = f.outOfFold.Folds.Summary(); e.Scores.MultiLabel != nil {
			e.Scores.MultiLabel = new(*e.Scores.MultiLabel) // which the folds may share
			e.Scores.Thresholds = f.thresholds
		}
	}
}
