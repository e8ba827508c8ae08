package training

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/memory"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/sheet"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// Options say where and how a config is trained. The zero value is usable.
type Options struct {
	// Dir is the run folder. Empty means runs/<name>, or runs/<name>-2 and so on if that is taken.
	Dir string
	// Force replaces an earlier run in Dir, once the new one is whole. Resume continues the last run
	// that was begun there, or extends it to more epochs.
	Force, Resume bool
	Device        config.Device // beats the config's, and is not written into the run
	Threads       int           // 0: one for each processor, or this rank's share of them
	StockOps      bool          // turns the fast path off
	// SplitLike is a run folder by whose release's rules the splits are drawn, so that the same seed and
	// data give the same splits. A resumed run follows its own.
	SplitLike string
	// Callbacks run after those of the config, on every rank.
	Callbacks []Callback
	// Ranks, from [cluster.Join], train the model together: each must call [Train] with the same config.
	// Only rank 0 writes files, and calls Notify, Progress and Opened.
	Ranks *cluster.Group

	Notify   func(message string)               // takes what a user should be told
	Progress func(task string, done, total int) // follows long work outside the epochs
	Opened   func(*dataset.Dataset)             // sees the classes and splits before training

	format int  // of the run folder
	pixels bool // sends images as uint8 to the CPU too, as tests do
}

func (o Options) notify(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

func (o Options) progressOf(task string) func(done, total int) {
	return func(done, total int) {
		if o.Progress != nil {
			o.Progress(task, done, total)
		}
	}
}

// Result is a finished run.
type Result struct {
	Dir     string
	Config  *config.Config // with every value resolved
	History metrics.History
	*Evaluation
}

// Interrupted is the error of a run that its context ended, once its checkpoint is written.
type Interrupted struct {
	Dir   string
	Cause error
}

func (e *Interrupted) Error() string { return "interrupted; the run is saved in " + e.Dir }

func (e *Interrupted) Unwrap() error { return e.Cause }

// Train checks a config, trains its model, scores it and writes the run folder. A mistake in the
// config is a [config.Error], returned before any image is decoded. Ranks all succeed, or all fail.
func Train(ctx context.Context, cfg *config.Config, options Options) (*Result, error) {
	result, err := trainOnRank(ctx, cfg, options.onRank())
	if err := options.Ranks.Settle(err); err != nil {
		return nil, err
	}
	return result, nil
}

func trainOnRank(ctx context.Context, cfg *config.Config, options Options) (*Result, error) {
	if cfg == nil {
		return nil, errors.New("a config is needed, got nil")
	}
	if err := options.check(cfg.Name); err != nil {
		return nil, cfg.Locate(err)
	}
	var j *job
	err := options.Ranks.LeaderFirst(func() (err error) { j, err = resolve(ctx, cfg, options); return err })
	if err != nil {
		return nil, err
	}
	dir, err := j.destination(options)
	if err != nil {
		return nil, cfg.Locate(err)
	}
	if options.Resume {
		if stored := wholefile.Open(dir, wholefile.Run).Pending(runfolder.ConfigFile); wholefile.Exists(stored.Path(runfolder.ConfigFile)) {
			options.SplitLike = stored.Dir
		}
	}
	if options.format, err = runfolder.FormatOf(options.SplitLike); err != nil {
		return nil, err
	}
	f, err := j.open(ctx, options)
	if err != nil {
		return nil, cfg.Locate(err)
	}
	defer f.data.Close()
	if err := f.joinFolder(); err != nil {
		return nil, err
	}
	defer f.folder.Close()
	resumed, err := f.begin()
	if err != nil {
		return nil, err
	}
	f.announce()
	var result *Result
	if err = f.run(ctx, resumed); err == nil {
		result, err = f.finish(ctx)
	} else if errors.Is(err, ErrDiverged) && wholefile.Exists(f.folder.Path(runfolder.CheckpointFile)) {
		err = fmt.Errorf("%w. The last good checkpoint is kept", err)
	}
	switch {
	case isInterruption(ctx, err):
		return nil, &Interrupted{f.Dir(), err}
	case err != nil:
		return nil, f.folder.AfterFailure(err, errors.Is(err, ErrDiverged))
	}
	return result, f.folder.Commit()
}

// open gives the model its first weights, and reads the images. The caller closes the data.
func (j *job) open(ctx context.Context, options Options) (*Fit, error) {
	err := j.ranks.LeaderFirst(func() error { return j.built.LoadWeights(ctx, func(message string) { options.notify("%s", message) }) })
	if err != nil {
		return nil, err
	}
	j.model.Initialize(j.cfg.Seed)
	memory.Release()
	f := &Fit{Model: j.model, job: j, options: options, checkpoints: &checkpointer{}, kept: map[string][][]float32{}}
	return f, f.openData(ctx)
}

func (f *Fit) openData(ctx context.Context) (err error) {
	if f.featureCache, err = featurecache.Locate(); err != nil {
		return err
	}
	var remember featurecache.Cache
	if f.stages[0].frozenEnd(f.Model) != nil { // any other run needs the pixels of every image
		remember = f.featureCache
	}
	f.data, err = dataset.Open(ctx, f.listing, f.built.Recipe, dataset.Options{Seed: f.cfg.Seed, Threads: f.options.Threads,
		Format1: f.options.format == 1, TrainedOn: f.built.TrainedOn, Share: shareOf(f.ranks), Remember: remember, Folds: f.probeFolds(),
		Progress: f.options.progressOf("Reading the images")})
	if err != nil {
		return err
	}
	f.Classes, f.Recipe = slices.Clone(f.data.Classes), f.data.Recipe
	f.cfg.Preprocess.ValueRange, f.cfg.Preprocess.Background = f.Recipe.ValueRange, f.Recipe.Background
	if len(f.data.Train.Items) == 0 {
		err = schema.Errorf("data.train", "no image is left to train on")
	} else if len(f.data.Validation.Items) == 0 && f.listing.HasValidation() {
		err = schema.Errorf("data.validation_split", "no image is left for validation; add images, or raise the share")
	} else {
		err = f.whiten(ctx)
	}
	if err != nil {
		return errors.Join(err, f.data.Close())
	}
	if f.options.Opened != nil {
		f.options.Opened(f.data)
	}
	if err := f.prepareFallback(); err != nil {
		return errors.Join(err, f.data.Close())
	}
	return nil
}

// begin restores the run if it is resumed, and writes the files that describe it.
func (f *Fit) begin() (resumed *checkpoint, err error) {
	if f.checkpoints.identity, err = f.identify(); err != nil {
		return nil, err
	}
	text, err := schema.MarshalYAML(f.cfg)
	if err != nil {
		return nil, err
	}
	if f.options.Resume {
		stored, _ := os.ReadFile(f.folder.Path(runfolder.ConfigFile)) // there may be none yet
		if resumed, err = runfolder.ReadCheckpoint[position](f.folder); err != nil {
			return nil, err
		}
		switch {
		case resumed != nil:
			if err := f.restoreRun(resumed); err != nil {
				return nil, err
			}
			f.options.notify("Resuming %s after epoch %d", f.Dir(), f.Epoch())
			if f.at.Stopped && f.at.Stage == len(f.stages)-1 {
				f.options.notify("A callback had stopped it there, so no epoch is added")
			}
		case wholefile.Exists(f.folder.Path(runfolder.H5File)):
			return nil, fmt.Errorf("cannot resume %s: its checkpoint is gone; model.from can start a new run from its model", f.Dir())
		case f.folder.IsStaged() && !bytes.HasSuffix(stored, text):
			return nil, f.changedReplacement()
		default:
			f.options.notify("%s has no checkpoint yet, so the run starts from the beginning", f.Dir())
		}
	}
	if err := f.checkSameRun(); err != nil || !f.Leads() {
		return resumed, err
	}
	return resumed, errors.Join(
		f.folder.Write(runfolder.ConfigFile, append(runfolder.Header(f.options.format), text...)),
		f.folder.Write(runfolder.SplitsFile, splitsCSV(f.data)),
		f.folder.Write(runfolder.HistoryFile, f.at.History.CSV()))
}

func splitsCSV(data *dataset.Dataset) []byte {
	rows := [][]string{{"filepath", "label", "split"}}
	for _, split := range []*dataset.Split{data.Train, data.Validation, data.Test} {
		for _, item := range split.Items {
			rows = append(rows, []string{sheet.Text(item.Path), sheet.Text(data.Labels().Name(item.Label, data.Classes)), split.Name})
		}
	}
	return sheet.Encode(rows)
}

// finish exports the model, and scores it through the code that loads an export.
func (f *Fit) finish(ctx context.Context) (*Result, error) {
	f.checkpoints.slots, f.kept, f.learner, f.training, f.validation = nil, nil, nil, nil, nil
	memory.Release()
	evaluation, err := f.exportAndScore(ctx)
	if err != nil {
		return nil, err
	}
	return f.conclude(ctx, evaluation)
}

// scoreHeldOut evaluates the run on the first that it has of its test images, its validation images, the
// folds of the linear probe that it ends with, and its training images.
func (f *Fit) scoreHeldOut(ctx context.Context, description *savedmodels.Description) (*Evaluation, error) {
	switch {
	case len(f.data.Test.Items) > 0:
		return f.score(ctx, description, f.data.Test)
	case f.Validates():
		e, err := f.score(ctx, description, f.data.Validation)
		if err == nil && f.endsWithProbe() && !f.cfg.Data.ReserveTest { // they steered neither the probe nor a search
			e.Scores.OptimisticReason = f.data.Validation.Optimistic
			e.Scores.Optimistic = e.Scores.OptimisticReason != ""
		}
		return e, err
	case f.endsWithProbe() && f.outOfFold != nil:
		return new(*f.outOfFold), f.checkStoredFeatures(ctx, description)
	}
	return f.score(ctx, description, f.data.Train)
}
