package training

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// The files of a run folder.
const (
	ConfigFile      = "config.yaml"
	SplitsFile      = "splits.csv"
	HistoryFile     = "history.csv"
	MetricsFile     = "metrics.json"
	PredictionsFile = "predictions.csv"
	ReportFile      = "report.html"
	H5File          = "model.h5"
	SavedModelDir   = "saved_model"

	figuresFolder     = "figures"
	tensorBoardFolder = "tensorboard"
	checkpointsFolder = "checkpoints"
	checkpointFile    = checkpointsFolder + "/last.ckpt"
	divergedFolder    = "diverged"
)

// runFormat is the format version of a new run folder. Format 1 drew its splits without regard to scenes.
const runFormat = 2

// runHeader starts config.yaml.
const runHeader = formatPrefix + "%d. Training this file again gives the same run.\n"

const formatPrefix = "# Staghorn run folder, format "

// formatOf returns the format of the run in dir, or without a dir that of a new run.
func formatOf(dir string) (format int, err error) {
	if dir == "" {
		return runFormat, nil
	}
	file, err := os.Open(filepath.Join(dir, ConfigFile))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := fmt.Fscanf(file, formatPrefix+"%d", &format); err != nil || format < 1 || format > runFormat {
		return 0, fmt.Errorf("%s must begin with %q and a version from 1 to %d", file.Name(), formatPrefix, runFormat)
	}
	return format, nil
}

// IsRun reports whether dir is a run folder, finished or not.
func IsRun(dir string) bool { return wholefile.IsRun(dir) }

// runFolder is a run folder that this process alone may write. Ranks after the first only read it.
type runFolder struct {
	// Folder receives the run's files. It is home or, while an earlier run stands there, its staging folder.
	*wholefile.Folder
	home    *wholefile.Folder
	release func() error // nil on ranks after the first
}

func (r *runFolder) path(name string) string { return r.Path(name) }

func (r *runFolder) isStaged() bool { return r.Dir != r.home.Dir }

func (r *runFolder) close() error {
	if r.release == nil {
		return nil
	}
	return r.release()
}

// commit has a whole run take the place of the earlier one.
func (r *runFolder) commit() error {
	if r.release == nil || !r.isStaged() {
		return nil
	}
	if err := r.home.Commit(); err != nil {
		return fmt.Errorf("the new run is whole, and resuming %s puts it in place: %w", r.home.Dir, err)
	}
	return nil
}

// afterFailure says what a run that failed has left. A replacement that diverged is set aside, since
// resuming it would only fail again.
func (r *runFolder) afterFailure(err error) error {
	if r.release == nil || !r.isStaged() {
		return err
	}
	if errors.Is(err, ErrDiverged) {
		if path, failure := r.home.Abandon(divergedFolder); failure == nil {
			err = fmt.Errorf("%w. This run's files are in %s", err, path)
		}
	}
	return fmt.Errorf("%w. The earlier run in %s is unchanged", err, r.home.Dir)
}

// numberedRun returns runs/<name> for 1, and runs/<name>-2 and so on after it.
func numberedRun(name string, number int) string {
	if number > 1 {
		name = fmt.Sprintf("%s-%d", name, number)
	}
	return filepath.Join("runs", name)
}

// check refuses options that name no folder.
func (o Options) check(name string) error {
	if o.Force && o.Resume {
		return errors.New("a run is either resumed or replaced, not both")
	}
	if o.Dir == "" && (!filepath.IsLocal(name) || filepath.Base(name) != name || name == ".") {
		return schema.Errorf("name", "must be usable as a folder's name, got %q", name)
	}
	return nil
}

// destination returns the run's folder, after refusing one that it may not write. It is empty for a
// new run without a Dir, which takes the first free number under runs/. A resumed one takes the last taken.
func (j *job) destination(options Options) (dir string, err error) {
	if dir = options.Dir; dir == "" {
		if !options.Force && !options.Resume {
			return "", nil
		}
		number := 1
		for options.Resume && IsRun(numberedRun(j.cfg.Name, number+1)) {
			number++
		}
		dir = numberedRun(j.cfg.Name, number)
	}
	if err := j.checkFiles(dir); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(dir)
	begun := len(entries) == 1 && entries[0].Name() == checkpointsFolder // and killed at once
	switch {
	case wholefile.IsVacant(dir), options.Force, options.Resume && (begun || IsRun(dir)):
		return dir, nil
	case options.Resume:
		return "", fmt.Errorf("cannot resume %s: it is not a run folder", dir)
	}
	return "", fmt.Errorf("%s: %w", dir, wholefile.ErrReplaceable)
}

// checkFiles refuses a folder in which the run would have to replace a file of the user's, or its own data.
func (j *job) checkFiles(dir string) error {
	data := j.cfg.Data
	inputs := []string{data.Train, data.Validation, data.Test}
	for _, list := range data.Exclude {
		inputs = append(inputs, string(list))
	}
	names := wholefile.Run.Names()
	for _, callback := range j.cfg.Fit.Callbacks {
		for argument, value := range callback.Args {
			names = append(names, wholefile.CallbackGlobs(argument, fmt.Sprint(value))...)
		}
	}
	if data.Fold == 0 {
		own := slices.Clone(names)
		for fold := 1; fold <= data.Folds && wholefile.Exists(filepath.Join(dir, foldsFolder)); fold++ {
			for _, name := range own {
				names = append(names, fmt.Sprintf("%s/%d/%s", foldsFolder, fold, name))
			}
		}
	}
	folder := wholefile.Open(dir, wholefile.Run)
	if err := folder.Check(true, inputs, folder.Glob(names...)...); err != nil {
		return err
	}
	// A run folder is passed over when images are listed.
	absolute, err := filepath.Abs(dir)
	if err == nil && !IsRun(dir) && j.listing.Holds(filepath.Dir(absolute)) && slices.ContainsFunc(j.listing.Sample(j.listing.Len()), func(image string) bool {
		name, err := filepath.Rel(absolute, image)
		return err == nil && filepath.IsLocal(name)
	}) {
		return fmt.Errorf("%s holds images of the data set, so it cannot be the run folder", dir)
	}
	return err
}

// claimFolder makes or reopens the run's folder, and locks it.
func (j *job) claimFolder(options Options) (*runFolder, error) {
	dir, err := j.destination(options)
	if err == nil && dir == "" {
		dir, err = newNumberedRun(j.cfg.Name, options)
	}
	if err != nil {
		return nil, err
	}
	home := wholefile.Open(dir, wholefile.Run)
	r, replaces := &runFolder{Folder: home, home: home}, options.Force && IsRun(dir)
	if r.release, err = home.Claim(); err != nil {
		return nil, err
	}
	if options.Resume {
		r.Folder = home.Pending(ConfigFile)
	} else if replaces {
		if r.Folder, err = home.Stage(); err != nil {
			return nil, errors.Join(err, r.close())
		}
	}
	if r.isStaged() {
		options.notify("The earlier run in %s stays until this one is whole", dir)
	}
	return r, nil
}

func newNumberedRun(name string, options Options) (string, error) {
	if err := os.MkdirAll("runs", 0o777); err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		dir := numberedRun(name, number)
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			if number > 1 {
				options.notify("%s is taken, so this run goes to %s", numberedRun(name, 1), dir)
			}
			return dir, err
		}
	}
}
