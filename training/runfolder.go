package training

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"golang.org/x/sys/unix"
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
	lockFile          = checkpointsFolder + "/lock"
)

var runFiles = []string{ConfigFile, SplitsFile, HistoryFile, MetricsFile, PredictionsFile, ReportFile, H5File, SavedModelDir,
	figuresFolder, tensorBoardFolder, checkpointsFolder, FoldsFolder}

// IsRun reports whether dir is a run folder, finished or not.
func IsRun(dir string) bool { return wholefile.Absent(filepath.Join(dir, lockFile)) != nil }

// runFolder is a run folder that this process alone may write. Ranks after the first have its name, and no lock.
type runFolder struct {
	dir  string
	lock *os.File
}

func (r *runFolder) path(name string) string { return filepath.Join(r.dir, name) }

func (r *runFolder) close() error {
	if r.lock == nil {
		return nil
	}
	return r.lock.Close()
}

// numberedRun returns runs/<name> for 1, and runs/<name>-2 and so on after it.
func numberedRun(name string, number int) string {
	if number > 1 {
		name = fmt.Sprintf("%s-%d", name, number)
	}
	return filepath.Join("runs", name)
}

// checkDestination refuses, before any work is done, a folder that the run may not write.
func checkDestination(name string, options Options) error {
	if options.Force && options.Resume {
		return errors.New("a run is either resumed or replaced, not both")
	}
	if options.Dir == "" {
		if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
			return config.Errorf("name", "must be usable as a folder's name, got %q", name)
		}
		return nil
	}
	entries, err := os.ReadDir(options.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) || (err == nil && len(entries) == 0):
		return nil
	case err != nil:
		return err
	case (options.Force || options.Resume) && IsRun(options.Dir):
		return nil
	case options.Resume && len(entries) == 1 && entries[0].Name() == checkpointsFolder: // killed as it began
		return nil
	case options.Force:
		for _, entry := range entries {
			if slices.Contains(runFiles, entry.Name()) {
				return fmt.Errorf("%s is not a run folder, so its %s is not replaced; choose another folder", options.Dir, entry.Name())
			}
		}
		return nil
	case options.Resume:
		return fmt.Errorf("cannot resume %s: it is not a run folder", options.Dir)
	}
	return fmt.Errorf("%s: %w", options.Dir, fs.ErrExist)
}

// claimFolder makes or reopens the run's folder, and locks it. Without a Dir, a new run takes the
// first free number under runs/, and a resumed one the last taken.
func claimFolder(name string, options Options) (*runFolder, error) {
	dir := options.Dir
	if dir == "" {
		var err error
		if dir, err = defaultFolder(name, options); err != nil {
			return nil, err
		}
	} else if err := checkDestination(name, options); err != nil {
		return nil, err
	}
	r := &runFolder{dir: dir}
	if err := os.MkdirAll(r.path(checkpointsFolder), 0o777); err != nil {
		return nil, err
	}
	var err error
	if r.lock, err = os.OpenFile(r.path(lockFile), os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return nil, err
	}
	if err = unix.Flock(int(r.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("another process is writing the run %s", dir)
	}
	if err == nil {
		err = r.sweep(options.Force)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

func defaultFolder(name string, options Options) (string, error) {
	number := 1
	if options.Force || options.Resume {
		for options.Resume && IsRun(numberedRun(name, number+1)) {
			number++
		}
		options.Dir = numberedRun(name, number)
		return options.Dir, checkDestination(name, options)
	}
	if err := os.MkdirAll("runs", 0o777); err != nil {
		return "", err
	}
	for ; ; number++ {
		dir := numberedRun(name, number)
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			if number > 1 {
				options.notify("%s is taken, so this run goes to %s", numberedRun(name, 1), dir)
			}
			return dir, err
		}
	}
}

// sweep removes the drafts that a killed process left and, if told to, the earlier run's files.
func (r *runFolder) sweep(earlierRun bool) error {
	stale, _ := fs.Glob(os.DirFS(r.dir), ".partial-*")
	drafts, _ := fs.Glob(os.DirFS(r.dir), "*/.partial-*")
	stale = append(stale, drafts...)
	if earlierRun {
		for _, name := range runFiles {
			if name == checkpointsFolder {
				name = checkpointFile
			}
			stale = append(stale, name)
		}
	}
	for _, name := range stale {
		if err := os.RemoveAll(r.path(name)); err != nil {
			return err
		}
	}
	return nil
}
