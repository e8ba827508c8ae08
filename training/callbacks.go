package training

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// callbackSettings are the arguments of one of Keras' callbacks.
type callbackSettings interface {
	// callback checks the settings against the job, and returns hooks with a fresh state.
	callback(j *job) (Callback, error)
}

var callbackTypes = schema.Registry[callbackSettings]{Kind: "callback", Types: map[string]func() callbackSettings{
	"EarlyStopping": func() callbackSettings { return &earlyStopping{watch: defaultWatch()} },
	"ReduceLROnPlateau": func() callbackSettings {
		return &reduceOnPlateau{watch: defaultWatch(), Factor: 0.1, Patience: 10, MinDelta: 1e-4}
	},
	"LearningRateScheduler": func() callbackSettings { return &rateByEpoch{} },
	"ModelCheckpoint": func() callbackSettings {
		return &modelCheckpoint{watch: defaultWatch(), Filepath: "checkpoints/model.h5", SaveFreq: "epoch"}
	},
	"CSVLogger":      func() callbackSettings { return &csvLogger{Separator: ","} },
	"TensorBoard":    func() callbackSettings { return &tensorBoard{LogDir: "tensorboard", UpdateFreq: "epoch"} },
	"TerminateOnNaN": func() callbackSettings { return &terminateOnNaN{} },
}}

func (j *job) newCallbacks() ([]Callback, error) {
	var callbacks []Callback
	for _, spec := range j.cfg.Fit.Callbacks {
		settings, _, err := callbackTypes.Build(spec)
		if err != nil {
			return nil, err
		}
		callback, err := settings.callback(j)
		if err != nil {
			return nil, spec.Errorf("%w", err)
		}
		callbacks = append(callbacks, callback)
	}
	return callbacks, nil
}

// resolveCallbacks checks the callbacks, and writes their defaults into the config.
func (j *job) resolveCallbacks() error {
	if _, err := j.newCallbacks(); err != nil {
		return err
	}
	resolved := make([]config.Spec, len(j.cfg.Fit.Callbacks))
	for i, spec := range j.cfg.Fit.Callbacks {
		settings, class, err := callbackTypes.Build(spec)
		if err == nil {
			resolved[i], err = schema.SpecOf(class, settings)
		}
		if err != nil {
			return err
		}
	}
	j.cfg.Fit.Callbacks = resolved
	return nil
}

// watch holds the arguments of the callbacks that follow one figure.
type watch struct {
	Monitor string `yaml:"monitor"`
	Mode    string `yaml:"mode" choices:"auto min max"`
	Verbose int    `yaml:"verbose,omitempty" min:"0" max:"2"` // accepted; what a callback does is always reported
}

func defaultWatch() watch { return watch{Monitor: "val_loss", Mode: "auto"} }

func (w *watch) check(j *job) (err error) {
	if strings.HasSuffix("_"+strings.ToLower(w.Monitor), "_acc") {
		w.Monitor += "uracy"
	}
	if w.Monitor, err = schema.Choose("monitor", w.Monitor, logNames(j.metrics, true)); err != nil {
		return err
	}
	if strings.HasPrefix(w.Monitor, "val_") && !j.listing.HasValidation() && !j.judgesStage() {
		return fmt.Errorf("monitors %s, but there are no validation images; set data.validation_split or data.validation", w.Monitor)
	}
	return nil
}

// improves reports whether value beats best by more than margin. Anything beats no best.
func (w *watch) improves(value float64, best *float64, margin float64) bool {
	switch {
	case best == nil:
		return true
	case w.Mode == "min" || (w.Mode == "auto" && strings.TrimPrefix(w.Monitor, "val_") == "loss"):
		return value+margin < *best
	default:
		return value-margin > *best
	}
}

// record is what a watching callback remembers. Best is a list, of at most one, because gob drops a
// pointer to zero.
type record struct {
	Best                      []float64
	BestEpoch, Wait, Cooldown int
}

func (r *record) best() *float64 {
	if len(r.Best) == 0 {
		return nil
	}
	return &r.Best[0]
}

type earlyStopping struct {
	watch              `yaml:",inline"`
	MinDelta           float64  `yaml:"min_delta" min:"0"`
	Patience           int      `yaml:"patience" min:"0"`
	Baseline           *float64 `yaml:"baseline,omitempty"`
	RestoreBestWeights bool     `yaml:"restore_best_weights"`
	StartFromEpoch     int      `yaml:"start_from_epoch" min:"0"`
}

func (s *earlyStopping) callback(j *job) (Callback, error) {
	var seen record
	err := s.check(j)
	kept := "best " + s.Monitor
	epochEnd := func(f *Fit) error {
		epoch, value := f.Epoch()-1-f.at.StageStart, f.Logs()[s.Monitor]
		if epoch < s.StartFromEpoch {
			return nil
		}
		seen.Wait++
		if !s.improves(value, seen.best(), s.MinDelta) {
			if seen.Wait >= s.Patience && epoch > 0 {
				f.options.notify("Stopping early: %s has not improved since epoch %d", s.Monitor, seen.BestEpoch)
				f.Stop()
			}
			return nil
		}
		seen.Best, seen.BestEpoch = []float64{value}, f.Epoch()
		if s.improves(value, s.Baseline, s.MinDelta) {
			seen.Wait = 0
		}
		if s.RestoreBestWeights {
			return f.KeepWeights(kept)
		}
		return nil
	}
	trainEnd := func(f *Fit) error {
		if !s.RestoreBestWeights || seen.Best == nil {
			return nil
		}
		f.options.notify("Keeping the weights of epoch %d, which had the best %s", seen.BestEpoch, s.Monitor)
		return f.RestoreWeights(kept)
	}
	return Callback{EpochEnd: epochEnd, TrainEnd: trainEnd, State: &seen}, err
}

type reduceOnPlateau struct {
	watch    `yaml:",inline"`
	Factor   float64 `yaml:"factor" min:"0" below:"1"`
	Patience int     `yaml:"patience" min:"0"`
	MinDelta float64 `yaml:"min_delta" min:"0"`
	Cooldown int     `yaml:"cooldown" min:"0"`
	MinRate  float64 `yaml:"min_lr" min:"0"`
}

func (s *reduceOnPlateau) callback(j *job) (Callback, error) {
	var seen record
	epochEnd := func(f *Fit) error {
		if seen.Cooldown > 0 {
			seen.Cooldown, seen.Wait = seen.Cooldown-1, 0
		}
		if value := f.Logs()[s.Monitor]; s.improves(value, seen.best(), s.MinDelta) {
			seen.Best, seen.Wait = []float64{value}, 0
		} else if seen.Cooldown == 0 {
			if seen.Wait++; seen.Wait >= s.Patience && float32(f.undecayedRate()) > float32(s.MinRate) {
				f.SetLearningRate(max(f.undecayedRate()*s.Factor, s.MinRate))
				f.options.notify("Lowering the learning rate to %.3g", f.undecayedRate())
				seen.Cooldown, seen.Wait = s.Cooldown, 0
			}
		}
		return nil
	}
	return Callback{EpochEnd: epochEnd, State: &seen}, errors.Join(s.check(j), j.refuseSchedule())
}

func (j *job) refuseSchedule() error {
	for _, stage := range j.stages {
		if schedule := stage.optimizer.Shared().Schedule(); schedule != "" {
			return fmt.Errorf("sets the learning rate, which already follows %s; keep one of the two", schedule)
		}
	}
	return nil
}

// rateByEpoch is LearningRateScheduler with a table or a factor in place of a Python function.
// Epochs are counted within the stage.
type rateByEpoch struct {
	Schedule map[string]float64 `yaml:"schedule,omitempty" min:"0"` // the rate after so many epochs
	Factor   float64            `yaml:"factor,omitempty" above:"0"`
	Every    int                `yaml:"every,omitempty" min:"1"`
	After    int                `yaml:"start_from_epoch,omitempty" min:"0"`
	Verbose  int                `yaml:"verbose,omitempty" min:"0" max:"2"`
}

func (s *rateByEpoch) callback(j *job) (Callback, error) {
	if (len(s.Schedule) > 0) == (s.Factor > 0) {
		return Callback{}, errors.New("takes either schedule: {10: 1e-4, 20: 1e-5}, or factor with every and start_from_epoch")
	}
	for key := range s.Schedule {
		if epochs, err := strconv.Atoi(key); err != nil || epochs < 1 || strconv.Itoa(epochs) != key {
			return Callback{}, fmt.Errorf("each key of schedule is a number of finished epochs, from 1, got %q; the first rate is the optimizer's", key)
		}
	}
	return Callback{EpochEnd: func(f *Fit) error {
		finished := f.Epoch() - f.at.StageStart
		if rate, listed := s.Schedule[strconv.Itoa(finished)]; listed {
			f.SetLearningRate(rate)
		} else if s.Factor > 0 && finished >= s.After && (finished-s.After)%max(s.Every, 1) == 0 {
			f.SetLearningRate(f.undecayedRate() * s.Factor)
		}
		return nil
	}}, j.refuseSchedule()
}

// terminateOnNaN adds nothing: every run stops when its loss is not a number.
type terminateOnNaN struct{}

func (*terminateOnNaN) callback(*job) (Callback, error) { return Callback{}, nil }
