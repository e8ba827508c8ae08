package savedmodels

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/script"
)

var scriptFormats = map[string]script.Format{
	".onnx": script.ONNX, ".tflite": script.TFLite, ".h5": script.Keras, ".hdf5": script.Keras, ".keras": script.Keras}

// Script returns a Python script that classifies image files as a [Classifier] does, with the model that
// [Description.Save] writes. The path leads from the script's folder to that model.
func (d *Description) Script(path string) ([]byte, error) {
	if d.TakesFiles() {
		return nil, errors.New("this model takes the bytes of image files, so it has no preprocessing that a script could hold")
	}
	if err := CheckInt8Name(path, true); d.Int8 != nil && err != nil {
		return nil, err
	}
	c, err := d.startForExport()
	if err != nil {
		return nil, err
	}
	defer c.Close()
	model := script.Model{
		Format: cmp.Or(scriptFormats[endingOf(path)], script.SavedModel), Path: filepath.ToSlash(path), Ending: endingOf(path), Recipe: c.Recipe,
		Classes: slices.Clone(c.Classes), Thresholds: c.Thresholds, Batch: append([]int{1}, c.runner.sample...),
		Outputs: c.Outputs(), Logits: c.kind == logits, Unbounded: !c.outputRange().InUnit(), Sigmoid: c.Task().Activation() == "sigmoid",
	}
	for i, name := range model.Classes {
		model.Classes[i] = string([]rune(name)) // as the notes' JSON replaces bytes that are not UTF-8
	}
	for class := len(model.Classes); class < c.Task().Classes(); class++ {
		model.Classes = append(model.Classes, strconv.Itoa(class))
	}
	notes := d.notes
	switch {
	case isPortable(path):
		notes = c.portableNotes
		model.Input, model.Output, model.Batch = imagesInput, probabilitiesOutput, append([]int{1}, c.imageShape()...)
		if model.Logits || model.Unbounded {
			model.Output = scoresOutput
		}
	case c.Model != nil:
		model.Signature, model.Input, model.Output = bundle.DefaultSignature, c.Model.Input().Name, bundle.OutputName
	default:
		signature := c.opaque.signature
		model.Signature, model.Input, model.Output, model.Uint8 = signature.Name, signature.InputKey, signature.OutputKey, signature.InputType == tf.Uint8
		if c.runner.exactBatch {
			model.Batch[0] = c.runner.maxBatch
		}
	}
	if model.Notes, err = notes(); err != nil {
		return nil, err
	}
	return script.Write(model)
}
