package savedmodels

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var formats = []string{"model.h5", "model.keras", "saved_model"}

// manyLayers has branches whose order here is not Keras', with weights of equal shapes.
const manyLayers = `
- Resizing: {height: 14, width: 13, crop_to_aspect_ratio: true}
- RandomFlip
- RandomRotation: 0.2
- RandomZoom: 0.2
- RandomTranslation: {height_factor: 0.1, width_factor: [-0.1, 0.2]}
- RandomContrast: {factor: 0.3, value_range: [0, 1]}
- RandomBrightness: {factor: 0.3, value_range: [0, 1]}
- GaussianNoise: 1
- Rescaling: {scale: [2, 3, 4], offset: -1}
- Normalization
- Normalization: {axis: null}
- Normalization: {axis: null, mean: 0.5, variance: 2}
- Normalization: {mean: [0, 1, 0.5], variance: [1, 2, 3], invert: true}
- CenterCrop: {height: 12, width: 12}
- ZeroPadding2D: {padding: [[0, 1], [2, 0]]}
- Cropping2D: {cropping: [[1, 0], [1, 1]]}
- Conv2D: {name: stem, filters: 4, kernel_size: 3, strides: 2, padding: same, kernel_regularizer: {l2: 0.01},
    kernel_constraint: max_norm, bias_constraint: non_neg, kernel_initializer: he_normal}
- Conv2D: {name: short, filters: 4, kernel_size: 1, trainable: false}
- Conv2D: {filters: 4, kernel_size: 1, inputs: stem, kernel_initializer: orthogonal}
- BatchNormalization: {scale: false}
- LeakyReLU: 0.1
- Conv2D: {filters: 4, kernel_size: 3, padding: same, dilation_rate: 2}
- PReLU: {name: long, shared_axes: [1, 2]}
- Add: {name: sum, inputs: [short, long]}
- DepthwiseConv2D: {name: depthwise, kernel_size: 3, padding: same, inputs: stem}
- Multiply: {name: product, inputs: [sum, depthwise]}
- Subtract: {name: difference, inputs: [long, short]}
- Maximum: {name: most, inputs: [product, difference]}
- Minimum: {name: least, inputs: [sum, stem]}
- Average: {name: mean, inputs: [most, least, stem]}
- SpatialDropout2D: 0.2
- UpSampling2D
- SeparableConv2D: {filters: 6, kernel_size: 3, depth_multiplier: 2, activity_regularizer: {l1: 0.0001}}
- BatchNormalization
- ELU: 0.5
- Permute: [2, 1, 3]
- EinsumDense: {equation: "abcd,de->abce", output_shape: [null, null, 6], bias_axes: e}
- MaxPooling2D
- ReLU: {max_value: 6, negative_slope: 0.1}
- AveragePooling2D: {name: pooled, pool_size: 2, strides: 1, padding: same}
- GlobalMaxPooling2D: {name: peaks}
- GlobalAveragePooling2D: {inputs: pooled, keepdims: true}
- Flatten: {name: means}
- Reshape: {name: all, inputs: pooled, target_shape: [-1]}
- Concatenate: {inputs: [peaks, all, means]}
- LayerNormalization
- Dropout: {rate: 0.5, noise_shape: [null, 1], seed: 3}
- GaussianDropout: 0.5
- Activation: tanh
- Dense: 3
- Softmax
`

func everyActivation() string {
	var written strings.Builder
	written.WriteString("- Flatten\n")
	for _, name := range layers.Activations() {
		fmt.Fprintf(&written, "- Dense: {name: %s, units: 2, activation: %[1]s, inputs: flatten}\n", name)
	}
	return fmt.Sprintf("%s- Concatenate: {inputs: [%s]}\n- Dense: 3", &written, strings.Join(layers.Activations(), ", "))
}

func compiled(d *Description, optimizer, loss config.Spec) *Description {
	topK := config.Named("TopKCategoricalAccuracy", config.Args{"k": 1, "name": "top_1"})
	metrics := map[string][]config.Spec{
		"CategoricalCrossentropy":       {topK, config.Named("AUC", config.Args{"num_thresholds": 50, "name": "auc"})},
		"SparseCategoricalCrossentropy": {config.Named("Sparse"+topK.Name, topK.Args)},
		"BinaryCrossentropy":            {config.Named("Recall", config.Args{"thresholds": 0.25, "name": "recall"})},
	}
	d.Compile = &config.Compile{Optimizer: optimizer, Loss: &loss, Metrics: append([]config.Spec{{Name: "accuracy"}}, metrics[loss.Name]...)}
	return d
}

func exportCases(t *testing.T) []*Description {
	cases := []*Description{
		compiled(describe(newModel(t, manyLayers, 9, 10, 3), "ĉoral", "null", "1"),
			config.Named("AdamW", config.Args{"learning_rate": 0.01, "weight_decay": 0.004, "amsgrad": false, "clipnorm": nil}),
			config.Named("CategoricalCrossentropy", config.Args{"from_logits": false, "label_smoothing": 0})),
		compiled(describe(newModel(t, everyActivation(), 3, 3, 1), "a", "b", "c"),
			config.Named("SGD", config.Args{"learning_rate": 1, "momentum": 0, "nesterov": true, "decay": 1e-6, "clipvalue": 0, "weight_decay": 0.1}),
			config.Named("SparseCategoricalCrossentropy", config.Args{"from_logits": true, "label_smoothing": 0})),
		compiled(describe(newModel(t, `[Flatten, {Dense: {units: 1, activation: sigmoid}}]`, 4, 4, 3), "no", "yes"),
			config.Named("RMSprop", config.Args{"learning_rate": map[string]any{"CosineDecay": 0.1}, "rho": 0.9, "centered": true}),
			config.Named("BinaryCrossentropy", config.Args{"from_logits": false})),
	}
	// A layer that those lack is exported as its row has it.
	for _, class := range layers.Classes() {
		row := slices.IndexFunc(testkit.LayerCases, func(c testkit.LayerCase) bool { return slices.Contains(words.FindAllString(c.Layers, -1), class) })
		if row >= 0 && !hasClass(cases, class) {
			model := newModel(t, "[{Conv2D: {filters: 4, kernel_size: 1, name: first}}, "+strings.ReplaceAll(testkit.LayerCases[row].Layers, "input_layer", "first")+
				", Flatten, {Dense: {units: 2, activation: softmax}}]", 9, 8, 3)
			cases = append(cases, compiled(describe(model, "a", "b"), config.Named("SGD", config.Args{"learning_rate": 1}),
				config.Named("SparseCategoricalCrossentropy", config.Args{"from_logits": false})))
		}
	}
	return cases
}

var words = regexp.MustCompile(`\w+`)

func hasClass(cases []*Description, class string) bool {
	return slices.ContainsFunc(cases, func(d *Description) bool {
		return slices.ContainsFunc(d.Model.Nodes, func(node *layers.Node) bool { return node.Class == class })
	})
}

func saveAll(t *testing.T, d *Description) string {
	folder := t.TempDir()
	for _, name := range formats {
		testkit.Must(t, d.Save(filepath.Join(folder, name), false))
	}
	return folder
}

func TestExportsCoverEveryLayer(t *testing.T) {
	cases := exportCases(t)
	for _, class := range layers.Classes() {
		if !hasClass(cases, class) {
			t.Errorf("no exported model has %s; add a row to testkit.LayerCases", class)
		}
	}
}

func TestExportsAgreeWithPython(t *testing.T) {
	t.Parallel()
	labels, cases := []int{0, 1, 1, 0}, exportCases(t)
	var request []map[string]any
	for i, d := range cases {
		shape := append([]int{len(labels)}, d.Model.Input().Shape...)
		request = append(request, map[string]any{
			"folder": saveAll(t, d), "shape": shape, "images": noise(layers.Shape(shape).Size(), 1), "labels": labels, "one_hot": i == 0,
			"attention": hasClass(cases[i:i+1], "MultiHeadAttention")})
	}
	var seen []struct {
		Outputs    map[string][]float32
		Losses     map[string][]float32
		Optimizers map[string]string
		Variables  int
		Trainable  []int
		Classes    [3][]string
	}
	testkit.Python(t, "testdata/load_exports.py", request, &seen)
	for i, d := range cases {
		c := start(t, d)
		prediction := predict(t, c, request[i]["images"].([]float32))
		loaders := 5
		if request[i]["attention"] == true { // Keras 2 is not among them
			loaders--
		}
		if len(seen[i].Outputs) != loaders || seen[i].Variables != len(d.Model.Weights()) {
			t.Errorf("model %d: %d loaders and %d variables", i, len(seen[i].Outputs), seen[i].Variables)
		}
		if want := slices.Repeat([]int{len(d.Model.TrainedWeights())}, loaders-1); !slices.Equal(seen[i].Trainable, want) {
			t.Errorf("model %d: Keras trains %v weights, want %v", i, seen[i].Trainable, want)
		}
		for loader, output := range seen[i].Outputs {
			testkit.Close(t, fmt.Sprint("model ", i, " in ", loader), prediction.Output, output, 1e-5)
		}
		scores := [2]float32{prediction.Penalty, 0} // loss and accuracy
		for at, label := range labels {
			output := prediction.Output[at*c.Outputs():][:c.Outputs()]
			scores[0] -= float32(math.Log(c.Probabilities(output)[label])) / float32(len(labels))
			if c.Result(output).Index == label {
				scores[1] += 1 / float32(len(labels))
			}
		}
		for loader, want := range seen[i].Losses {
			testkit.Close(t, fmt.Sprint("evaluating model ", i, " in ", loader), scores[:], want[:2], 1e-5)
			if len(want) != 1+len(d.Compile.Metrics) {
				t.Errorf("%s evaluates model %d to %v, want the loss and %v", loader, i, want, d.Compile.Metrics)
			}
			if !strings.HasPrefix(d.Compile.Optimizer.Name, seen[i].Optimizers[loader]) {
				t.Errorf("model %d has the optimizer %s in %s", i, seen[i].Optimizers[loader], loader)
			}
		}
		if want := [3][]string{d.Classes, d.Classes, d.Classes}; !reflect.DeepEqual(seen[i].Classes, want) {
			t.Errorf("Python reads the classes %q, want %q", seen[i].Classes, want)
		}
	}
}

func TestSavingLosesNothing(t *testing.T) {
	asJSON := func(d *Description) string {
		text, err := schema.MarshalJSON([]any{d.Preprocess, d.Classes, d.Compile, d.TrainedOn})
		testkit.Must(t, err)
		total, trainable := d.Model.Parameters()
		return fmt.Sprint(string(text), total-trainable > 0, trainable)
	}
	for _, d := range exportCases(t) {
		d.TrainedOn = []dataset.Fingerprint{{1, 2}, {15: 3}}
		d.Preprocess.Filters, d.Preprocess.Mean = []config.Spec{config.Named("gaussian_blur", config.Args{"kernel_size": 3})}, []float64{1.0 / 3}
		folder, images := saveAll(t, d), noise(2*d.Model.Input().Shape.Size(), 1)
		want := predict(t, start(t, d), images)
		for _, name := range append(formats, ".", "saved_model/saved_model.pb") {
			c := load(t, filepath.Join(folder, name), Options{})
			if got := asJSON(&c.Description); got != asJSON(d) {
				t.Errorf("%s holds\n%s, want\n%s", name, got, asJSON(d))
			}
			got := predict(t, c, images)
			testkit.Close(t, name, append(got.Output, got.Penalty), append(want.Output, want.Penalty), 1e-6)
		}
	}
}

func TestTheSameModelGivesTheSameBytes(t *testing.T) {
	d := smallClassifier(t)
	first, second := saveAll(t, d), saveAll(t, d)
	for _, name := range []string{"model.h5", "model.keras", "saved_model/saved_model.pb", "saved_model/variables/variables.index"} {
		a, errA := os.ReadFile(filepath.Join(first, name))
		b, errB := os.ReadFile(filepath.Join(second, name))
		if errA != nil || errB != nil || !bytes.Equal(a, b) {
			t.Errorf("%s differs between two saves (%v, %v)", name, errA, errB)
		}
	}
}

func TestSaveReplacesOnlyWhenAskedAndOnlyModels(t *testing.T) {
	d := smallClassifier(t)
	folder := saveAll(t, d)
	d.Classes = []string{"x", "y", "z"}
	for _, name := range formats {
		path := filepath.Join(folder, name)
		if err := d.Save(path, false); !errors.Is(err, fs.ErrExist) {
			t.Errorf("saving over %s: got %v", name, err)
		}
		testkit.Must(t, d.Save(path, true))
		if got := load(t, path, Options{}).Classes; !slices.Equal(got, d.Classes) {
			t.Errorf("%s was not replaced: its classes are %q", name, got)
		}
	}
	wantError(t, d.Save(folder, true), "never replaced")
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "saved_model", "thesis.txt"), nil, 0o666))
	wantError(t, d.Save(filepath.Join(folder, "saved_model"), true), "thesis.txt")

	d.Model.Output().Weights[0].Values = nil
	wantError(t, d.Save(filepath.Join(folder, "other.h5"), false), "dense/kernel")
	if entries, _ := os.ReadDir(folder); len(entries) != len(formats) {
		t.Errorf("the folder holds %v, want only the three models", entries)
	}
}
