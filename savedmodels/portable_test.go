package savedmodels

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// portableCase is a file with its input, and the outputs that Staghorn gives, by name.
type portableCase struct {
	Path   string    `json:"path"`
	Shape  []int     `json:"shape"`
	Images []float32 `json:"images"`

	name      string
	want      map[string][]float32
	tolerance float64
	// check, if not nil, looks at the file's ops and notes.
	check func(t *testing.T, ops []string, notes string)
}

// inBothFormats has write make a file of each format for a case.
func (c portableCase) inBothFormats(t *testing.T, write func(path string) error) (cases []portableCase) {
	for _, ending := range []string{".onnx", ".tflite"} {
		c.Path = filepath.Join(t.TempDir(), "model"+ending)
		if err := write(c.Path); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		cases = append(cases, c)
	}
	return cases
}

func runPortable(t *testing.T, cases []portableCase) {
	var seen []struct {
		Outputs      map[string]map[string][]float32
		Ops          []string
		Notes, Error string
	}
	testkit.Python(t, "testdata/run_portable.py", cases, &seen)
	for i, c := range cases {
		t.Run(c.name+filepath.Ext(c.Path), func(t *testing.T) {
			if len(seen[i].Outputs) == 0 || slices.Contains(seen[i].Ops, "CUSTOM") {
				t.Fatalf("%s; its ops are %v", seen[i].Error, seen[i].Ops)
			}
			for runtime, outputs := range seen[i].Outputs {
				if len(outputs) != len(c.want) {
					t.Errorf("%s gives %d outputs, want %d", runtime, len(outputs), len(c.want))
				}
				for name, want := range c.want {
					testkit.Close(t, name+" in "+runtime, outputs[name], want, c.tolerance)
					t.Logf("%s is off by %.2g", runtime, testkit.RelativeError(outputs[name], want))
				}
			}
			if c.check != nil {
				c.check(t, seen[i].Ops, seen[i].Notes)
			}
		})
	}
}

// bareCase compares a model alone, without a recipe, on a batch of two.
func bareCase(t *testing.T, name string, model *layers.Model, kernels quantized.Kernels) portableCase {
	c := portableCase{name: name, Shape: append([]int{2}, model.Input().Shape...), tolerance: 1e-4}
	if c.Images = noise(layers.Shape(c.Shape).Size(), 255); !(&Description{Model: model}).takesRawPixels() {
		for i, level := range c.Images {
			c.Images[i] = level/127.5 - 1
		}
	}
	predictor, err := network.NewPredictor(model, network.Options{Threads: 1, StockOps: true, Int8: kernels})
	testkit.Must(t, err)
	defer predictor.Close()
	batch, err := tf.TensorOf(c.Images, c.Shape...)
	testkit.Must(t, err)
	defer batch.Free()
	prediction, err := predictor.Predict(batch)
	testkit.Must(t, err)
	c.want = map[string][]float32{"y": prediction.Output}
	return c
}

func bareWriter(lowered layers.Lowered) func(path string) error {
	lowered.Graph.Outputs = lowered.Graph.Outputs[:1]
	file := ops.File{Graph: fold.Graph(lowered.Graph, valuesOf(lowered)), Input: imagesInput, Outputs: []string{"y"}}
	return func(path string) error {
		content, err := portableFormats[endingOf(path)](file)
		if err != nil {
			return err
		}
		return os.WriteFile(path, content, 0o666)
	}
}

// foldedLayers have ops that may be joined, beside others that must not be, as their results are read twice.
var foldedLayers = []string{
	`{Conv2D: {filters: 4, kernel_size: 1, name: a}}, {BatchNormalization: {name: b}}, {ReLU: {name: c}}, {Concatenate: {inputs: [a, b, c]}}`,
	`{Conv2D: {filters: 4, kernel_size: 1, name: a}}, {Rescaling: {scale: 1}}, {Rescaling: {scale: -2, name: b}}, {Add: {inputs: [a, b]}}, ReLU`,
	`{Dense: {units: 4, name: a}}, Flatten, {Reshape: {target_shape: [9, 8, 4]}}, {Rescaling: {scale: 3, name: b}}, {Add: {inputs: [a, b]}}`,
	`{Rescaling: {scale: 2, offset: 1, name: a}}, Normalization, {BatchNormalization: {name: b}}, {Multiply: {inputs: [a, b]}}`,
	`{LayerNormalization: {center: false, name: a}}, {Rescaling: {scale: 1, offset: [1, 2, 3, 4], name: b}}, {Multiply: {inputs: [a, b]}}`,
	`{ZeroPadding2D: {padding: [[1, 1], [0, 1]]}}, {Conv2D: {filters: 4, kernel_size: 3, strides: 2}}, ZeroPadding2D, {DepthwiseConv2D: {kernel_size: 3, strides: 2}}`,
	`ZeroPadding2D, {Conv2D: {filters: 4, kernel_size: 3, padding: same}}`,
	`ReLU, ZeroPadding2D, {MaxPooling2D: {pool_size: 3, strides: 2}}, {Rescaling: {scale: -1}}, ZeroPadding2D, MaxPooling2D`,
	`ReLU, {ZeroPadding2D: {padding: 2}}, MaxPooling2D`,
	`{Resizing: {height: 27, width: 12, interpolation: nearest}}, {Resizing: {height: 6, width: 31, interpolation: bicubic}}`,
}

func layerCases(t *testing.T) (cases []portableCase) {
	rows := slices.Clone(testkit.LayerCases)
	for _, name := range layers.Activations() {
		rows = append(rows, testkit.LayerCase{Layers: fmt.Sprintf(`{Rescaling: {scale: 7}}, {Activation: {activation: %s}}`, name)})
	}
	for _, written := range foldedLayers {
		rows = append(rows, testkit.LayerCase{Layers: written})
	}
	for i, row := range rows {
		if row.Input == nil {
			row.Input = []int{9, 8, 4}
		}
		model := newModel(t, "["+row.Layers+"]", row.Input...)
		cases = append(cases, bareCase(t, fmt.Sprint(i, "-", model.Output().Class), model, nil).inBothFormats(t, bareWriter(model.Lower(false)))...)
	}
	return cases
}

// newBase has weights that keep the size of the signal, so that the last features still depend on the image.
func newBase(t *testing.T, name string, side int, options applications.Options) *layers.Model {
	model, err := applications.New(name, layers.Shape{side, side, 3}, options)
	testkit.Must(t, err)
	random, gain := rand.New(rand.NewPCG(1, 2)), 5.0
	if strings.HasPrefix(name, "EfficientNetB") || name == "MobileNetV3Large" { // Swish and the gates each halve a small signal
		gain = 6
	}
	for _, weight := range model.Weights() {
		centre, spread, shape := 0.0, 0.02, weight.Shape
		switch {
		case weight.Name == "gamma" || weight.Name == "moving_variance" || weight.Name == "variance":
			centre, spread = 1, 0.2
		case strings.HasSuffix(weight.Name, "kernel"):
			inputs := shape.Size() / shape[len(shape)-1]
			if len(shape) == 4 && shape[3] == 1 { // depthwise
				inputs = shape[0] * shape[1]
			}
			spread = math.Sqrt(gain / max(float64(inputs), gain))
		}
		weight.Values = make([]float32, shape.Size())
		for i := range weight.Values {
			weight.Values[i] = float32(centre + spread*(2*random.Float64()-1))
		}
	}
	return model
}

var miniDINOv2 = applications.Options{Transformer: applications.Transformer{Patch: 14, Width: 32, Depth: 2, Heads: 2, Hidden: 64, Registers: 1, Epsilon: 1e-6}}

func baseCase(t *testing.T, name string, model *layers.Model) []portableCase {
	c := bareCase(t, name, model, nil)
	if y := c.want["y"]; testkit.RelativeError(y[:len(y)/2], y[len(y)/2:]) < 0.01 {
		t.Errorf("%s: another image changes the features by only %.2g", name, testkit.RelativeError(y[:len(y)/2], y[len(y)/2:]))
	}
	c.check = func(t *testing.T, ops []string, _ string) {
		transposes := len(slices.DeleteFunc(slices.Clone(ops), func(op string) bool { return !strings.EqualFold(op, "Transpose") }))
		if transposes > 2 && name != "DINOv2" && !strings.HasPrefix(name, "ConvNeXt") {
			t.Errorf("has %d transposes, want no more than one at each end", transposes)
		}
	}
	return c.inBothFormats(t, bareWriter(model.Lower(false)))
}

// classifierCases go through Save, and cover the kinds of normalizing and of outputs.
func classifierCases(t *testing.T) (cases []portableCase) {
	const pooled = `{Conv2D: {filters: 4, kernel_size: 3, padding: same, activation: tanh}}, Flatten, `
	for i, row := range []struct {
		recipe, layers string
		input          []int
		kind           outputKind
		twoOutputs     bool
	}{
		{recipe: `{preprocess_input: torch}`, layers: pooled + `{Dense: {units: 3, activation: softmax}}`},
		{recipe: `{preprocess_input: caffe, rescale: 0.01, filters: [median_blur: 3]}`, layers: pooled + `{Dense: {units: 1, activation: sigmoid}}`},
		{recipe: `{preprocess_input: caffe, samplewise_std_normalization: true, mean: [0.1, 0.2, 0.3], std: 2}`, layers: pooled + `{Dense: 3}`, twoOutputs: true},
		{recipe: `{rescale: 0.01, samplewise_center: true}`, layers: `{Dense: 1}`, input: []int{6 * 6 * 3}, twoOutputs: true},
		{recipe: `{rescale: 0.01}`, layers: `Flatten, {Dense: 3}`, input: []int{6, 5}, kind: probabilities, twoOutputs: true},
		{recipe: `{rescale: 0.1}`, layers: `Flatten, {Dense: 1}`, kind: probabilities, twoOutputs: true},
	} {
		if row.input == nil {
			row.input = []int{6, 5, 3}
		}
		d := &Description{Model: newModel(t, "["+row.layers+"]", row.input...), outputKind: row.kind, Compile: &config.Compile{Optimizer: config.Spec{Name: "SGD"}}}
		d.Classes, d.Preprocess = []string{"ĉoral", `"b"`, "c"}[:max(2, d.Model.Output().Shape.Size())], new(d.defaultPreprocess())
		testkit.Must(t, schema.Unmarshal([]byte(row.recipe), d.Preprocess))
		classifier, c := start(t, d), portableCase{name: fmt.Sprint("classifier-", i), want: map[string][]float32{}, tolerance: 1e-4}
		shape := classifier.imageShape()
		c.Shape = append([]int{3}, shape...)
		for levels := range slices.Chunk(noise(3*shape.Size(), 256), shape.Size()) {
			pixels, input := &preprocessing.Pixels{Height: shape[0], Width: shape[1], Channels: shape[2]}, make([]float32, len(levels))
			for _, level := range levels {
				pixels.Data, c.Images = append(pixels.Data, uint8(level)), append(c.Images, float32(uint8(level)))
			}
			classifier.Recipe.Normalize(input, pixels)
			scores := predict(t, classifier, input).Output
			for _, probability := range classifier.Probabilities(scores)[classifier.Task().FirstClass():] {
				c.want[probabilitiesOutput] = append(c.want[probabilitiesOutput], float32(probability))
			}
			if row.twoOutputs {
				c.want[scoresOutput] = append(c.want[scoresOutput], scores...)
			}
		}
		c.check = func(t *testing.T, _ []string, notes string) {
			var read Description
			testkit.Must(t, read.readNotes([]byte(notes)))
			recipe := *read.Preprocess
			if recipe.Rescale--; recipe.StatesScaling() || recipe.TargetSize != d.Preprocess.TargetSize || len(recipe.Filters) != len(d.Preprocess.Filters) ||
				!slices.Equal(read.Classes, d.Classes) || read.outputKind != probabilities || read.Compile != nil {
				t.Errorf("the notes are %s", notes)
			}
		}
		cases = append(cases, c.inBothFormats(t, func(path string) error { return d.Save(path, false) })...)
	}
	return cases
}

func TestPortableFilesAgreeWithTheirRuntimes(t *testing.T) {
	t.Parallel()
	runPortable(t, slices.Concat(layerCases(t), classifierCases(t), int8Cases(t),
		baseCase(t, "MobileNetV3Small", newBase(t, "MobileNetV3Small", 40, applications.Options{Timm: true})),
		baseCase(t, "DINOv2", newBase(t, "DINOv2", 28, miniDINOv2))))
}

func TestPortableFilesOfEveryBase(t *testing.T) {
	if os.Getenv("STAGHORN_ALL_APPLICATIONS") == "" {
		t.Skip("needs STAGHORN_ALL_APPLICATIONS=1")
	}
	only := regexp.MustCompile(os.Getenv("STAGHORN_ONLY_APPLICATIONS"))
	for _, name := range slices.DeleteFunc(applications.Names(), func(name string) bool { return !only.MatchString(name) }) {
		t.Run(name, func(t *testing.T) {
			cases := baseCase(t, name, newBase(t, name, 84, applications.Options{}))
			if applications.Describe(name).Timm != nil {
				cases = append(cases, baseCase(t, name+"-timm", newBase(t, name, 84, applications.Options{Timm: true}))...)
			}
			runPortable(t, cases)
		})
	}
}

func TestAnOpThatAFormatLacksNamesItsLayer(t *testing.T) {
	model := newModel(t, `[{GaussianNoise: {stddev: 1, name: shake}}]`, 4, 4, 3)
	for ending := range portableFormats {
		wantError(t, bareWriter(model.Lower(true))(filepath.Join(t.TempDir(), "model"+ending)), `the layer "shake"`, "lacks")
	}
}

func TestPortableFilesAreWholeAndRepeatable(t *testing.T) {
	for ending := range portableFormats {
		d, folder := smallClassifier(t), t.TempDir()
		path := filepath.Join(folder, "model"+ending)
		var contents [2][]byte
		for i := range contents {
			testkit.Must(t, d.Save(path, true))
			contents[i], _ = os.ReadFile(path)
		}
		if len(contents[0]) == 0 || !bytes.Equal(contents[0], contents[1]) {
			t.Errorf("%s differs between two saves", ending)
		}
		wantError(t, d.Save(path, false), "exists")
		_, err := Read(path, Options{})
		wantError(t, err, "for other runtimes")
		d.Preprocess = nil
		wantError(t, d.Save(filepath.Join(folder, "other"+ending), false), ErrScalingUnknown.Error())
		if entries, _ := os.ReadDir(folder); len(entries) != 1 {
			t.Errorf("the folder holds %v, want only the first model", entries)
		}
	}
}
