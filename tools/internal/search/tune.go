// Package search trains a config under several settings, and compares finished runs.
package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/training"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// Version is the format version of a [Result] and a [Comparison] as JSON.
const Version = 1

// The files of a search's folder, beside a run folder for each trial.
const (
	resultFile = "tune.json"
	BestFile   = "best.yaml"
)

// ErrBegun is wrapped by the error for a folder that holds a search, which may be resumed or replaced.
var ErrBegun = fmt.Errorf("%w", wholefile.ErrReplaceable)

// Options say where and how a search runs.
type Options struct {
	// Options apply to each trial, except that Dir is the search's folder, by default
	// runs/<name>-tune, and Force and Resume replace or continue the whole search.
	training.Options
}

// Result is a search, and what tune.json holds.
type Result struct {
	Version   int     `json:"version"`
	Dir       string  `json:"dir"`
	Objective string  `json:"objective"`
	Trials    []Trial `json:"trials"`
	Best      int     `json:"best"` // the trial's number; 0 while none has a score
}

// Trial is one set of settings. It has neither Score nor Error until it has run.
type Trial struct {
	Number   int       `json:"number"` // from 1
	Settings []Setting `json:"settings"`
	Score    *float64  `json:"score"` // the objective, on the validation images or over the folds
	Epochs   int       `json:"epochs"`
	Error    string    `json:"error,omitempty"`
}

// precisionObjective is the default where an image can have several labels.
const precisionObjective = "val_mean_average_precision"

var objectives = map[string]func(*metrics.Scores) float64{
	"val_accuracy":          func(s *metrics.Scores) float64 { return s.Accuracy },
	"val_loss":              func(s *metrics.Scores) float64 { return s.Loss },
	"val_balanced_accuracy": func(s *metrics.Scores) float64 { return s.BalancedAccuracy },
	"val_f1":                func(s *metrics.Scores) float64 { return s.MacroAverage.F1 },
	precisionObjective:      func(s *metrics.Scores) float64 { return *cmp.Or(s.MacroAverage.AveragePrecision, new(0.0)) },
}

// tuner is a search in progress.
type tuner struct {
	Result
	cfg, best  *config.Config
	home       *wholefile.Folder
	folder     *wholefile.Folder // home or, while an earlier search stands there, its staging folder
	options    Options
	bestScores *metrics.Scores
}

// Tune trains a config that was loaded or parsed once for each trial of its tune section, and writes the config of
// the best. No trial trains on or scores the test images. One that diverges, or whose settings do not
// fit together, is recorded and passed over. If the context ends, the error is a [training.Interrupted].
func Tune(ctx context.Context, cfg *config.Config, options Options) (*Result, error) {
	t, err := newTuner(cfg, options)
	if err != nil {
		return nil, err
	}
	release, err := t.claimFolder()
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // a lock that stays names a process that has ended
	if err := t.begin(); err != nil {
		return nil, err
	}
	var firstFailure error
	for i := range t.Trials {
		trial := &t.Trials[i]
		t.notify("Trial %d of %d: %s", trial.Number, len(t.Trials), Describe(trial.Settings))
		err := t.run(ctx, trial)
		_, isMistake := errors.AsType[*config.Error](err)
		switch {
		case err == nil:
			t.notify("Trial %d: %s %.4f", trial.Number, t.Objective, *trial.Score)
		case ctx.Err() != nil:
			return nil, &training.Interrupted{Dir: t.Dir, Cause: ctx.Err()}
		case isMistake || errors.Is(err, training.ErrDiverged):
			trial.Error, firstFailure = err.Error(), cmp.Or(firstFailure, err)
			t.notify("Trial %d failed: %v", trial.Number, err)
		default:
			return nil, fmt.Errorf("trial %d: %w", trial.Number, err)
		}
		if err := t.save(); err != nil {
			return nil, err
		}
	}
	if t.Best == 0 {
		err := fmt.Errorf("every trial failed; the first: %w", firstFailure)
		if t.folder == t.home {
			return nil, err
		}
		path, failure := t.home.Abandon("failed")
		return nil, cmp.Or(failure, fmt.Errorf("%w. The trials are in %s, and the earlier search in %s is unchanged", err, path, t.Dir))
	}
	if err := t.writeBest(); err != nil || t.folder == t.home {
		return &t.Result, err
	}
	return &t.Result, t.home.Commit()
}

func (t *tuner) notify(format string, args ...any) {
	if t.options.Notify != nil {
		t.options.Notify(fmt.Sprintf(format, args...))
	}
}

// newTuner plans the trials, and reads the config of each, so that a misspelt key costs no training.
func newTuner(cfg *config.Config, options Options) (*tuner, error) {
	if options.Ranks != nil {
		return nil, fmt.Errorf("a search runs as one process, got %d ranks", options.Ranks.Size())
	}
	if cfg.Tune == nil {
		return nil, cfg.Locate(schema.Errorf("tune", "is missing; add it, as in `tune: {search: {fit.batch_size: [16, 32]}}`"))
	}
	planned, err := plan(cfg.Tune, cfg.Seed)
	if err != nil {
		return nil, cfg.Locate(err)
	}
	t := &tuner{cfg: cfg, options: options, Version: Version,
		Dir: cmp.Or(options.Dir, filepath.Join("runs", filepath.Base(cfg.Name)+"-tune")), Objective: cmp.Or(cfg.Tune.Objective, "val_accuracy")}
	splitDraws := map[string]bool{}
	for i, settings := range planned {
		t.Trials = append(t.Trials, Trial{Number: i + 1, Settings: settings})
		cfg, err := t.configOf(settings)
		if err != nil {
			return nil, err
		}
		splitDraws[splitsOf(cfg)] = true
	}
	if len(splitDraws) > 1 {
		t.notify("Warning: the trials differ in seed or data, so they may be scored on different images")
	}
	return t, nil
}

func (t *tuner) configOf(settings []Setting) (*config.Config, error) {
	var overrides []string
	for _, setting := range settings {
		overrides = append(overrides, setting.Key+"="+setting.Value)
	}
	cfg, err := t.cfg.Trial(overrides)
	if err != nil {
		return nil, err
	}
	cfg.Tune, cfg.Data.ReserveTest = nil, true
	return cfg, nil
}

// splitsOf returns what decides a config's splits.
func splitsOf(cfg *config.Config) string {
	text, _ := schema.MarshalJSON(cfg.Data) // it was read from text
	return fmt.Sprint(cfg.Seed, string(text))
}

func trialName(number int) string { return fmt.Sprint("trial-", number) }

func (t *tuner) trialDir(number int) string { return t.folder.Path(trialName(number)) }

// claimFolder refuses a folder that the search may not write, and locks any other.
func (t *tuner) claimFolder() (release func() error, err error) {
	if t.options.Force && t.options.Resume {
		return nil, errors.New("a search is either resumed or replaced, not both")
	}
	t.home = wholefile.Open(t.Dir, wholefile.Search)
	if err := t.home.Check(true, nil, resultFile, BestFile); err != nil {
		return nil, err
	}
	for _, trial := range t.Trials {
		run := wholefile.Open(t.home.Path(trialName(trial.Number)), wholefile.Run)
		if err := run.Check(true, nil, run.Glob(wholefile.Run.Names()...)...); err != nil {
			return nil, err
		}
	}
	begun := wholefile.IsSearch(t.home.Pending(resultFile).Dir)
	if !begun {
		if err := dataset.CheckNoImages(t.Dir); err != nil {
			return nil, err
		}
	}
	switch {
	case wholefile.IsVacant(t.Dir), t.options.Force, t.options.Resume && begun:
	case t.options.Resume:
		return nil, fmt.Errorf("cannot resume %s: it holds no search", t.Dir)
	case begun:
		return nil, fmt.Errorf("%s: %w", t.Dir, ErrBegun)
	default:
		return nil, fmt.Errorf("%s: %w", t.Dir, wholefile.ErrReplaceable)
	}
	if release, err = t.home.Claim(); t.home.Notice != "" {
		t.notify("%s", t.home.Notice)
	}
	return release, err
}

// begin checks that a resumed search is the same, and records the plan.
func (t *tuner) begin() (err error) {
	if t.folder = t.home; t.options.Resume {
		t.folder = t.home.Pending(resultFile)
	}
	if wholefile.IsVacant(t.folder.Dir) {
		return t.save()
	}
	if t.options.Force {
		if t.folder, err = t.home.Stage(); err != nil {
			return err
		}
		return t.save()
	}
	var earlier Result
	if err := readJSON(t.folder.Path(resultFile), &earlier, &earlier.Version, Version); err != nil {
		return fmt.Errorf("cannot resume %s: %w", t.Dir, err)
	}
	for i, trial := range earlier.Trials {
		if wholefile.IsRun(t.trialDir(i+1)) && (i >= len(t.Trials) || !slices.Equal(trial.Settings, t.Trials[i].Settings)) {
			return fmt.Errorf("cannot resume %s, because trial %d is no longer %s; undo the change to tune or seed, or start a new search",
				t.Dir, i+1, Describe(trial.Settings))
		}
	}
	return t.save()
}

// run trains a trial. A finished one is resumed too, which trains nothing and shows that its config
// and images are still the same.
func (t *tuner) run(ctx context.Context, trial *Trial) error {
	cfg, err := t.configOf(trial.Settings)
	if err != nil {
		return err
	}
	options := t.options.Options
	options.Dir = t.trialDir(trial.Number)
	options.Force, options.Resume = false, wholefile.Exists(options.Dir)
	for number := 1; number < trial.Number && options.SplitLike == ""; number++ {
		if wholefile.Exists(filepath.Join(t.trialDir(number), runfolder.ConfigFile)) {
			options.SplitLike = t.trialDir(number)
		}
	}
	if cfg.Data.Folds == 0 {
		options.Callbacks = append([]training.Callback{{TrainBegin: needValidation}}, options.Callbacks...)
	}
	if t.Best > 0 {
		options.Opened = nil
	}
	result, err := training.Train(ctx, cfg, options)
	if err != nil {
		return err
	}
	scores := result.Scores
	if cfg.Data.Folds > 0 && result.Folds != nil {
		scores = result.Folds.Pooled
	} else if scores.Split == "train" { // a linear probe without folds, which calls no callback
		return errNoValidation
	}
	if t.cfg.Tune.Objective == "" && scores.MultiLabel != nil {
		t.Objective = precisionObjective
	}
	trial.Score, trial.Epochs = new(objectives[t.Objective](scores)), len(result.History)
	if t.Best == 0 || t.beatsBest(scores) {
		t.Best, t.bestScores, t.best = trial.Number, scores, result.Config
	}
	return nil
}

var errNoValidation = errors.New("a search chooses on validation images, and there are none; set data.validation_split, data.validation or data.folds")

// needValidation ends a search that would have to choose on the training images.
func needValidation(f *training.Fit) error {
	if !f.Validates() {
		return errNoValidation
	}
	return nil
}

// beatsBest settles a tie, which is common with few images, by the loss.
func (t *tuner) beatsBest(scores *metrics.Scores) bool {
	if objective := objectives[t.Objective]; t.Objective != "val_loss" && objective(scores) != objective(t.bestScores) {
		return objective(scores) > objective(t.bestScores)
	}
	return scores.Loss < t.bestScores.Loss
}

func (t *tuner) save() error {
	text, err := json.MarshalIndent(t.Result, "", "  ")
	if err != nil {
		return err
	}
	return t.folder.Write(resultFile, append(text, '\n'))
}

// writeBest writes the best trial's resolved config, with its test images back in use.
func (t *tuner) writeBest() error {
	t.best.Data.ReserveTest = false
	text, err := schema.MarshalYAML(t.best)
	if err != nil {
		return err
	}
	header := fmt.Sprintf("# Trial %d, the best of %d by %s. Training this file scores it on the test images.\n", t.Best, len(t.Trials), t.Objective)
	return t.folder.Write(BestFile, append([]byte(header), text...))
}

// readJSON fills into from a file, and checks the version that this puts in *version.
func readJSON(path string, into any, version *int, latest int) error {
	text, err := bounded.ReadFile(path, dataset.MaxFileBytes)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if *version < 1 || *version > latest {
		return fmt.Errorf("%s: the format version must be from 1 to %d, got %d", path, latest, *version)
	}
	return nil
}
