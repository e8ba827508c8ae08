package savedmodels

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Options say how a model is read and run.
type Options struct {
	// Device is where the model runs. Empty is auto: a GPU, if one can be used.
	Device config.Device
	// Threads limits the threads that compute. 0 means one for each processor.
	Threads int
	// StockOps turns the fast path off.
	StockOps bool
	// Set holds overrides such as "preprocess.rescale=1/255", for preprocess.*, data.classes, data.class_mode,
	// thresholds and outputs.
	Set []string
	// Architecture is for a weights-only file: the path of Keras' JSON, or of a config that lists the layers.
	Architecture string

	pixels bool // sends images as uint8 to the CPU too, as tests do
}

// Description is all that a saved model holds.
type Description struct {
	Model      *layers.Model      // nil for a SavedModel without a layer graph
	Preprocess *config.Preprocess // nil if none is stored or stated
	Classes    []string           // nil if none are stored or stated
	// Thresholds makes the model multi-label: an image is given each class whose probability is at least the
	// class's threshold. It is nil for a model that names one class.
	Thresholds []float64
	// Compile has the optimizer and loss under Keras' class names; nil if they are not known.
	Compile *config.Compile
	// TrainedOn identifies the images that the model was trained on.
	TrainedOn []dataset.Fingerprint
	// Int8 is nil unless the model is quantized. Model then holds the rounded weights as float32.
	Int8 quantized.Kernels
	// Path is the file or SavedModel folder that was read, if any.
	Path string
	// Warnings say what was taken from outside the model, or left unused, in reading it.
	Warnings []string

	opaque        *opaqueModel // in place of Model
	outputKind    outputKind   // as stated or stored
	namesOneClass bool         // as stated or stored, of a model that could be multi-label
}

// Read reads a run folder, a SavedModel folder, an int8 model, an .h5 or a .keras file, and applies the overrides.
// It starts no session, and needs no scaling stated.
func Read(path string, options Options) (*Description, error) {
	stated, err := parseOverrides(options.Set)
	if err != nil {
		return nil, err
	}
	source, err := locate(path)
	if err != nil {
		return nil, err
	}
	d, image := &Description{Path: source}, stated.image()
	options.Set = stated.keys
	switch {
	case options.Architecture != "":
		err = d.readWithArchitecture(source, options, image)
	case isSavedModel(source):
		err = d.readSavedModel(source, image)
	case isInt8(source):
		err = d.readInt8(source)
	default:
		var file *keras.File
		if file, err = keras.Read(source, image, d.readNotes); err == nil {
			d.Model = file.Model
			if d.Compile == nil {
				d.Compile = file.Compile
			}
			d.noteOtherLoss(file.OtherLoss)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if err := d.override(stated); err != nil {
		return nil, err
	}
	if d.inferTask(); len(d.Classes) == 0 {
		d.findLabels(source)
	}
	return d, nil
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func isSavedModel(path string) bool { return exists(path, bundle.File) }

// locate returns the file or folder that holds the model which a user's path means.
func locate(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", fmt.Errorf("a model is a run folder, a SavedModel folder, or an .h5 or .keras file: %w", err)
	case !info.IsDir() && isPortable(path):
		return "", fmt.Errorf("%s is an export for other runtimes, which Staghorn does not read; use the model that it was made from", path)
	case !info.IsDir() && info.Name() == bundle.File:
		return filepath.Dir(path), nil
	case !info.IsDir(), isSavedModel(path), exists(path, keras.WeightsEntry):
		return path, nil
	case exists(path, wholefile.Int8File):
		return filepath.Join(path, wholefile.Int8File), nil
	case exists(path, "model.h5"):
		return filepath.Join(path, "model.h5"), nil
	case isSavedModel(filepath.Join(path, "saved_model")):
		return filepath.Join(path, "saved_model"), nil
	case wholefile.IsRun(path):
		return "", fmt.Errorf("%s holds no model, as its training has not finished; if that has stopped, `staghorn train` with --resume goes on", path)
	}
	return "", fmt.Errorf("%s holds no model: a run folder has model.h5, and a SavedModel has %s", path, bundle.File)
}

func (d *Description) readWithArchitecture(weights string, options Options, image keras.Image) error {
	text, err := bounded.ReadFile(options.Architecture, keras.MaxJSONBytes)
	if err != nil {
		return err
	}
	var architecture *keras.Architecture
	var kerasJSON struct {
		Class string `json:"class_name"`
	}
	if json.Unmarshal(text, &kerasJSON) != nil || kerasJSON.Class == "" {
		if architecture, err = d.buildFromConfig(options); err != nil {
			return err
		}
	} else if architecture, err = keras.ParseArchitecture(text, "", image); err != nil {
		return fmt.Errorf("%s: %w", options.Architecture, err)
	}
	d.Model = architecture.Model
	return fill(architecture, weights)
}

// LoadWeights gives a model the weights of a file: an H5, whole or weights only, by the order of its
// layers as in Keras; a .weights.h5 or .keras file, by class and count; or a SavedModel of Keras 2 or
// Keras 3, by layer name. A missing tensor or a wrong shape is an error that names it. So is an
// unused tensor, except in whole layers after the model's last: the top of a base.
func LoadWeights(model *layers.Model, path string) error {
	if model == nil {
		return errNoModel
	}
	source, err := locate(path)
	if err != nil {
		return err
	}
	if err := fill(keras.Base(model), source); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

func fill(architecture *keras.Architecture, source string) error {
	if isInt8(source) {
		return errInt8Weights
	}
	if !isSavedModel(source) {
		return architecture.FillFromFile(source)
	}
	stored, err := namedWeights(source)
	if err != nil {
		return err
	}
	if len(stored) == 0 {
		return errors.New("does not name its weights by layer, as the SavedModels of Keras 2 and Keras 3 do")
	}
	return architecture.FillByName(stored)
}
