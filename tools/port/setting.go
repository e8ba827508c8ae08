package port

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// setting is what surrounds a script, and the work spent on all tries at following it.
type setting struct {
	folder      fs.FS  // where the script's own modules are: its folder or, in a package, the one that holds that
	home        string // the script's folder within it
	dir         string
	data        string // in place of the training images
	steps       int
	earlierRuns map[string]bool // the files that a first run does not find
}

// settingOf returns the surroundings of a file.
func settingOf(file string) *setting {
	s := &setting{dir: filepath.Dir(file), home: "."}
	root, err := filepath.Abs(s.dir)
	for err == nil && root != filepath.Dir(root) && s.exists(filepath.Join(root, "__init__.py")) {
		root, s.home = filepath.Dir(root), path.Join(filepath.Base(root), s.home)
	}
	s.folder = os.DirFS(cmp.Or(root, s.dir))
	return s
}

// locate returns a path that the script writes, as seen from the working folder.
func (s *setting) locate(path string) string {
	if filepath.IsAbs(path) || path == s.data {
		return path
	}
	return filepath.Join(s.dir, path)
}

func (s *setting) exists(path string) bool {
	_, err := os.Stat(s.locate(path))
	return err == nil
}

// classesIn counts the folders in a folder that holds nothing else. It is 0 for any other.
func (s *setting) classesIn(path string) (classes int) {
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
