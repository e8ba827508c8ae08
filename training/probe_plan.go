package training

import (
	"cmp"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/internal/probe"
)

// defaultProbeFolds is the number of the linear probe's folds, unless data.folds gives it.
const defaultProbeFolds = 5

// probePlan is fit.linear_probe as it applies to the model.
type probePlan struct {
	dense *layers.Node
	taps  []*layers.Node // whose outputs, end to end, are the Dense layer's input
	probe.Candidates
}

// tapsOf returns the layers whose outputs, end to end, are a Dense layer's input.
func tapsOf(dense *layers.Node) []*layers.Node {
	if input := dense.Inputs[0]; input.Class == "Concatenate" {
		return input.Inputs
	}
	return dense.Inputs
}

// planProbe checks fit.linear_probe, once the stages are planned.
func (j *job) planProbe() error {
	stated := j.cfg.Fit.LinearProbe
	if stated == nil {
		return nil
	}
	if err := j.checkProbedModel(); err != nil {
		return err
	}
	plan := &probePlan{dense: j.model.Output(), taps: tapsOf(j.model.Output())}
	var names []string
	for _, tap := range plan.taps {
		names, plan.TapSizes = append(names, tap.Name), append(plan.TapSizes, tap.Shape.Size())
	}
	sets := stated.Features
	if len(sets) == 0 {
		sets = [][]string{names}
	}
	if len(sets) > probe.MaxCandidates || len(stated.Regularization) > probe.MaxCandidates {
		return schema.Errorf("fit.linear_probe", "features and regularization may each list at most %d choices, got %d and %d",
			probe.MaxCandidates, len(sets), len(stated.Regularization))
	}
	for _, set := range sets {
		if len(set) == 0 {
			return schema.Errorf("fit.linear_probe.features", "each set must name at least one layer, got an empty one")
		}
		var taps []int
		for _, name := range set {
			if !slices.Contains(names, name) {
				return schema.Errorf("fit.linear_probe.features", "must name layers that feed the last Dense layer, which are %q, got %q", names, name)
			}
			taps = append(taps, slices.Index(names, name))
		}
		plan.Sets = append(plan.Sets, slices.Compact(slices.Sorted(slices.Values(taps))))
	}
	plan.Regularization, j.probe = stated.Regularization, plan
	return j.checkKeysBesideProbe()
}

func (j *job) checkProbedModel() error {
	last := j.model.Output()
	dense, isDense := last.Layer.(*layers.Dense)
	switch {
	case !isDense || !*dense.UseBias || dense.Activation != layers.ActivationLinear && string(dense.Activation) != j.task.Activation():
		return j.outputError("with fit.linear_probe, the last layer must be a Dense layer with a bias, whose activation is %s or linear", j.task.Activation())
	case j.stages[0].frozenEnd(j.model) != last.Inputs[0]:
		return j.outputError("with fit.linear_probe, this layer alone must train, on the output of a frozen base; " +
			"give the base trainable: false, and remove any Dropout or other trained layer")
	}
	return nil
}

// checkKeysBesideProbe speaks of the keys that only epochs use.
func (j *job) checkKeysBesideProbe() error {
	fit := j.cfg.Fit
	if j.augmenter != nil && len(fit.Stages) == 0 {
		return schema.Errorf("augment", "applies only to epochs, and with fit.linear_probe there are none; remove one of the two, or add fit.stages")
	}
	if folds := j.probeFolds(); folds > probe.MaxFolds {
		return schema.Errorf("data.folds", "must be at most %d with fit.linear_probe, got %d", probe.MaxFolds, folds)
	}
	if fit.Epochs > 1 {
		j.built.Warnings = append(j.built.Warnings, "fit.epochs has no effect, since fit.linear_probe takes the place of those epochs")
	}
	if len(fit.Callbacks) > 0 && len(fit.Stages) == 0 {
		j.built.Warnings = append(j.built.Warnings, "fit.callbacks have no effect, since fit.linear_probe has no epochs")
	}
	return nil
}

// endsWithProbe reports whether the linear probe's weights are the run's final ones.
func (j *job) endsWithProbe() bool { return j.probe != nil && len(j.stages) == 1 }

// probeFolds returns the number of folds that the linear probe wants, or 0 for a run without one.
func (j *job) probeFolds() int {
	switch {
	case j.probe == nil:
		return 0
	case j.endsWithProbe() && j.cfg.Data.Fold == 0:
		return cmp.Or(j.cfg.Data.Folds, defaultProbeFolds)
	}
	return defaultProbeFolds
}
