package training

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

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
		if dir = runfolder.Numbered(j.cfg.Name, 1); options.Resume {
			dir = runfolder.LastNumbered(j.cfg.Name)
		}
	}
	if options.Resume && wholefile.IsRun(dir) && wholefile.Exists(filepath.Join(dir, runfolder.ConfigFile)) {
		if _, err := runfolder.FormatOf(dir); err != nil {
			return "", fmt.Errorf("cannot resume %s: %w", dir, err)
		}
	}
	if err := j.checkFiles(dir); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(dir)
	begun := len(entries) == 1 && entries[0].Name() == runfolder.CheckpointsFolder // and killed at once
	switch {
	case wholefile.IsVacant(dir), options.Force, options.Resume && (begun || wholefile.IsRun(dir)):
		return dir, nil
	case options.Resume:
		return "", fmt.Errorf("cannot resume %s: it is not a run folder", dir)
	}
	return "", fmt.Errorf("%s: %w", dir, wholefile.ErrReplaceable)
}

// followsFirstRelease reports whether the run is resumed from, or split like, one of format 1.
func (o Options) followsFirstRelease(name string) bool {
	dir := o.SplitLike
	if o.Resume {
		stored := wholefile.Open(cmp.Or(o.Dir, runfolder.LastNumbered(name)), wholefile.Run).Pending(runfolder.ConfigFile)
		if wholefile.Exists(stored.Path(runfolder.ConfigFile)) {
			dir = stored.Dir
		}
	}
	format, _ := runfolder.FormatOf(dir) // a damaged one is reported with the destination
	return format == 1
}

// checkFiles refuses a folder in which the run would have to replace a file of the user's or its own data,
// and one with images that is not a run folder yet.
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
		for fold := 1; fold <= data.Folds && wholefile.Exists(filepath.Join(dir, runfolder.FoldsFolder)); fold++ {
			for _, name := range own {
				names = append(names, fmt.Sprintf("%s/%d/%s", runfolder.FoldsFolder, fold, name))
			}
		}
	}
	folder := wholefile.Open(dir, wholefile.Run)
	if err := folder.Check(true, inputs, folder.Glob(names...)...); err != nil || wholefile.IsRun(dir) {
		return err
	}
	return dataset.CheckNoImages(dir)
}

// claimFolder makes or reopens the run's folder, and locks it.
func (j *job) claimFolder(options Options) (*runfolder.Folder, error) {
	dir, err := j.destination(options)
	if err == nil && dir == "" {
		if dir, err = runfolder.NewNumbered(j.cfg.Name); err == nil && dir != runfolder.Numbered(j.cfg.Name, 1) {
			options.notify("%s is taken, so this run goes to %s", runfolder.Numbered(j.cfg.Name, 1), dir)
		}
	}
	if err != nil {
		return nil, err
	}
	r, err := runfolder.Claim(dir, options.Force, options.Resume)
	if err != nil {
		return nil, err
	}
	for _, notice := range r.Notices() {
		options.notify("%s", notice)
	}
	return r, nil
}
