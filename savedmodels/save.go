package savedmodels

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
)

var (
	kerasEndings = []string{".h5", ".hdf5", ".keras"}
	// otherEndings name formats that Save does not write.
	otherEndings = strings.Fields(`.ort .lite .litert .pt .pth .pt2 .pte .ptl .torchscript .ts .safetensors .ckpt .bin .gguf .pb .pbtxt
		.mlmodel .mlpackage .engine .plan .trt .xml .caffemodel .npy .npz .pkl .pickle .joblib .h .hdf .json .yaml .yml .js .tfjs
		.zip .tar .gz .tgz .csv .txt`)
)

func endingOf(path string) string { return strings.ToLower(filepath.Ext(filepath.Clean(path))) }

// CheckName refuses a path whose ending names a format that Staghorn does not both write and read.
func CheckName(path string) error {
	if ending := endingOf(path); slices.Contains(otherEndings, ending) || isPortable(path) {
		return fmt.Errorf("a model that Staghorn reads again is written as .h5, as .keras, or as a SavedModel folder, and not as %s; got %q", ending, path)
	}
	return nil
}

// CheckDestination returns the error that [Description.Save] would give for a path, and also refuses one
// that is among the inputs.
func CheckDestination(path string, replace bool, inputs ...string) error {
	if ending := endingOf(path); slices.Contains(otherEndings, ending) {
		return fmt.Errorf("a model is written as .h5, .keras, .onnx, .tflite or a SavedModel folder, and not as %s; got %q", ending, path)
	}
	if slices.Contains(kerasEndings, endingOf(path)) || isPortable(path) {
		return wholefile.CheckNamed(replace, inputs, path)
	}
	return wholefile.CheckModelFolder(replace, inputs, path)
}

// Save writes the model, whole or not at all, in the format of the path's ending: .h5 (or .hdf5),
// .keras, .onnx, .tflite, or else a SavedModel folder. An int8 model has a folder of its own kind, and cannot
// be a file of Keras. The ending of another format, such as .pt, is an error.
// Without replace, something already at path is an error that wraps [io/fs.ErrExist]. With it, a file replaces a
// file, and a SavedModel replaces a SavedModel that Staghorn wrote and that holds nothing else.
func (d *Description) Save(path string, replace bool) error {
	if err := cmp.Or(d.checkSavable(), CheckDestination(path, replace)); err != nil {
		return err
	}
	if isPortable(path) {
		return d.savePortable(path, replace)
	}
	notes, err := d.notes()
	if err != nil {
		return err
	}
	if d.Int8 != nil {
		return d.saveInt8(path, replace, notes)
	}
	if endingOf(path) == filepath.Ext(wholefile.Int8File) {
		return fmt.Errorf("the ending .int8 is for a quantized model, and this one is in float32; add --int8, or choose another name than %q", path)
	}
	file := &keras.File{Model: d.Model, Compile: d.Compile, Notes: notes}
	writers := map[string]func(string) error{".h5": file.WriteH5, ".hdf5": file.WriteH5, ".keras": file.WriteKeras}
	write, isKeras := writers[endingOf(path)]
	if isKeras && d.Model == nil {
		return fmt.Errorf("%s can be exported only as a SavedModel: %w", d.opaque.dir, d.opaque.noLayers)
	}
	if !isKeras {
		write = func(dir string) error {
			if d.Model == nil {
				return errors.Join(d.opaque.copyTo(dir), writeExtra(dir, notesFile, notes))
			}
			return errors.Join(d.writeSavedModel(dir), writeExtra(dir, notesFile, notes))
		}
	}
	return wholefile.Create(path, replace, write)
}

var errNoModel = errors.New("the description has no model")

// checkSavable keeps a file from being written that could not be loaded again.
func (d *Description) checkSavable() error {
	if d.Model == nil && d.opaque == nil {
		return errNoModel
	}
	if d.Model != nil {
		if err := errors.Join(keras.CheckWhole(d.Model), d.checkClasses(d.Model.Output().Shape.Size())); err != nil {
			return err
		}
	}
	if d.Preprocess == nil {
		return nil
	}
	if _, err := preprocessing.NewRecipe(*d.Preprocess); err != nil {
		return err
	}
	return d.checkFit(*d.Preprocess)
}

func (d *Description) writeSavedModel(dir string) error {
	model := d.Model
	architecture, err := keras.ArchitectureJSON(model)
	if err != nil {
		return err
	}
	net := network.New(model, network.Options{Threads: 1, StockOps: true})
	export := bundle.Export{
		Input:  bundle.Endpoint{Name: model.Input().Name, Value: net.Input, Shape: model.Input().Shape.Batched()},
		Output: bundle.Endpoint{Name: bundle.OutputName, Value: net.Forward(network.Mode{}).Output, Shape: model.Output().Shape.Batched()},
	}
	for _, node := range model.Nodes {
		for _, weight := range node.Weights {
			export.Weights = append(export.Weights, bundle.ExportedWeight{
				Key: weightKey(node.Name, weight.Name), Variable: net.Variables[weight], Trainable: node.Trainable && !weight.Statistic})
		}
	}
	if recipe, err := d.recipeForBytes(); err == nil {
		addBytesSignature(*net, recipe, &export)
	}
	session, err := net.Start()
	if err != nil {
		return err
	}
	return errors.Join(bundle.Write(dir, net.Graph, session, export), session.Close(), writeExtra(dir, architectureFile, architecture))
}

// copyTo copies the SavedModel's own files into a new folder. An asset that leads out of the model's
// folder is an error.
func (o *opaqueModel) copyTo(dir string) error {
	root, err := os.OpenRoot(o.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	whole := os.DirFS(o.dir)
	for top, files := range map[string]fs.FS{bundle.File: whole, kerasMetadata: whole, "variables": whole, "assets": root.FS()} {
		if !exists(o.dir, top) {
			continue
		}
		err := fs.WalkDir(files, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || wholefile.Reserved(entry.Name()) {
				return err
			}
			return copyFile(files, name, filepath.Join(dir, name))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(files fs.FS, name, to string) error {
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() {
		return err
	}
	source, err := files.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
