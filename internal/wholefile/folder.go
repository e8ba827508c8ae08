package wholefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Folder writes the files of one output, whose names Staghorn chooses, among any of the user's. It
// replaces or removes a file only if that is still as the same kind of output left it. Names are
// relative to Dir. It is safe for concurrent use.
type Folder struct {
	Dir   string
	owner Owner
	// Notice is what the user should be told after [Folder.Claim], if anything.
	Notice string

	mutex   sync.Mutex
	records map[string]*record // by folder
}

// Open returns the Folder at dir, which need not exist.
func Open(dir string, owner Owner) *Folder {
	return &Folder{Dir: dir, owner: owner, records: map[string]*record{}}
}

// Path returns the path of a name.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// recordOf needs the mutex held.
func (f *Folder) recordOf(name string) *record {
	dir := filepath.Dir(f.Path(name))
	if f.records[dir] == nil {
		f.records[dir] = readRecord(dir)
	}
	return f.records[dir]
}

func (f *Folder) ownerOf(name string) Owner {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.recordOf(name).ownerOf(filepath.Base(name))
}

// Glob returns the names in the folder that match the patterns. One without a wildcard stands for itself.
func (f *Folder) Glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found := []string{pattern}
		if strings.ContainsAny(pattern, `*[\`) {
			found, _ = fs.Glob(os.DirFS(f.Dir), pattern) // a bad pattern matches nothing
		}
		names = append(names, found...)
	}
	return names
}

// Check says, before any work is done, whether files may be written. With force the same kind of
// output is replaced, unless it is one of the inputs.
func (f *Folder) Check(force bool, inputs []string, names ...string) error {
	if info, err := os.Stat(f.Dir); err == nil && !info.IsDir() {
		return refuse(f.Dir, "is not a folder")
	}
	if IsRun(f.Dir) && (f.owner == Evaluation || f.owner == Search) {
		return refuse(f.Dir, "is a run folder")
	}
	if f.owner == Run && !IsRun(f.Dir) && IsSearch(f.Dir) {
		return refuse(f.Dir, "is the folder of a search")
	}
	var paths []string
	nameOf := map[string]string{}
	for _, name := range names {
		paths, nameOf[f.Path(name)] = append(paths, f.Path(name)), name
	}
	return check(force, inputs, paths, func(path string) error { return f.mayReplace(nameOf[path]) })
}

func (f *Folder) mayReplace(name string) error {
	if !Exists(f.Path(name)) {
		return nil
	}
	switch owner := f.ownerOf(name); owner {
	case f.owner:
		return nil
	case "":
		return refuse(f.Path(name), "was not written by Staghorn or may have been changed since")
	default:
		return refuse(f.Path(name), "belongs to an earlier "+string(owner))
	}
}

// Write writes a file.
func (f *Folder) Write(name string, content []byte) error { return f.Create(name, Bytes(content)) }

// Create has write make a file or a folder at a draft path, and moves it into place. A folder takes
// over the user's files from the one that it replaces.
func (f *Folder) Create(name string, write func(draft string) error) error {
	return create(f.Path(name), true, write, func(draft string, isFolder bool) error {
		if isFolder {
			return f.takeOver(name, draft)
		}
		if err := f.mayReplace(name); err != nil || name == runCheckpoint { // it is large, and recognised without a record
			return err
		}
		return f.note(name, draft)
	})
}

func (f *Folder) note(name, draft string) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.recordOf(name).add(f.owner, filepath.Base(name), draft)
}

func (f *Folder) takeOver(name, draft string) error {
	if err := recordAll(draft, f.owner); err != nil {
		return err
	}
	old := Open(f.Path(name), f.owner)
	if info, err := os.Lstat(old.Dir); err != nil {
		return nil
	} else if !info.IsDir() {
		return refuse(old.Dir, "is not a folder")
	}
	return walkFiles(old.Dir, func(name string) error {
		if old.ownerOf(name) == f.owner {
			return nil
		}
		if Exists(filepath.Join(draft, name)) {
			return old.mayReplace(name)
		}
		return clone(old.Path(name), filepath.Join(draft, name))
	})
}

// Remove removes a file if it is this output's, and otherwise does nothing.
func (f *Folder) Remove(name string) error {
	if f.ownerOf(name) != f.owner {
		return nil
	}
	if err := os.Remove(f.Path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// IsVacant reports whether dir holds nothing, or only what a process leaves that is killed as it begins.
func IsVacant(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !isBookkeeping(entry.Name()) })
}

func isBookkeeping(name string) bool {
	return name == recordFile || name == searchLock || name == stagingFolder || draftFolderName.MatchString(name)
}

// IsOutput returns a test for the entries of dir: whether one is a file that Staghorn wrote, a run
// folder without an image of the user's, or a folder with Staghorn's output and nothing else but hidden files.
// The test is safe for concurrent use.
func IsOutput(dir string, isImage func(path string) bool) func(name string, isFolder bool) bool {
	return isOutput(dir, false, isImage)
}

func isOutput(dir string, inRun bool, isImage func(path string) bool) func(name string, isFolder bool) bool {
	r := readRecord(dir)
	return func(name string, isFolder bool) bool {
		path := filepath.Join(dir, name)
		if isFolder {
			return holdsOnlyOutput(path, inRun || IsRun(path), isImage)
		}
		return inRun && !isImage(path) || isMarked(path) || r.ownerOf(name) != ""
	}
}

// holdsOnlyOutput reads no further than the first file of the user's, and follows no link inside dir.
func holdsOnlyOutput(dir string, inRun bool, isImage func(path string) bool) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer folder.Close()
	some, isOutput := inRun, isOutput(dir, inRun, isImage)
	for {
		entries, err := folder.ReadDir(16)
		for _, entry := range entries {
			if entry.Name()[0] == '.' {
				continue
			}
			if some = isOutput(entry.Name(), entry.IsDir()); !some {
				return false
			}
		}
		if err != nil {
			return some
		}
	}
}
