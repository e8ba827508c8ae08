package savedmodels

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels/keras"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// OutputName is the key of the output in the signatures of a written SavedModel. The input's key is
// the name of the input layer.
const OutputName = "scores"

// Save writes the model, whole or not at all, in the format of the path's ending: .h5 (or .hdf5),
// .keras, or else a SavedModel folder. Without replace, something already at path is an error that
// wraps [io/fs.ErrExist]. With it, a folder is replaced only if it holds a SavedModel and nothing else.
func (d *Description) Save(path string, replace bool) error {
	if err := d.checkSavable(); err != nil {
		return err
	}
	if replace {
		if err := checkReplaceable(path); err != nil {
			return err
		}
	}
	notes, err := d.notes()
	if err != nil {
		return err
	}
	file := &keras.File{Model: d.Model, Compile: d.Compile, Notes: notes}
	writers := map[string]func(string) error{".h5": file.WriteH5, ".hdf5": file.WriteH5, ".keras": file.WriteKeras}
	write, isKeras := writers[strings.ToLower(filepath.Ext(filepath.Clean(path)))]
	if isKeras && d.Model == nil {
		return fmt.Errorf("%s can be exported only as a SavedModel: %w", d.opaque.dir, d.opaque.noLayers)
	}
	if !isKeras {
		write = func(dir string) error {
			if d.Model == nil {
				return errors.Join(d.opaque.copyTo(dir), writeExtra(dir, notesFile, notes))
			}
			return errors.Join(writeSavedModel(d.Model, dir), writeExtra(dir, notesFile, notes))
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

var savedModelEntries = []string{tfgraph.SavedModelFile, kerasMetadata, "fingerprint.pb", "variables", "assets", extraFolder, "debug", ".DS_Store"}

func checkReplaceable(path string) error {
	if info, err := os.Lstat(filepath.Clean(path)); err != nil || !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !isSavedModel(path) || !slices.Contains(savedModelEntries, entry.Name()) {
			return fmt.Errorf("%s holds %s, so it is not just a SavedModel and is never replaced; choose another path", path, entry.Name())
		}
	}
	return err
}

func writeSavedModel(model *layers.Model, dir string) error {
	architecture, err := keras.ArchitectureJSON(model)
	if err != nil {
		return err
	}
	network := engine.NewNetwork(model, engine.Options{Threads: 1, StockOps: true})
	export := tfgraph.Export{
		Input:  tfgraph.Endpoint{Name: model.Input().Name, Value: network.Input, Shape: model.Input().Shape.Batched()},
		Output: tfgraph.Endpoint{Name: OutputName, Value: network.Forward(engine.Mode{}).Output, Shape: model.Output().Shape.Batched()},
	}
	for _, node := range model.Nodes {
		for _, weight := range node.Weights {
			export.Weights = append(export.Weights, tfgraph.ExportedWeight{
				Key: weightKey(node.Name, weight.Name), Variable: network.Variables[weight], Trainable: node.Trainable && !weight.Statistic})
		}
	}
	session, err := network.Start()
	if err != nil {
		return err
	}
	return errors.Join(session.WriteSavedModel(dir, export), session.Close(), writeExtra(dir, architectureFile, architecture))
}

// copyTo copies the SavedModel's own files into a new folder.
func (o *opaqueModel) copyTo(dir string) error {
	names := []string{tfgraph.SavedModelFile, kerasMetadata}
	for _, folder := range []string{"variables", "assets"} {
		entries, _ := os.ReadDir(filepath.Join(o.dir, folder)) // a model may have neither
		for _, entry := range entries {
			names = append(names, filepath.Join(folder, entry.Name()))
		}
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			return err
		}
	}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(o.dir, name)); err == nil && info.Mode().IsRegular() {
			if err := copyFile(filepath.Join(o.dir, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
