package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"
	"time"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// ErrDiverged is wrapped by the error of a run whose loss or weights stopped being numbers.
var ErrDiverged = errors.New("training diverged")

// position is how far a run has come. With the weights and the optimizer's slots, it is all that a
// resumed run needs: every random draw follows from the seed and these counts.
type position struct {
	History    metrics.History
	Stage      int
	StageStart int                  // the epochs of earlier stages
	Step       int                  // the optimizer's, in this stage
	Drawn      int                  // training batches since the run began
	Batch      int                  // in the epoch under way
	Tally      metricTotals         // of the epoch under way; checkpoints store it under this name
	Seconds    float64              // spent on that epoch before an interruption
	Rate       *float64             // set by a callback, in place of the optimizer's
	Stopped    bool                 // a callback has ended the stage
	Probe      *metrics.LinearProbe // what fit.linear_probe chose
	FineTuning *metrics.FineTuning  // how a stage with keep_if_better compares with it
}

// Fit is a run in progress, as callbacks see it.
type Fit struct {
	// Model is the model that is being trained. Its weights' values are those of the last checkpoint.
	Model *layers.Model
	// Classes are the names of the classes, in the order of the outputs.
	Classes []string
	// Recipe prepares an image for the model, with the statistics that were fitted on the training
	// images. Do not change it, or Model.
	Recipe *preprocessing.Recipe

	*job
	at          position
	data        *dataset.Dataset
	options     Options
	folder      *runfolder.Folder
	checkpoints *checkpointer
	callbacks   []Callback
	// kept holds weights that callbacks have set aside, by name.
	kept map[string][][]float32
	// outOfFold has the linear probe's answer, with its probabilities, for each training image that is in
	// a fold. It is nil if there are no folds, or the run was resumed after that stage.
	outOfFold *Evaluation
	fallback  fallback
	// thresholds are those of a multi-label model, once they are chosen for its final weights.
	thresholds []float64

	featureCache featurecache.Cache
	said         []string // by notifyOnce

	learner              *learner.Learner
	training, validation *batchSource
}

// run trains the stages that remain, and leaves the final weights in the model.
func (f *Fit) run(ctx context.Context, resumed *checkpoint) error {
	for {
		if err := f.runStage(ctx, resumed); err != nil || f.at.Stage == len(f.stages)-1 {
			return cmp.Or(f.checkpoints.wait(), f.suggestBatch(err))
		}
		f.at = position{History: f.at.History, Stage: f.at.Stage + 1, StageStart: len(f.at.History), Drawn: f.at.Drawn,
			Probe: f.at.Probe, FineTuning: f.at.FineTuning}
		resumed, f.kept, f.thresholds = nil, map[string][][]float32{}, nil
	}
}

// suggestBatch adds advice to an error for lack of memory.
func (f *Fit) suggestBatch(err error) error {
	switch half := f.cfg.Fit.BatchSize / 2; {
	case !errors.Is(err, tf.ErrOutOfMemory):
		return err
	case half < f.ranks.Size():
		return fmt.Errorf("%w; the batch cannot be halved, so lower preprocess.target_size, or train fewer layers", err)
	default:
		return fmt.Errorf("%w; try a fit.batch_size of %d", err, half)
	}
}

func (f *Fit) stage() stage { return f.stages[f.at.Stage] }

func (f *Fit) runStage(ctx context.Context, resumed *checkpoint) error {
	switch {
	case f.probe != nil && f.at.Stage == 0:
		return f.runProbe(ctx)
	case f.judgesStage():
		return f.runJudgedStage(ctx, resumed)
	}
	return f.runEpochs(ctx, resumed)
}

func (f *Fit) runEpochs(ctx context.Context, resumed *checkpoint, extra ...Callback) error {
	release, err := f.startStage()
	if err != nil {
		return err
	}
	defer release()
	f.callbacks = append(f.callbacks, extra...)
	if resumed != nil {
		if err := f.restoreStage(resumed); err != nil {
			return err
		}
	}
	if err := f.call(func(c Callback) Hook { return c.TrainBegin }); err != nil {
		return err
	}
	next, stop := iter.Pull2(f.trainingBatches(ctx))
	defer stop()
	for !f.at.Stopped && len(f.at.History) < f.at.StageStart+f.stage().epochs {
		started := time.Now()
		err := f.runEpoch(ctx, next, started)
		if isInterruption(ctx, err) {
			f.at.Seconds += time.Since(started).Seconds()
			return cmp.Or(f.saveCheckpoint(), err)
		}
		if err != nil {
			return err
		}
		if err := f.saveCheckpoint(); err != nil {
			return err
		}
	}
	if err := f.learner.AdoptAverages(); err != nil {
		return err
	}
	if err := f.call(func(c Callback) Hook { return c.TrainEnd }); err != nil {
		return err
	}
	return f.storeWeights()
}

// startStage opens the sessions of the current stage, and returns what closes them.
func (f *Fit) startStage() (release func(), err error) {
	stage, onImages := f.stage(), f.onImages()
	onTrained := onImages
	onTrained.Pixels = nil
	stage.freeze(f.Model)
	if f.callbacks, err = f.newCallbacks(); err != nil {
		return nil, err
	}
	for i, callback := range f.options.Callbacks {
		if state := reflect.ValueOf(callback.State); state.IsValid() && (state.Kind() != reflect.Pointer || state.IsNil()) {
			return nil, fmt.Errorf("the State of Options.Callbacks[%d] must point to a value, got %#v", i, callback.State)
		}
	}
	f.callbacks = append(f.callbacks, f.options.Callbacks...)
	classWeights, err := f.trainingWeights()
	if err != nil {
		return nil, err
	}
	trained := stage.trainedPart(f.Model)
	if trained == f.Model {
		onTrained = onImages
	}
	if f.learner, err = learner.New(trained, learner.Objective{Task: f.task, Loss: f.loss, Optimizer: stage.optimizer,
		ClassWeights: classWeights, Ranks: f.ranks}, onTrained); err != nil {
		return nil, err
	}
	var prefix *extractor
	if end := stage.frozenEnd(f.Model); end != nil {
		if prefix = f.newExtractor(end); f.augmenter == nil {
			prefix.useCache(f.featureCache)
		}
	}
	sourceOf := func(split *dataset.Split) *batchSource {
		return &batchSource{split: split, prefix: prefix, pixels: onImages.Pixels != nil, progress: f.extractionProgress(split)}
	}
	f.training, f.validation = sourceOf(f.data.Train), sourceOf(f.data.Validation)
	if budget := f.validation.reserve(f.cfg.Fit.FeatureCacheMB << 20); f.augmenter == nil {
		f.training.reserve(budget)
	}
	return func() {
		f.training.features.Free()
		f.validation.features.Free()
		f.learner.Close()
		prefix.close()
	}, nil
}

// trainingWeights returns the class weights for the run's training images.
func (f *Fit) trainingWeights() ([]float32, error) {
	return f.classWeights(f.data.Train.Counts(), len(f.data.Train.Items))
}

// batchesPerPass returns how many batches hold each training image once.
func (f *Fit) batchesPerPass() int { return (len(f.data.Train.Items)-1)/f.cfg.Fit.BatchSize + 1 }

// trainingBatches yields one pass over the training images after another, from where the run stands.
func (f *Fit) trainingBatches(ctx context.Context) iter.Seq2[*dataset.Batch, error] {
	options := dataset.BatchOptions{Size: f.cfg.Fit.BatchSize, Shuffle: f.cfg.Fit.Shuffle, Augmenter: f.augmenter,
		Epoch: f.at.Drawn / f.batchesPerPass(), Skip: f.at.Drawn % f.batchesPerPass()}
	return func(yield func(*dataset.Batch, error) bool) {
		for ; ; options.Epoch, options.Skip = options.Epoch+1, 0 {
			for batch, err := range f.training.batches(ctx, options) {
				if !yield(batch, err) {
					return
				}
			}
		}
	}
}

func (f *Fit) runEpoch(ctx context.Context, next func() (*dataset.Batch, error, bool), started time.Time) error {
	if err := f.call(func(c Callback) Hook { return c.EpochBegin }); err != nil {
		return err
	}
	for f.at.Batch < f.Batches() && !f.at.Stopped {
		batch, err, _ := next()
		if err != nil {
			return err
		}
		if err := cmp.Or(f.learn(batch), f.checkpoints.failure()); err != nil {
			return err
		}
		if err := f.call(func(c Callback) Hook { return c.BatchEnd }); err != nil {
			return err
		}
	}
	if f.at.Batch == 0 { // a callback stopped the stage before the epoch began
		return nil
	}
	logs := metrics.Logs{"learning_rate": f.LearningRate()}
	f.at.Tally.log(logs, "", f.metrics)
	if err := f.validate(ctx, logs); err != nil {
		return err
	}
	logs["seconds"] = math.Round(1000*(f.at.Seconds+time.Since(started).Seconds())) / 1000
	f.at.History, f.at.Batch, f.at.Tally, f.at.Seconds = append(f.at.History, logs), 0, metricTotals{}, 0
	return f.call(func(c Callback) Hook { return c.EpochEnd })
}

func (f *Fit) learn(batch *dataset.Batch) error {
	if rate := f.at.Rate; rate != nil && (*rate < 0 || !task.Finite(*rate)) {
		return fmt.Errorf("a callback's learning rate must be a number of at least 0, got %v", *rate)
	}
	// Each rank's random layers draw their own numbers.
	seed := [2]int64{f.cfg.Seed, int64(f.ranks.Rank())<<40 + int64(f.at.Drawn)}
	loss, probabilities, err := f.learner.Step(learner.Batch{Inputs: batch.Images, Targets: batch.Targets, Whole: batch.Whole,
		Rate: f.LearningRate(), Count: f.at.Step + 1, Seed: seed})
	if err != nil {
		return err
	}
	portion := newMetricTotals(f.metrics)
	if len(batch.Indices) > 0 && task.Finite(loss) {
		portion.add(f.metrics, f.task, loss, probabilities, batch.Targets)
	} else {
		portion.Loss = float64(loss)
	}
	if err := f.at.Tally.merge(portion, f.ranks); err != nil {
		return err
	}
	if sum := f.at.Tally.Loss; !task.Finite(sum) {
		return diverged(fmt.Sprintf("the loss became %v at step %d of epoch %d", sum, f.at.Batch+1, f.Epoch()+1))
	}
	f.at.Step, f.at.Drawn, f.at.Batch = f.at.Step+1, f.at.Drawn+1, f.at.Batch+1
	return nil
}

func (f *Fit) validate(ctx context.Context, logs metrics.Logs) error {
	if len(f.data.Validation.Items) == 0 {
		return nil
	}
	portion := newMetricTotals(f.metrics)
	for batch, err := range f.validation.batches(ctx, dataset.BatchOptions{Size: f.cfg.Fit.BatchSize, Limit: f.cfg.Fit.ValidationSteps}) {
		if err != nil {
			return err
		}
		if len(batch.Indices) == 0 {
			continue
		}
		loss, probabilities, err := f.learner.Assess(learner.Batch{Inputs: batch.Images, Targets: batch.Targets})
		if err != nil {
			return err
		}
		portion.add(f.metrics, f.task, loss, probabilities, batch.Targets)
	}
	var sums metricTotals
	if err := sums.merge(portion, f.ranks); err != nil {
		return err
	}
	sums.log(logs, "val_", f.metrics)
	return nil
}

// storeWeights brings the model's weights up to date, once no checkpoint is being written from them.
func (f *Fit) storeWeights() error {
	if f.learner == nil {
		return errors.New("training has ended; use the model in the run folder")
	}
	if err := f.checkpoints.wait(); err != nil {
		return err
	}
	return f.learner.StoreWeights()
}

func diverged(what string) error {
	return fmt.Errorf("%w: %s. Lower the learning rate, clip the gradients, or check preprocess.rescale",
		ErrDiverged, what)
}
