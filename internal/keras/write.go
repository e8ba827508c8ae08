package keras

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/staghorn-ml/staghorn/internal/keras/internal/hdf5"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// The Keras versions whose formats are written.
const (
	h5Version      = "2.15.0"
	archiveVersion = "3.0.0"
)

// CheckWhole reports a model that cannot be saved: one with loose layers, or weights without values.
func CheckWhole(model *layers.Model) error {
	for _, node := range model.Nodes {
		for _, weight := range node.Weights {
			if len(weight.Values) != weight.Shape.Size() {
				return fmt.Errorf("weight %s/%s needs %d values, got %d; initialize or load the model first",
					node.Name, weight.Name, weight.Shape.Size(), len(weight.Values))
			}
		}
	}
	return model.Check()
}

// WriteH5 writes the H5 format that Keras 3 loads, and Keras 2 too unless the model has a MultiHeadAttention.
func (f *File) WriteH5(name string) error {
	if err := CheckWhole(f.Model); err != nil {
		return err
	}
	architecture, err := keras2.toJSON(f.Model)
	if err != nil {
		return err
	}
	var training []byte
	if settings := trainingConfig(f.Compile, keras2); settings != nil {
		if training, err = json.Marshal(settings); err != nil {
			return err
		}
	}
	return hdf5.Write(name, func(file *hdf5.File) {
		for _, group := range []string{".", "model_weights"} {
			file.SetText(group, "keras_version", h5Version)
			file.SetText(group, "backend", "tensorflow")
		}
		file.SetText(".", "model_config", string(architecture))
		if training != nil {
			file.SetText(".", "training_config", string(training))
		}
		if f.Notes != nil {
			file.SetText(".", notesAttribute, string(f.Notes))
		}
		var layerNames []string
		for _, node := range f.Model.InKerasOrder() {
			group := path.Join("model_weights", node.Name)
			var weightNames []string
			for _, weight := range keras2.exportedWeights(node) {
				weightNames = append(weightNames, node.Name+"/"+weight.Name+":0")
				file.AddArray(path.Join(group, weightNames[len(weightNames)-1]), weight.Shape, weight.Values)
			}
			file.SetTexts(group, "weight_names", weightNames)
			layerNames = append(layerNames, node.Name)
		}
		file.SetTexts("model_weights", "layer_names", layerNames)
	})
}

// WriteKeras writes Keras 3's .keras format. It uses the path with ".h5" added while it works.
func (f *File) WriteKeras(name string) error {
	if err := CheckWhole(f.Model); err != nil {
		return err
	}
	described, err := keras3.model(f.Model)
	if err != nil {
		return err
	}
	if training := trainingConfig(f.Compile, keras3); training != nil {
		described["compile_config"] = training
	}
	architecture, err := json.Marshal(described)
	if err != nil {
		return err
	}
	defer os.Remove(name + ".h5")
	if err := hdf5.Write(name+".h5", f.addWeightsByClass); err != nil {
		return err
	}
	weights, err := os.Open(name + ".h5")
	if err != nil {
		return err
	}
	defer weights.Close()
	out, err := os.Create(name)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(out)
	add := func(entry string, content io.Reader) error {
		into, err := archive.CreateHeader(&zip.FileHeader{Name: entry, Method: zip.Store})
		if err == nil {
			_, err = io.Copy(into, content)
		}
		return err
	}
	metadata := fmt.Appendf(nil, `{"keras_version": %q}`, archiveVersion)
	err = errors.Join(add(metadataEntry, bytes.NewReader(metadata)), add(configEntry, bytes.NewReader(architecture)), add(WeightsEntry, weights))
	if err == nil && f.Notes != nil {
		err = add(notesEntry, bytes.NewReader(f.Notes))
	}
	return errors.Join(err, archive.Close(), out.Close())
}

func (f *File) addWeightsByClass(file *hdf5.File) {
	file.AddGroup("vars")
	counts := map[string]int{}
	for _, node := range f.Model.InKerasOrder() {
		group := path.Join("layers", numbered(schema.SnakeCase(node.Class), counts[node.Class]))
		counts[node.Class]++
		file.SetText(path.Join(group, "vars"), "name", node.Name)
		written := map[string]int{}
		for _, weight := range node.Weights {
			inner := path.Join(group, groupOf(weight.Name))
			file.AddArray(fmt.Sprint(inner, "/", written[inner]), weight.Shape, weight.Values)
			written[inner]++
		}
	}
}
