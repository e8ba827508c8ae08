package savedmodels

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
	"google.golang.org/protobuf/encoding/protowire"
)

// Files inside a SavedModel folder. TensorFlow keeps assets.extra for the files of other tools.
const (
	extraFolder      = "assets.extra"
	notesFile        = extraFolder + "/staghorn.json"
	architectureFile = extraFolder + "/model_config.json"
	kerasMetadata    = "keras_metadata.pb"
)

func (d *Description) readSavedModel(dir string, image keras.Image) error {
	notes, err := bounded.ReadFile(filepath.Join(dir, notesFile), keras.MaxJSONBytes)
	if err == nil {
		err = d.readNotes(notes)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if exists(dir, architectureFile) {
		architecture, stored, err := ownLayers(dir)
		if err != nil {
			return err
		}
		d.Model = architecture.Model
		return architecture.FillInOrder(stored)
	}
	saved, err := bundle.Read(dir)
	if err != nil {
		return err
	}
	metadata, noLayers := readKerasMetadata(dir, saved)
	if noLayers == nil {
		d.Compile = cmp.Or(d.Compile, keras.ParseCompile(metadata))
		noLayers = d.readKerasLayers(dir, metadata, image)
	}
	if noLayers != nil {
		signature, err := saved.Signature()
		if err != nil {
			return fmt.Errorf("%w; and %w", err, noLayers)
		}
		d.opaque = &opaqueModel{dir, saved, signature, noLayers}
	}
	d.noteOtherLoss(keras.HasOtherLoss(metadata))
	return nil
}

// ownLayers returns the layer graph of one of our SavedModels, and the weights in its order.
func ownLayers(dir string) (*keras.Architecture, []keras.StoredLayer, error) {
	text, err := bounded.ReadFile(filepath.Join(dir, architectureFile), keras.MaxJSONBytes)
	if err != nil {
		return nil, nil, err
	}
	architecture, err := keras.ParseArchitecture(text, "", keras.Image{})
	if err != nil {
		return nil, nil, err
	}
	checkpoint, err := bundle.ReadCheckpoint(dir)
	if err != nil {
		return nil, nil, err
	}
	var tensors []keras.Tensor
	for _, node := range architecture.Model.Nodes {
		for _, weight := range node.Weights {
			key := weightKey(node.Name, weight.Name)
			if _, found := checkpoint.Shape(key); !found {
				return nil, nil, fmt.Errorf("weight %s is missing from variables/", key)
			}
			tensors = append(tensors, storedTensor(checkpoint, key, key))
		}
	}
	return architecture, keras.SplitByLayer(tensors), nil
}

func weightKey(layer, weight string) string { return layer + "/" + weight }

func storedTensor(checkpoint *bundle.Checkpoint, name, key string) keras.Tensor {
	shape, _ := checkpoint.Shape(key)
	return keras.Tensor{Name: name, Shape: shape, Read: func() ([]float32, error) { return checkpoint.Floats(key) }}
}

// readKerasMetadata returns the JSON in which Keras 2 describes the model of a SavedModel.
func readKerasMetadata(dir string, saved *bundle.SavedModel) ([]byte, error) {
	metadata := []byte(saved.RootMetadata())
	if exists(dir, kerasMetadata) {
		nodes, err := bounded.ReadFile(filepath.Join(dir, kerasMetadata), keras.MaxJSONBytes)
		if err != nil {
			return nil, err
		}
		const nodesField, metadataField = 1, 5 // the first node is the model
		metadata = firstField(firstField(nodes, nodesField), metadataField)
	}
	if len(metadata) == 0 {
		return nil, errors.New("it stores no layer graph; of the SavedModels, only those of Keras 2 and Staghorn do")
	}
	return metadata, nil
}

// readKerasLayers reads the layer graph that Keras 2 keeps in a SavedModel. Its error says why there is none.
func (d *Description) readKerasLayers(dir string, metadata []byte, image keras.Image) error {
	architecture, err := keras.ParseArchitecture(metadata, "", image)
	if err != nil {
		return fmt.Errorf("its layer graph cannot be read: %w", err)
	}
	checkpoint, objects, err := readObjects(dir)
	if err == nil && len(objects) > 0 {
		err = architecture.FillInOrder(layersBelow(checkpoint, objects, 0, map[int]bool{}))
	}
	if err == nil {
		err = keras.CheckWhole(architecture.Model)
	}
	if err == nil {
		d.Model = architecture.Model
	}
	return err
}

// firstField returns the first string or message with a field number in a protocol buffer, or nil.
func firstField(message []byte, wanted protowire.Number) []byte {
	for {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number == wanted && kind == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagLength:])
			return value
		}
		message = message[length:]
	}
}

func readObjects(dir string) (*bundle.Checkpoint, []bundle.Object, error) {
	checkpoint, err := bundle.ReadCheckpoint(dir)
	if err != nil {
		return nil, nil, err
	}
	objects, err := checkpoint.Objects()
	return checkpoint, objects, err
}

// layersBelow lists the weights of a Keras 2 layer, or of each layer of a model in Keras' order.
func layersBelow(checkpoint *bundle.Checkpoint, objects []bundle.Object, at int, seen map[int]bool) []keras.StoredLayer {
	var found []keras.StoredLayer
	seen[at] = true
	for i := 0; ; i++ {
		inner, more := objects[at].Children[fmt.Sprint("layer_with_weights-", i)]
		if !more || seen[inner] {
			break
		}
		found = append(found, layersBelow(checkpoint, objects, inner, seen)...)
	}
	var tensors []keras.Tensor
	children := slices.Collect(maps.Values(objects[at].Children))
	for attribute, child := range objects[at].Children {
		if keras.IsProjection(attribute) {
			children = slices.AppendSeq(children, maps.Values(objects[child].Children))
		}
	}
	slices.Sort(children)
	for _, child := range slices.Compact(children) {
		if variable := objects[child]; variable.Key != "" {
			tensors = append(tensors, storedTensor(checkpoint, variable.Name, variable.Key))
		}
	}
	if tensors = keras.SortWeights(tensors); len(tensors) > 0 {
		found = append(found, keras.StoredLayer{Name: path.Dir(tensors[0].Name), Tensors: tensors})
	}
	return found
}

// namedWeights lists a SavedModel's weights by layer, in the order of the layers.
func namedWeights(dir string) ([]keras.StoredLayer, error) {
	if exists(dir, architectureFile) {
		_, stored, err := ownLayers(dir)
		return stored, err
	}
	checkpoint, objects, err := readObjects(dir)
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	if stored := layersBelow(checkpoint, objects, 0, map[int]bool{}); len(stored) > 0 {
		return stored, nil
	}
	// Keras 3 keeps a list of all variables, and then a copy of each.
	var tensors []keras.Tensor
	seen := map[string]bool{}
	for _, variable := range objects {
		if variable.Key != "" && !seen[variable.Name] && !strings.Contains(strings.ToLower(variable.Key), "optimizer") {
			seen[variable.Name], tensors = true, append(tensors, storedTensor(checkpoint, variable.Name, variable.Key))
		}
	}
	var stored []keras.StoredLayer
	for _, layer := range keras.SplitByLayer(tensors) {
		if layer.Tensors = keras.SortWeights(layer.Tensors); len(layer.Tensors) > 0 {
			stored = append(stored, layer)
		}
	}
	return stored, nil
}

func writeExtra(dir, name string, content []byte) error {
	if err := os.MkdirAll(filepath.Join(dir, extraFolder), 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), content, 0o666)
}
