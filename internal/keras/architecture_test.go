package keras

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// functionalJSON wraps layers, which start from "in" and end in "out", as Keras 2 does.
func functionalJSON(inner string) string {
	return `{"class_name": "Model", "config": {"input_layers": [["in", 0, 0]], "output_layers": [["out", 0, 0]], "layers": [
		{"class_name": "InputLayer", "name": "in", "inbound_nodes": [], "config": {"batch_input_shape": [null, 4, 4, 3]}}, ` + inner + `]}}`
}

func sequentialJSON(inner string) string {
	return `{"class_name": "Sequential", "config": {"build_input_shape": [null, 4, 4, 3], "layers": [` + inner + `]}}`
}

// afterConvolution is a model whose output is a layer on its input and on a convolution of that name.
func afterConvolution(name, layer string) string {
	return functionalJSON(fmt.Sprintf(`{"class_name": "Conv2D", "name": %q, "inbound_nodes": [[["in", 0, 0]]], "config": {"filters": 3, "kernel_size": 1}},
		{"name": "out", "inbound_nodes": [[["in", 0, 0], [%[1]q, 0, 0]]], %s}`, name, layer))
}

const scalingLambda = `"class_name": "Lambda", "config": {"function": ["4wIA", null, null], "arguments": {"scale": 0.1}, "module": "%s"}`

// dialects holds forms that the installed Keras versions no longer write, and the nodes that each gives.
var dialects = map[string]string{
	// Keras 2.0: a bare list, and the shape on the first layer.
	`{"class_name": "Sequential", "config": [{"class_name": "Flatten", "config": {"name": "f", "batch_input_shape": [null, 2, 3]}}]}`: "f:Flatten[6]",
	// InceptionResNetV2 up to Keras 2.11.
	afterConvolution("block17_1_conv", fmt.Sprintf(scalingLambda, "tensorflow.python.keras.applications.inception_resnet_v2")): "" +
		"block17_1_conv:Conv2D[4 4 3] out_scale:Rescaling[4 4 3] out:Add[4 4 3]",
	afterConvolution("block8_1_conv", fmt.Sprintf(scalingLambda, "keras_applications.inception_resnet_v2")): "" +
		"block8_1_conv:Conv2D[4 4 3] out_scale:Rescaling[4 4 3] out:Add[4 4 3]",
	// TensorFlow 2.0 to 2.3.
	functionalJSON(`{"class_name": "TensorFlowOpLayer", "name": "bgr", "inbound_nodes": [[["in", 0, 0, {}]]],
			"config": {"node_def": {"op": "StridedSlice"}, "constants": {"1": [0, 0], "2": [0, 0], "3": [1, -1]}}},
		{"class_name": "TensorFlowOpLayer", "name": "out", "inbound_nodes": [[["bgr", 0, 0, {}]]],
			"config": {"node_def": {"op": "RealDiv"}, "constants": {"1": 127.5}}}`): "bgr:Conv2D[4 4 3] out:Rescaling[4 4 3]",
	sequentialJSON(`{"class_name": "BatchNormalizationV1", "config": {"name": "conv1/bn", "scale": 1, "renorm": false, "adjustment": null}},
		{"class_name": "ReLU", "config": {"name": "conv1_bn", "max_value": {"type": "ndarray", "value": 6.0}}},
		{"class_name": "RandomHeight", "config": {"name": "_", "factor": 0.2}},
		{"class_name": "Dense", "config": {"name": "d", "units": 2, "activation": "hard_swish", "kernel_initializer": {"class_name": "Mine"}}}`): "" +
		"conv1_bn:BatchNormalization[4 4 3] conv1_bn_1:ReLU[4 4 3] layer:Identity[4 4 3] d:Dense[4 4 2] " +
		"d_activation_gate_slope:Rescaling[4 4 2] d_activation_gate:ReLU[4 4 2] d_activation:Multiply[4 4 2]",
}

func TestOlderDialects(t *testing.T) {
	for text, want := range dialects {
		architecture, err := ParseArchitecture([]byte(text), "", Image{})
		testkit.Must(t, err)
		var got []string
		for _, node := range architecture.Model.Nodes[1:] {
			got = append(got, fmt.Sprint(node.Name, ":", node.Class, []int(node.Shape)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

var refused = map[string]string{
	`{"class_name": "Sequential", "keras_version": "1.2.2", "config": []}`:                                                         "Keras 1.2.2",
	sequentialJSON(`{"class_name": "Dense", "module": "mine", "registered_name": "Dense", "config": {"name": "d", "units": 1}}`):   "custom layer",
	sequentialJSON(`{"class_name": "MaxPooling2D", "config": {"name": "pool", "data_format": "channels_first"}}`):                  `"pool"`,
	functionalJSON(`{"class_name": "ReLU", "name": "out", "inbound_nodes": [[["out", 0, 0]]]}`):                                    "damaged",
	functionalJSON(`{"class_name": "BatchNormalization", "name": "out", "inbound_nodes": [[["in", 0, 0, {"training": true}]]]}`):   "training=True",
	functionalJSON(`{"class_name": "TrueDivide", "name": "out", "inbound_nodes": [{"args": [2, ["in", 0, 0]]}]}`):                  "arithmetic",
	functionalJSON(`{"class_name": "Multiply", "name": "out", "inbound_nodes": [{"args": [["in", 0, 0], [[1], [2], [3], [4]]]}]}`): "arithmetic",

	// A user's layers that are named like those of Keras' applications.
	afterConvolution("block8_1_conv", fmt.Sprintf(scalingLambda, "__main__")):                                                                                "Lambda",
	afterConvolution("block8_1_conv", `"class_name": "CustomScaleLayer", "module": "mine", "registered_name": "CustomScaleLayer", "config": {"scale": 0.1}`): "custom layer",
	afterConvolution("block8_1_conv", `"class_name": "CustomScaleLayer", "module": null, "registered_name": "CustomScaleLayer", "config": {"scale": 0.1}`):   "custom layer",
	afterConvolution("block8_1_conv", `"class_name": "CustomScaleLayer", "config": {"scale": 0.1, "shift": 1}`):                                              "custom layer",
	afterConvolution("mine", `"class_name": "CustomScaleLayer", "config": {"scale": 0.1}`):                                                                   "custom layer",
	sequentialJSON(`{"class_name": "LayerScale", "config": {"name": "s", "init_values": 1, "projection_dim": 3}}`):                                           "custom layer",
	sequentialJSON(`{"class_name": "StochasticDepth", "config": {"name": "s", "drop_path_rate": 0.1}}`):                                                      "custom layer",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		if _, err := ParseArchitecture([]byte(text), "", Image{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

// Names such as conv2d_1_1/kernel:0, from a graph that had the layer twice, leave only the order.
func TestNestedWeightsWithoutUsableNamesComeTrainableFirst(t *testing.T) {
	architecture, err := ParseArchitecture([]byte(sequentialJSON(`{"class_name": "BatchNormalization", "config": {"name": "a"}},
		{"class_name": "BatchNormalization", "config": {"name": "frozen", "trainable": false}},
		{"class_name": "BatchNormalization", "config": {"name": "b"}}`)), "", Image{})
	testkit.Must(t, err)
	var group StoredLayer
	for i := range 12 {
		group.Tensors = append(group.Tensors, Tensor{fmt.Sprint("param_", i), []int{3}, func() ([]float32, error) { return []float32{float32(i)}, nil }, false})
	}
	testkit.Must(t, architecture.FillInOrder(unnest(architecture.root.leaves(), group)))
	var got []float32
	for _, weight := range architecture.Model.Weights() {
		got = append(got, weight.Values...)
	}
	if want := []float32{0, 1, 4, 5, 6, 7, 8, 9, 2, 3, 10, 11}; !slices.Equal(got, want) {
		t.Errorf("the weights got the tensors %v, want %v", got, want)
	}
}

// Keras stores a nested EfficientNet's Normalization last, since it is not trained.
func TestANestedLayerIsFoundUnderAnotherNumber(t *testing.T) {
	leaves := []*part{{name: "normalization", key: "normalization"}, {name: "stem_conv", key: "conv2d"}}
	got := inOrderOf(leaves, []StoredLayer{{Name: "stem_conv"}, {Name: "normalization_3"}})
	if len(got) != 2 || got[0].Name != "normalization_3" || got[1].Name != "stem_conv" {
		t.Errorf("got the order %v", got)
	}
}

func FuzzArchitecture(f *testing.F) {
	for _, seeds := range []map[string]string{dialects, refused} {
		for text := range seeds {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		ParseCompile(text)
		first, err := ParseArchitecture(text, "", Image{})
		if err != nil {
			return
		}
		written, err := ArchitectureJSON(first.Model)
		testkit.Must(t, err)
		second, err := ParseArchitecture(written, "", Image{})
		testkit.Must(t, err)
		if !slices.EqualFunc(first.Model.InKerasOrder(), second.Model.Nodes, func(a, b *layers.Node) bool { return slices.Equal(a.Shape, b.Shape) }) {
			t.Errorf("the model changed on being written as %s", written)
		}
	})
}

func TestHasOtherLoss(t *testing.T) {
	for text, want := range map[string]bool{
		``: false, `{"compile_config": {"loss": null}}`: false, `{"loss": ["categorical_crossentropy"]}`: false,
		`{"loss": "mse"}`: true, `{"training_config": {"loss": {"class_name": "Hinge"}}}`: true,
	} {
		if got := HasOtherLoss([]byte(text)); got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
