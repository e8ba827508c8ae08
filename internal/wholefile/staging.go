package wholefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

const (
	// stagingFolder holds the run or search that is to replace the one around it.
	stagingFolder = ".replacement"
	// wholeMark, in the staging folder, says that its files have begun to take their places.
	wholeMark  = ".whole"
	searchLock = ".staghorn-lock"
	// earlierFolder keeps the files that a run or search had before it had a record.
	earlierFolder = "earlier"
)

// Reserved reports whether a file or folder of this name is the package's own.
func Reserved(name string) bool { return isBookkeeping(name) || name == wholeMark }

// Claim makes this process the only writer of a run or a search until release is called, and finishes
// or clears what a killed one left.
func (f *Folder) Claim() (release func() error, err error) {
	lock := runLock
	if f.owner == Search {
		lock = searchLock
	}
	if release, err = Lock(f.Path(lock)); errors.Is(err, ErrLocked) {
		return nil, fmt.Errorf("%w the %s %s", ErrLocked, f.owner, f.Dir)
	} else if err != nil {
		return nil, err
	}
	clearDrafts(f.Dir)
	for _, name := range f.Glob("*/.partial-*") {
		clearDrafts(filepath.Dir(f.Path(name)))
	}
	if err = f.keepUnrecorded(); err == nil && Exists(f.staging().Path(wholeMark)) {
		err = f.Commit()
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return release, nil
}

// keepUnrecorded keeps the files of an output that has no record under a second name, since an edit that
// left their form intact cannot be seen. It then starts the records, so that this happens once.
func (f *Folder) keepUnrecorded() error {
	if Exists(f.Path(recordFile)) {
		return nil
	}
	kept := f.freePath(earlierFolder)
	anyOf := map[string]string{} // a file of each folder
	for _, path := range f.Files() {
		name, _ := filepath.Rel(f.Dir, path)
		if strings.HasSuffix(name, runLock) || strings.HasSuffix(name, runCheckpoint) {
			continue
		}
		if err := clone(path, filepath.Join(kept, name)); err != nil {
			return err
		}
		anyOf[filepath.Dir(name)] = name
		f.Notice = fmt.Sprintf("%s has no list of the files that Staghorn wrote, so they are kept in %s; delete that if you changed none", f.Dir, kept)
	}
	for _, name := range anyOf {
		if err := Open(f.Dir, f.ownerOf(name)).note(name, f.Path(name)); err != nil {
			return err
		}
	}
	clear(f.records)
	return nil
}

// freePath returns the path of the first free name of the form name, name-2.
func (f *Folder) freePath(name string) string {
	path := f.Path(name)
	for number := 2; Exists(path); number++ {
		path = fmt.Sprint(f.Path(name), "-", number)
	}
	return path
}

func (f *Folder) staging() *Folder { return Open(f.Path(stagingFolder), f.owner) }

// Pending returns the staging folder if a replacement has come so far as to write the named file, or else f.
func (f *Folder) Pending(name string) *Folder {
	if staging := f.staging(); Exists(staging.Path(name)) {
		return staging
	}
	return f
}

// Unfinished returns the end of a message: where a replacement lies and how to give it up, or "" if there is none.
func (f *Folder) Unfinished() string {
	if !Exists(f.staging().Dir) {
		return ""
	}
	return fmt.Sprintf(". The earlier %s still stands in %s. The unfinished one is in %s, and replaces it once it is whole; "+
		"delete that folder to give it up", f.owner, f.Dir, f.staging().Dir)
}

// Stage returns the folder in which a replacement is made, cleared of one that was never finished.
func (f *Folder) Stage() (*Folder, error) {
	if err := f.staging().prune(""); err != nil {
		return nil, err
	}
	if f.owner == Run { // the lock marks it as a run folder
		return f.staging(), Create(f.staging().Path(runLock), true, Bytes(nil))
	}
	return f.staging(), nil
}

// Abandon gives up the replacement, and keeps it under the first free name of the form name, name-2.
func (f *Folder) Abandon(name string) (path string, err error) {
	path = f.freePath(name)
	return path, os.Rename(f.staging().Dir, path)
}

// Commit puts the staged files in the places of the earlier ones, each in one step, and removes the
// earlier ones that remain. It changes nothing if a file of the user's is in the way. If the process
// is killed meanwhile, the next [Folder.Claim] finishes it.
func (f *Folder) Commit() error {
	staging := f.staging()
	if err := f.merge(staging, false); err != nil {
		return err
	}
	if err := os.WriteFile(staging.Path(wholeMark), nil, 0o666); err != nil {
		return err
	}
	if err := f.prune(staging.Dir); err != nil {
		return err
	}
	clear(f.records)
	if err := f.merge(staging, true); err != nil {
		return err
	}
	drafts, remove, err := newDraftFolder(f.Dir)
	if err != nil {
		return err
	}
	defer remove()
	return os.Rename(staging.Dir, filepath.Join(drafts, stagingFolder))
}

// nestedRuns returns the pattern of the names of the runs that are part of this output.
func (f *Folder) nestedRuns() string {
	return map[Owner]string{Run: "folds/[1-9]*", Search: "trial-[1-9]*"}[f.owner]
}

var numbered = regexp.MustCompile(`^(trial-|folds/)\d+$`)

// Files returns the paths of the output's files. Copies that the user has made under other names are not among them.
func (f *Folder) Files() (paths []string) {
	patterns := f.owner.Names()
	if f.owner == Run {
		patterns = append(patterns, callbackGlobs(f.Dir)...)
	}
	for _, name := range f.Glob(patterns...) {
		if f.ownerOf(name) == f.owner {
			paths = append(paths, f.Path(name))
		}
	}
	for _, name := range f.Glob(f.nestedRuns()) {
		if numbered.MatchString(name) {
			paths = append(paths, Open(f.Path(name), Run).Files()...)
		}
	}
	return paths
}

// merge links the files of from into f, or without apply only checks that it may. It can be repeated.
func (f *Folder) merge(from *Folder, apply bool) error {
	entries, err := os.ReadDir(from.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, source := entry.Name(), from.Path(entry.Name())
		link := func(draft string) error { return clone(source, draft) }
		switch {
		case Reserved(name), name == filepath.Base(runLock) && Exists(f.Path(name)): // the lock is in use
		case entry.IsDir() && apply && Exists(filepath.Join(source, modelNotes)):
			link = func(draft string) error {
				return walkFiles(source, func(name string) error { return clone(filepath.Join(source, name), filepath.Join(draft, name)) })
			}
			if Open(source, Run).ownerOf(modelNotes) == Run {
				err = f.Create(name, link)
			} else { // a Go program's callback saved it
				err = Create(f.Path(name), true, link)
			}
		case entry.IsDir():
			inner := Open(f.Path(name), Run) // the folders of a search are runs too
			if err = inner.Check(true, nil); err == nil {
				err = inner.merge(Open(source, Run), apply)
			}
		case from.ownerOf(name) != f.owner: // a Go program's callback wrote it, and would have written over its namesake
			if apply {
				err = Create(f.Path(name), true, link)
			}
		case apply:
			err = f.Create(name, link)
		default:
			err = f.mayReplace(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prune removes the output's files, except those that the folder kept has too, and the folders that this
// empties. Locks and configs go last, since other files are recognised by them.
func (f *Folder) prune(kept string) error {
	stale := slices.DeleteFunc(f.Files(), func(path string) bool {
		name, _ := filepath.Rel(f.Dir, path)
		return kept != "" && Exists(filepath.Join(kept, name))
	})
	rank := func(path string) int {
		return slices.Index([]string{runConfig, filepath.Base(runLock)}, filepath.Base(path))
	}
	slices.SortStableFunc(stale, func(a, b string) int { return rank(a) - rank(b) })
	for _, path := range stale {
		if err := os.Remove(path); err != nil && Exists(path) {
			return err
		}
		for dir := filepath.Dir(path); dir != filepath.Clean(f.Dir); dir = filepath.Dir(dir) {
			clearDrafts(dir)
			if entries, _ := os.ReadDir(dir); len(entries) == 1 && entries[0].Name() == recordFile {
				_ = os.Remove(filepath.Join(dir, recordFile))
			}
			if syscall.Rmdir(dir) != nil { // it is not empty, or is a link
				break
			}
		}
	}
	return nil
}

// clone makes a second name for a file, or a copy where the file system has no links.
func clone(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil || Exists(to) || os.Link(from, to) == nil {
		return err
	}
	source, err := openRegular(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Sync(), copied.Close())
}
