package keras

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// dialect is a way of writing a model as JSON.
type dialect int

const (
	keras2 dialect = iota // in H5 files; Keras 3 reads it too
	keras3                // in .keras files
)

func (d dialect) serialize(module, class string, settings any) object {
	if d == keras2 {
		return object{"class_name": class, "config": settings}
	}
	return object{"module": module, "class_name": class, "config": settings, "registered_name": nil}
}

// pythonFloat is a number that Python reads as a float even when it is whole, as some arguments must be.
type pythonFloat float64

func (f pythonFloat) MarshalJSON() ([]byte, error) {
	text := strconv.FormatFloat(float64(f), 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return []byte(text), nil
}

// ArchitectureJSON returns a model's layers as Keras 3's to_json would.
func ArchitectureJSON(model *layers.Model) ([]byte, error) { return keras3.toJSON(model) }

func (d dialect) toJSON(model *layers.Model) ([]byte, error) {
	described, err := d.model(model)
	if err != nil {
		return nil, err
	}
	return json.Marshal(described)
}

func (d dialect) model(model *layers.Model) (object, error) {
	var described []object
	for _, node := range model.InKerasOrder() {
		settings, err := d.layerConfig(node)
		if err != nil {
			return nil, fmt.Errorf("layer %q: %w", node.Name, err)
		}
		layer := d.serialize("keras.layers", node.Class, settings)
		layer["name"], layer["inbound_nodes"] = node.Name, d.inboundNodes(node)
		if d == keras3 && keywords(node)["training"] == false {
			layer[inferenceKey] = true
		}
		described = append(described, layer)
	}
	whole := d.serialize("keras.src.models.functional", "Functional", object{"name": safeName(model.Name, "model"), "layers": described,
		"input_layers": firstOutput(model.Input()), "output_layers": firstOutput(model.Output())})
	if d == keras3 {
		whole["registered_name"] = "Functional"
	}
	return whole, nil
}

func firstOutput(node *layers.Node) []any { return []any{node.Name, 0, 0} }

func batchShape(node *layers.Node) []any {
	shape := []any{nil}
	for _, size := range node.Shape {
		shape = append(shape, size)
	}
	return shape
}

// keywords returns those of a node's call. Only a layer that runs otherwise in training takes any.
func keywords(node *layers.Node) object {
	if node.Inference && dependsOnTraining(node) {
		return object{"training": false}
	}
	return object{}
}

func dependsOnTraining(node *layers.Node) bool {
	inTraining := *node
	inTraining.Inference = false
	return node.Class == "BatchNormalization" || inTraining.IsRandom()
}

func (d dialect) inboundNodes(node *layers.Node) []any {
	sources := node.Inputs
	if node.Class == attentionClass { // Keras 3 can pass it a value only in its own form, and Keras 2 needs another config
		d, sources = keras3, slices.Repeat(sources, 2)[:max(2, len(sources))]
	}
	var inputs []any
	for _, input := range sources {
		if d == keras2 {
			inputs = append(inputs, append(firstOutput(input), keywords(node)))
		} else {
			inputs = append(inputs, keras2.serialize("", "__keras_tensor__",
				object{"shape": batchShape(input), "dtype": "float32", "keras_history": firstOutput(input)}))
		}
	}
	switch {
	case inputs == nil:
		return []any{}
	case d == keras2:
		return []any{inputs}
	case len(inputs) > 1 && node.Class != attentionClass:
		inputs = []any{inputs}
	}
	return []any{object{"args": inputs, "kwargs": keywords(node)}}
}

func (d dialect) layerConfig(node *layers.Node) (object, error) {
	if node.Layer == nil {
		key := map[dialect]string{keras2: "batch_input_shape", keras3: "batch_shape"}[d]
		return object{"name": node.Name, "dtype": "float32", key: batchShape(node)}, nil
	}
	spec, err := schema.SpecOf(node.Class, node.Layer)
	if err != nil {
		return nil, err
	}
	settings := object{"name": node.Name, "dtype": "float32"}
	if !node.Trainable && len(node.Weights) > 0 { // Keras 3's SpatialDropout2D takes no such argument
		settings["trainable"] = false
	}
	if node.ActivityRegularizer != nil {
		regularizer, err := schema.SpecOf("", node.ActivityRegularizer)
		if err != nil {
			return nil, err
		}
		settings["activity_regularizer"] = regularizer.Args
	}
	for key, value := range spec.Args {
		if list := asList(value); key == "axis" && len(list) == 1 {
			value = list[0]
		}
		if initializer, ok := value.(map[string]any); ok && !layers.KerasKnowsInitializer(fmt.Sprint(initializer["class_name"])) {
			continue
		}
		settings[key] = value
	}
	delete(settings, "data_format") // not every layer takes it in Keras 2
	switch {
	case node.Class == "LeakyReLU" && d == keras2:
		settings["alpha"] = settings["negative_slope"]
		delete(settings, "negative_slope")
	case node.Class == "EinsumDense": // after a null, Keras does not know the size
		settings["output_shape"] = node.Shape[len(node.Shape)-len(node.Layer.(*layers.EinsumDense).OutputShape):]
	case node.Class == "RandomContrast" && d == keras2:
		delete(settings, "value_range")
	case node.Class == "Normalization" && d == keras2:
		settings["axis"] = -1 // see exportedWeights
	}
	return settings, nil
}

// exportedWeights returns a node's weights in the shapes that [dialect.layerConfig] implies. Keras 3
// drops `axis: null` from H5 files, so such a Normalization repeats its statistics for each channel.
func (d dialect) exportedWeights(node *layers.Node) []*layers.Weight {
	normalization, is := node.Layer.(*layers.Normalization)
	if !is || normalization.Axis != nil || d == keras3 || len(node.Weights) == 0 {
		return node.Weights
	}
	weights, channels := slices.Clone(node.Weights), node.Shape[len(node.Shape)-1]
	for i, weight := range weights[:2] {
		weights[i] = &layers.Weight{Name: weight.Name, Shape: layers.Shape{channels}, Values: slices.Repeat(weight.Values, channels)}
	}
	return weights
}
