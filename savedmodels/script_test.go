package savedmodels

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// awkwardNames would end a string literal, or run as code, if a script held them as they are.
var awkwardNames = []string{`"""); raise SystemExit(7) #`, "line\nbreak\\ {x} \u202e\x00", "ĉoral 🐠"}

// scriptCase is a recipe, the last layer of a model whose scores move with every pixel, and an ending.
type scriptCase struct{ recipe, head, ending string }

func scriptCases() (cases []scriptCase) {
	const softmax = `{Dense: {units: 3, activation: softmax}}`
	endings := []string{".onnx", ".tflite"}
	for _, interpolation := range []string{"nearest", "bilinear", "bicubic", "tf_bilinear", "lanczos", "mitchell"} {
		for _, mode := range []string{"stretch", "pad", "crop, crop_fraction: 0.875"} {
			recipe := fmt.Sprintf("{interpolation: %s, resize_mode: %s, preprocess_input: torch}", interpolation, mode)
			cases = append(cases, scriptCase{recipe, softmax, endings[len(cases)%2]})
		}
		cases = append(cases, scriptCase{fmt.Sprintf("{interpolation: %s, resize_mode: crop, color_mode: grayscale, rescale: 0.01}", interpolation), softmax, ".onnx"})
	}
	return append(cases, []scriptCase{
		{`{interpolation: nearest, resize_mode: crop, rescale: 0.01}`, softmax, ""},
		{`{interpolation: nearest, color_mode: grayscale, rescale: 0.01}`, softmax, ""},
		{`{interpolation: bilinear, resize_mode: pad, color_mode: grayscale, samplewise_center: true, std: 70}`, `{Dense: {units: 1, activation: sigmoid}}`, ""},
		{`{interpolation: bicubic, preprocess_input: caffe, samplewise_std_normalization: true, mean: [0.1, 0.2, 0]}`, softmax, ""},
		{`{interpolation: tf_bilinear, resize_mode: crop, crop_fraction: 0.9, preprocess_input: tf}`, softmax, ""},
		{`{interpolation: lanczos, rescale: 0.01}`, `{Dense: 3}`, ""},
		{`{filters: [gaussian_blur: {sigma: 0.8}, clahe: {clip_limit: 3, tile_grid_size: [3, 2]}], preprocess_input: tf}`, softmax, ""},
		{`{filters: [equalize_hist, median_blur: 3, clahe: {mode: per_channel}], preprocess_input: caffe, rescale: 0.01}`, softmax, ".keras"},
		{`{filters: [gaussian_blur: {kernel_size: [3, 5]}, clahe, equalize_histogram], color_mode: grayscale, rescale: 0.01}`, `{Dense: 1}`, ".h5"},
		{`{filters: [equalize_histogram: {mode: per_channel}], rescale: 0.01}`, `{Dense: 3}`, ".tflite"},
		{`{value_range: [9000, 50000], background: gray, interpolation: bilinear, rescale: 0.01}`, softmax, ""},
		{`{background: black, rescale: 0.01}`, `{Dense: {units: 3, name: several}}`, ".onnx"},
		{`{rescale: 0.01}`, `{Dense: {units: 3, activation: sigmoid, name: several}}`, ".tflite"},
		{`{rescale: 0.01}`, `{Dense: {units: 3, name: unbounded}}`, ".onnx"},
		{`{rescale: 0.01}`, `{Dense: {units: 1, name: unbounded}}`, ".tflite"},
	}...)
}

func (c scriptCase) describe(t *testing.T) *Description {
	d := &Description{Preprocess: new(config.Preprocess{TargetSize: [2]int{16, 20}}.WithDefaults())}
	testkit.Must(t, schema.Unmarshal([]byte(c.recipe), d.Preprocess))
	d.Model = newModel(t, "[Flatten, "+c.head+"]", 16, 20, channelsOf(*d.Preprocess))
	switch d.Model.Output().Name {
	case "unbounded":
		d.outputKind = probabilities
	case "several":
		d.Thresholds = []float64{0.3, 0.5, 0.7}
	}
	if d.Model.Output().Shape.Size() > 1 { // the others have numbers for names
		d.Classes = awkwardNames
	}
	return d
}

// staleScripts writes scripts, and then replaces the model of each. It returns what each must say has changed.
func staleScripts(t *testing.T) (scripts, changes []string) {
	changed := map[string]func(*Description){
		"classes":    func(d *Description) { d.Classes = []string{"a", "b", "c"} },
		"thresholds": func(d *Description) { d.Thresholds = []float64{0.3, 0.5, 0.6} },
		"preprocess": func(d *Description) { d.Preprocess.ResizeMode = "pad" },
		"": func(d *Description) {
			d.TrainedOn = make([]dataset.Fingerprint, 1)
			d.Model.Output().Weights[0].Values[0]++
		},
	}
	for _, c := range [][2]string{
		{".onnx", "classes"}, {".onnx", "thresholds"}, {".onnx", ""}, {".tflite", "preprocess"}, {".keras", "classes"}, {".h5", "thresholds"}, {"", "preprocess"}, {".h5", ""},
	} {
		d, path := scriptCase{recipe: `{rescale: 0.01}`, head: `{Dense: {units: 3, name: several}}`}.describe(t), filepath.Join(t.TempDir(), "model"+c[0])
		text, err := d.Script(filepath.Base(path))
		testkit.Must(t, err)
		changed[c[1]](d)
		testkit.Must(t, errors.Join(d.Save(path, false), os.WriteFile(path+".py", text, 0o666)))
		scripts, changes = append(scripts, path+".py"), append(changes, c[1])
	}
	return scripts, changes
}

func TestScriptsAndTheBytesSignatureAgreeWithPredict(t *testing.T) {
	t.Parallel()
	cases, folder := scriptCases(), t.TempDir()
	var scripts, savedModels []string
	var classifiers []*Classifier
	for i, c := range cases {
		d, name := c.describe(t), fmt.Sprint(`model "`, i, c.ending)
		testkit.Must(t, d.Save(filepath.Join(folder, name), false))
		text, err := d.Script(name)
		testkit.Must(t, err)
		scripts, classifiers = append(scripts, filepath.Join(folder, fmt.Sprint("script", i, ".py"))), append(classifiers, start(t, d))
		testkit.Must(t, os.WriteFile(scripts[i], text, 0o666))
		if c.ending == "" {
			savedModels = append(savedModels, filepath.Join(folder, name))
		}
	}
	var reply struct {
		Lines [][]struct {
			Path, Label, Error string
			Labels             []string
			Confidence         float64
			Scores             []float32
		}
		Sent     [][][]float32
		Refusals []string
	}
	stale, changes := staleScripts(t)
	testkit.Python(t, "testdata/run_scripts.py", map[string]any{"folder": t.TempDir(), "scripts": scripts, "saved_models": savedModels, "stale_scripts": stale}, &reply)
	for i, change := range changes {
		if got := reply.Refusals[i]; (got == "") != (change == "") || got != "" && !strings.Contains(got, "in its "+change+" from") {
			t.Errorf("%s, beside a model that differs in %q, says %q", stale[i], change, got)
		}
	}
	for i, c := range cases {
		var sent [][]float32
		if c.ending == "" {
			sent, reply.Sent = reply.Sent[0], reply.Sent[1:]
			if reason := classifiers[i].CheckBytesSignature(); (reason == nil) != (sent != nil) {
				t.Errorf("%s: the signature gave %d rows, and the reason against it is %v", c.recipe, len(sent), reason)
			}
		}
		if len(reply.Lines[i]) < 10 {
			t.Fatalf("%s: got the lines %v", c.recipe, reply.Lines[i])
		}
		allowed := 0.005
		if name := classifiers[i].Recipe.Interpolation; name == "nearest" || name == "tf_bilinear" { // these give the same pixels
			allowed = 1e-4
		}
		for row, got := range reply.Lines[i] {
			file, _ := os.ReadFile(got.Path)
			what := fmt.Sprint(c, " on ", filepath.Base(got.Path))
			want, err := classifiers[i].Classify(t.Context(), file)
			if (err != nil) != (got.Error != "") || got.Label != want.Label || math.Abs(got.Confidence-want.Confidence) > 1e-4 ||
				!reflect.DeepEqual(got.Labels, want.Labels) || largestDifference(got.Scores, want.Scores) > 1e-4 {
				t.Errorf("%s: the script gives %+v, want %+v (%v)", what, got, want, err)
			}
			if err == nil && row < len(sent) && largestDifference(sent[row], want.Scores) > allowed {
				t.Errorf("%s: the signature gives %v, want %v", what, sent[row], want.Scores)
			}
		}
	}
	for _, check := range [][]string{{"check", "--select=E,F,W,I,B,UP,SIM", "--line-length=100"}, {"format", "--diff"}} {
		if output, err := exec.Command("ruff", slices.Concat(check, []string{"--no-cache", "--isolated"}, scripts)...).CombinedOutput(); err != nil {
			t.Errorf("ruff %s: %v\n%.3000s", check[0], err, output)
		}
	}
}

func largestDifference(got, want []float32) (largest float64) {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	for i := range want {
		largest = max(largest, math.Abs(float64(got[i]-want[i])))
	}
	return largest
}
