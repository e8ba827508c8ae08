package port

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// surroundings are the files around a script, and the work spent on all tries at following it.
type surroundings struct {
	folder      fs.FS  // where the script's own modules are: its folder or, in a package, the one that holds that
	home        string // the script's folder within it
	dir         string
	data        string // in place of the training images
	steps       int
	earlierRuns map[string]bool // the files that a first run does not find
}

// surroundingsOf returns the surroundings of a file.
func surroundingsOf(file string) *surroundings {
	s := &surroundings{dir: filepath.Dir(file), home: "."}
	root, err := filepath.Abs(s.dir)
	for err == nil && root != filepath.Dir(root) && s.exists(filepath.Join(root, "__init__.py")) {
		root, s.home = filepath.Dir(root), path.Join(filepath.Base(root), s.home)
	}
	s.folder = os.DirFS(cmp.Or(root, s.dir))
	return s
}

// locate returns a path that the script writes, as seen from the working folder.
func (s *surroundings) locate(path string) string {
	if filepath.IsAbs(path) || path == s.data {
		return path
	}
	return filepath.Join(s.dir, path)
}

func (s *surroundings) exists(path string) bool {
	_, err := os.Stat(s.locate(path))
	return err == nil
}

// classesIn counts the folders in a folder that holds nothing else. It is 0 for any other.
func (s *surroundings) classesIn(path string) (classes int) {
	entries, _ := os.ReadDir(s.locate(path)) // an absent folder has none
	for _, entry := range entries {
		if entry.IsDir() && !isHidden(entry.Name()) {
			classes++
		} else if !isHidden(entry.Name()) {
			return 0
		}
	}
	return classes
}
