// Package wholefile holds the one rule for output: Staghorn replaces only what Staghorn wrote, and
// only once the replacement is whole.
//
// A file that the user names goes through [CheckNamed] and [Create]. Files that Staghorn names go
// through a [Folder], which records them. A run or a search is replaced through [Folder.Stage].
package wholefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrReplaceable is wrapped by the error for an output that exists, and that force would replace.
var ErrReplaceable = fmt.Errorf("%w", fs.ErrExist)

// refusal is the error for something in an output's place that nothing replaces.
type refusal string

func (r refusal) Error() string { return string(r) }

func (refusal) Unwrap() error { return fs.ErrExist }

func refuse(path, reason string) error {
	return refusal(fmt.Sprintf("%s %s, so it is never replaced; move it, or choose another place for the output", path, reason))
}

func replaceable(path string) error { return fmt.Errorf("%s: %w", path, ErrReplaceable) }

// Exists reports whether anything is at path, a dangling link included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// CheckNamed says, before any work is done, whether files that the user named may be written. With
// force a file is replaced, unless it is one of the inputs. Empty paths are ignored.
func CheckNamed(force bool, inputs []string, paths ...string) error {
	return check(force, inputs, paths, checkFile)
}

// CheckModelFolder is [CheckNamed] for a SavedModel, which replaces only a SavedModel that Staghorn
// wrote and that holds nothing else, or an empty folder.
func CheckModelFolder(force bool, inputs []string, path string) error {
	return check(force, inputs, []string{path}, checkModelFolder)
}

// check reports what force would replace only if nothing is refused, so that advice to force is true.
func check(force bool, inputs, paths []string, mayReplace func(path string) error) (err error) {
	var read map[fileID]bool
	for _, path := range paths {
		if path == "" {
			continue
		}
		path = filepath.Clean(path)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if read == nil {
			read = identify(inputs)
		}
		if id, err := idOf(path); err == nil && read[id] {
			return refuse(path, "is an input")
		}
		if err := mayReplace(path); err != nil {
			return err
		}
		if !force && err == nil {
			err = replaceable(path)
		}
	}
	return err
}

// fileID is the same for every link to a file.
type fileID struct{ device, inode any }

func idOf(path string) (fileID, error) {
	var stat syscall.Stat_t
	err := syscall.Stat(path, &stat)
	return fileID{stat.Dev, stat.Ino}, err
}

// identify takes a path that leads into a zip for that zip.
func identify(paths []string) map[fileID]bool {
	ids := map[fileID]bool{}
	for _, path := range paths {
		id, err := idOf(path)
		for errors.Is(err, syscall.ENOTDIR) {
			path = filepath.Dir(path)
			id, err = idOf(path)
		}
		ids[id] = err == nil
	}
	return ids
}

func checkFile(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil || info.Mode().IsRegular():
		return nil
	case info.IsDir():
		return refuse(path, "is a folder")
	}
	return refuse(path, "is not a regular file")
}

// Int8File is all that the folder of an int8 model holds. No other program, and no Staghorn that cannot run
// it, takes that folder for a model.
const Int8File = "model.int8"

func checkModelFolder(path string) error {
	if info, err := os.Lstat(path); err != nil {
		return nil
	} else if !info.IsDir() || !IsVacant(path) && !Exists(filepath.Join(path, modelNotes)) && !Exists(filepath.Join(path, Int8File)) {
		return refuse(path, "is not a SavedModel that Staghorn wrote")
	}
	folder := Open(path, Model)
	return walkFiles(path, func(name string) error {
		if folder.ownerOf(name) == "" && filepath.Base(name) != ".DS_Store" {
			return refuse(path, "holds "+name+", which Staghorn did not write")
		}
		return nil
	})
}

// walkFiles visits all under dir that is neither a folder nor bookkeeping, by its name relative to dir.
func walkFiles(dir string, visit func(name string) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || isBookkeeping(entry.Name()) {
			return err
		}
		return visit(name)
	})
}

// Create has write make a file or a SavedModel at a draft path beside path, flushes it to disk and
// moves it into place, by the rules of [CheckNamed] and [CheckModelFolder].
func Create(path string, replace bool, write func(draft string) error) error {
	path = filepath.Clean(path)
	return create(path, replace, write, func(draft string, isFolder bool) error {
		if !isFolder {
			return CheckNamed(replace, nil, path)
		}
		if err := CheckModelFolder(replace, nil, path); err != nil {
			return err
		}
		return recordAll(draft, Model)
	})
}

// Bytes returns the write function for a file with the given content.
func Bytes(content []byte) func(draft string) error {
	return func(draft string) error { return os.WriteFile(draft, content, 0o666) }
}

// create calls approve on the finished draft, just before it takes the place of path.
func create(path string, replace bool, write func(draft string) error, approve func(draft string, isFolder bool) error) error {
	drafts, remove, err := newDraftFolder(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer remove()
	draft := filepath.Join(drafts, "new"+filepath.Ext(path))
	if err := write(draft); err != nil {
		return err
	}
	info, err := os.Lstat(draft)
	if err != nil {
		return err
	}
	if err := filepath.WalkDir(draft, flush); err != nil {
		return err
	}
	if err := approve(draft, info.IsDir()); err != nil {
		return err
	}
	switch {
	case !replace && !info.IsDir(): // unlike a rename, a link fails if a file has appeared since
		if err := os.Link(draft, path); err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
	case replace && info.IsDir() && Exists(path):
		return replaceFolder(draft, path)
	}
	return os.Rename(draft, path)
}

// replaceFolder swaps in one step where the file system can. Elsewhere the old folder steps aside
// first, to where [clearDrafts] looks for it if the process is killed.
func replaceFolder(draft, path string) error {
	if exchange(draft, path) == nil {
		return nil
	}
	old := filepath.Join(filepath.Dir(draft), setAside+filepath.Base(path))
	if err := os.Rename(path, old); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Rename(old, path))
	}
	return nil
}

func flush(path string, _ fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
