package savedmodels

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/int8file"
)

func isInt8(source string) bool {
	return endingOf(source) == filepath.Ext(wholefile.Int8File) && !isSavedModel(source)
}

var errInt8Weights = errors.New("is an int8 model, whose weights are rounded; use the run that it was exported from")

// CheckInt8Name refuses a path whose format cannot hold an int8 model or, if one is wanted, have a script.
func CheckInt8Name(path string, script bool) error {
	if ending := endingOf(path); slices.Contains(kerasEndings, ending) {
		return fmt.Errorf("an int8 model is written as a folder, as .onnx or as .tflite, and not as %s, since Keras cannot run it; got %q", ending, path)
	}
	if script && !isPortable(path) {
		return errors.New("only Staghorn runs the folder of an int8 model; for a script, write the model as .onnx or .tflite")
	}
	return nil
}

func (d *Description) saveInt8(path string, replace bool, notes []byte) error {
	if err := CheckInt8Name(path, false); err != nil {
		return err
	}
	return wholefile.Create(path, replace, func(dir string) error {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		return int8file.File{Model: d.Model, Kernels: d.Int8, Notes: notes}.Write(filepath.Join(dir, wholefile.Int8File))
	})
}

func (d *Description) readInt8(path string) error {
	file, err := int8file.Read(path, d.readNotes)
	d.Model, d.Int8 = file.Model, file.Kernels
	return err
}
