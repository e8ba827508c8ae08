package savedmodels

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
)

// Source is where a model is stored.
type Source struct {
	Path         string
	IsSavedModel bool // or else a file of Keras
}

// Locate returns what [Read] would read for a path, such as the model.h5 of a run folder.
func Locate(path string) (Source, error) {
	path, err := locate(path)
	return Source{path, err == nil && isSavedModel(path)}, err
}

// CheckArrived reports a SavedModel that Staghorn wrote and whose recipe has not been copied with it.
func (s Source) CheckArrived(saved *bundle.SavedModel) error {
	if saved.WrittenByStaghorn() && !exists(s.Path, notesFile) {
		return fmt.Errorf("%s is missing; copy the whole folder", notesFile)
	}
	return nil
}
