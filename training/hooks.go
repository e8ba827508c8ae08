package training

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// Hook is called at one point of a run. An error ends the run.
type Hook func(*Fit) error

// Callback is a set of hooks, any of which may be nil. TrainBegin and TrainEnd enclose each stage,
// and TrainBegin runs again when a stage is resumed.
type Callback struct {
	TrainBegin, EpochBegin, BatchEnd, EpochEnd, TrainEnd Hook
	// State, if not nil, points to what the callback remembers. It is saved in each checkpoint with
	// encoding/gob, and restored when the run resumes.
	State any
}

// call runs one hook of each callback. A Stop on any rank then holds for all.
func (f *Fit) call(pick func(Callback) Hook) error {
	for _, callback := range f.callbacks {
		if hook := pick(callback); hook != nil {
			if err := hook(f); err != nil {
				return err
			}
		}
	}
	stopped, err := f.ranks.Any(f.at.Stopped)
	f.at.Stopped = f.at.Stopped || stopped
	return err
}

// Leads reports whether this process writes the run: it is alone, or rank 0. A callback that prints or
// writes files should do so only then.
func (f *Fit) Leads() bool { return f.ranks.Leads() }

// Dir returns the run folder. With [Options.Force], it holds the earlier run until this one is whole.
func (f *Fit) Dir() string { return f.folder.Home() }

// Epoch returns the number of finished epochs, over all stages.
func (f *Fit) Epoch() int { return len(f.at.History) }

// Epochs returns the number of epochs at which the run ends, unless a callback ends it earlier.
func (f *Fit) Epochs() int {
	total := f.at.StageStart
	for _, stage := range f.stages[f.at.Stage:] {
		total += stage.epochs
	}
	return total
}

// Batch returns the number of finished batches of the epoch under way.
func (f *Fit) Batch() int { return f.at.Batch }

// Batches returns the number of batches in an epoch.
func (f *Fit) Batches() int { return cmp.Or(f.cfg.Fit.StepsPerEpoch, f.batchesPerPass()) }

// History returns the figures of the finished epochs. Do not change them.
func (f *Fit) History() metrics.History { return f.at.History }

// Logs returns the training figures so far of the epoch under way, or else those of the last epoch.
func (f *Fit) Logs() metrics.Logs {
	if f.at.Batch == 0 && f.Epoch() > 0 {
		return f.at.History[f.Epoch()-1]
	}
	logs := metrics.Logs{}
	if f.at.Batch > 0 {
		f.at.Tally.log(logs, "", f.metrics)
	}
	return logs
}

// LearningRate returns the rate of the next step.
func (f *Fit) LearningRate() float64 {
	return f.undecayedRate() / (1 + f.stage().optimizer.Shared().Decay*float64(f.at.Step))
}

func (f *Fit) undecayedRate() float64 {
	if f.at.Rate != nil {
		return *f.at.Rate
	}
	return f.stage().optimizer.Shared().Rate(f.at.Step, f.stage().epochs*f.Batches())
}

// SetLearningRate replaces the optimizer's rate or schedule for the rest of the stage. All ranks must
// set the same rate.
func (f *Fit) SetLearningRate(rate float64) { f.at.Rate = &rate }

// Stop ends the stage after the current batch, on all ranks.
func (f *Fit) Stop() { f.at.Stopped = true }

// KeepWeights sets the current weights aside under a name, for the rest of the stage.
func (f *Fit) KeepWeights(name string) error {
	if err := f.checkpoints.wait(); err != nil {
		return err
	}
	var err error
	f.kept[name], err = f.learner.Weights(f.kept[name])
	return err
}

// RestoreWeights returns to the weights that were kept under a name, if any were.
func (f *Fit) RestoreWeights(name string) error {
	if f.kept[name] == nil {
		return nil
	}
	return f.learner.SetWeights(f.kept[name])
}

// Save exports the model with its current weights, in the format that the path's ending chooses. It
// replaces only a model that Staghorn trained, and never model.from. Only rank 0 writes it.
func (f *Fit) Save(path string) error {
	if err := f.storeWeights(); err != nil || !f.Leads() {
		return err
	}
	for _, name := range []string{runfolder.H5File, runfolder.SavedModelDir} {
		if filepath.Clean(path) == filepath.Join(f.Dir(), name) {
			return f.export(f.describe(), name)
		}
	}
	if wholefile.Exists(path) {
		if earlier, err := savedmodels.Read(path, savedmodels.Options{}); err != nil || len(earlier.TrainedOn) == 0 {
			return fmt.Errorf("%s is not a model that Staghorn trained, so it is never replaced", path)
		}
	}
	base, _ := savedmodels.Locate(f.cfg.Model.From) // there may be none
	if err := savedmodels.CheckDestination(path, true, base.Path); err != nil {
		return err
	}
	return f.describe().Save(path, true)
}

// export writes a model that is part of the run.
func (f *Fit) export(description *savedmodels.Description, name string) error {
	if !f.Leads() {
		return nil
	}
	return f.folder.Create(name, func(draft string) error { return description.Save(draft, false) })
}

// statedMetrics returns compile.metrics as Keras names them for the run's loss.
func (f *Fit) statedMetrics() []config.Spec {
	stated := []config.Spec{{Name: "accuracy"}}
	if !f.task.Exclusive() {
		stated[0].Name = "BinaryAccuracy"
	}
	for _, spec := range f.cfg.Compile.Metrics {
		metric, class, _ := metricTypes.Build(spec) // they have been checked
		if class == "TopKCategoricalAccuracy" && f.cfg.Compile.Loss.Name == task.SparseLoss {
			class = "Sparse" + class
		}
		if resolved, err := schema.SpecOf(class, metric); err == nil && class != "accuracy" {
			stated = append(stated, resolved)
		}
	}
	return stated
}

// describe returns the model with all that its exports carry.
func (f *Fit) describe() *savedmodels.Description {
	trainedOn := slices.Clone(f.built.TrainedOn)
	for _, item := range f.data.Train.Items {
		trainedOn = append(trainedOn, item.Fingerprint)
	}
	// Keras takes neither Keras 2's decay nor all of the schedules, so the exports hold a plain rate.
	optimizer, err := learner.Optimizers.SpecOf(f.stage().class, f.stage().optimizer)
	if err == nil {
		delete(optimizer.Args, "decay")
		optimizer.Args["learning_rate"] = f.LearningRate()
	}
	thresholds := f.thresholds
	if thresholds == nil && !f.task.Exclusive() {
		thresholds = task.DefaultThresholds(f.task.Classes())
	}
	return &savedmodels.Description{Model: f.Model, Preprocess: &f.data.Recipe.Preprocess, Classes: f.data.Classes, TrainedOn: trainedOn,
		Thresholds: thresholds, Compile: &config.Compile{Optimizer: optimizer, Loss: f.cfg.Compile.Loss, Metrics: f.statedMetrics()}}
}
