package libraries

import (
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/tools/port/internal/python"
)

// Surroundings are the files around a script.
type Surroundings struct {
	*python.Project
	Dir         string          // the script's folder
	Data        string          // in place of the training images
	earlierRuns map[string]bool // the files that a first run does not find
}

// Locate returns a path that the script writes, as seen from the working folder.
func (s *Surroundings) Locate(path string) string {
	if filepath.IsAbs(path) || path == s.Data {
		return path
	}
	return filepath.Join(s.Dir, path)
}

func (s *Surroundings) Exists(path string) bool {
	_, err := os.Stat(s.Locate(path))
	return err == nil
}

// classesIn counts the folders in a folder that holds nothing else. It is 0 for any other.
func (s *Surroundings) classesIn(path string) (classes int) {
	entries, _ := os.ReadDir(s.Locate(path)) // an absent folder has none
	for _, entry := range entries {
		if entry.IsDir() && !isHidden(entry.Name()) {
			classes++
		} else if !isHidden(entry.Name()) {
			return 0
		}
	}
	return classes
}
