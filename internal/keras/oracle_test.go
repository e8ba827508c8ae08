package keras_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training"
)

// oracle is a folder of models that Keras wrote, and what it says of them.
type oracle struct {
	dir     string
	Changes map[string]string // what a step of training changed, and whether dropout was on
	Images  []float32
	Outputs map[string][]float32
}

func (o oracle) path(name string) string { return filepath.Join(o.dir, name) }

var rawPixels = savedmodels.Options{Set: []string{"preprocess.rescale=1"}}

func TestAgainstKeras(t *testing.T) {
	o := oracle{dir: t.TempDir()}
	testkit.Must(t, shapes.Draw(o.path("images"), 2, 8, 1))
	ours := o.train(t, `{layers: [{Conv2D: {filters: 2, kernel_size: 3, name: conv, training: false}}, {BatchNormalization: {name: norm, training: false}},
		{Dropout: {rate: 0.5, name: dropout, training: false}}, Flatten, {Dense: {units: 4, activation: softmax}}]}`)
	for _, name := range []string{"ours.h5", "ours.keras", "ours"} {
		testkit.Must(t, ours.Save(o.path(name), false))
	}
	testkit.Python(t, "testdata/oracle.py", o.dir, &o)
	t.Run("fine-tuning", o.testFineTuning)
	t.Run("stored forms", o.testStoredForms)
	t.Run("attention", o.testAttention)
	t.Run("refusals", o.testRefusals)
}

func (o oracle) train(t *testing.T, model string) *savedmodels.Description {
	cfg, err := config.Parse([]byte("model: "+model), "data.train="+o.path("images"), "preprocess={target_size: 8, rescale: 1/255}", "fit.epochs=1")
	testkit.Must(t, err)
	result, err := training.Train(t.Context(), cfg, training.Options{Dir: t.TempDir()})
	testkit.Must(t, err)
	trained, err := savedmodels.Read(result.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	return trained
}

func changes(before, after *layers.Model) string {
	var found []string
	for _, weight := range []struct {
		layer string
		index int
	}{{"conv", 0}, {"norm", 0}, {"norm", 2}} {
		if old := before.Node(weight.layer).Weights[weight.index]; !slices.Equal(old.Values, after.Node(weight.layer).Weights[weight.index].Values) {
			found = append(found, old.Name)
		}
	}
	if after.Node("dropout").IsRandom() {
		found = append(found, "dropout")
	}
	return strings.Join(found, " ")
}

func (o oracle) testFineTuning(t *testing.T) {
	const all = "kernel gamma moving_mean dropout"
	for _, c := range []struct{ files, inKeras, want string }{
		{"k2_plain.h5", "k2_plain", all},
		{"k2_base.h5 k2_base.keras k2_base", "k2_base", "kernel gamma"},
		{"k2_layer.h5", "k2_layer", "kernel gamma dropout"},
		{"k2_thawed.h5 k2_thawed.keras", "k2_thawed", "dropout"},
		{"k3_plain.h5 k3_plain.keras", "k3_plain", all},
		{"k3_thawed.h5 k3_thawed.keras", "k3_thawed", "kernel dropout"},
		{"ours.h5", "k2 on ours.h5", "kernel gamma"},
		{"k3_base.h5 k3_base.keras", "k3_base", "kernel gamma"},
		{"k3_layer.keras", "k3_layer", "kernel gamma dropout"},
		{"ours.keras ours", "k3 on ours.keras", "kernel gamma"},
	} {
		inKeras := c.want
		if c.inKeras == "k3_layer" { // Keras 3.16 turns off the Dropout after that layer too. Staghorn does what the model states.
			inKeras = "kernel gamma"
		}
		if got := o.Changes[c.inKeras]; got != inKeras {
			t.Errorf("%s: Keras changes %q, want %q", c.inKeras, got, inKeras)
		}
		for name := range strings.FieldsSeq(c.files) {
			before, err := savedmodels.Read(o.path(name), savedmodels.Options{})
			testkit.Must(t, err)
			if got := changes(before.Model, o.train(t, fmt.Sprintf("{from: %q}", o.path(name))).Model); got != c.want {
				t.Errorf("%s: training changes %q, want %q", name, got, c.want)
			}
		}
	}
}

func TestEarlierKeras3StoresTrainingFalseForEveryDropout(t *testing.T) {
	const architecture = `{"class_name": "Functional", "config": {"name": "m", "input_layers": [["in", 0, 0]], "output_layers": [["drop", 0, 0]], "layers": [
		{"class_name": "InputLayer", "name": "in", "config": {"name": "in", "batch_shape": [null, 4]}, "inbound_nodes": []},
		{"class_name": "Dropout", "name": "drop", "config": {"name": "drop", "rate": 0.5}, "inbound_nodes": [
			{"args": [{"class_name": "__keras_tensor__", "config": {"keras_history": ["in", 0, 0]}}], "kwargs": {"training": false}}]}]}}`
	for version, drops := range map[string]bool{"": true, "3.9.2": true, "3.15.1": true, "3.16.0": false} {
		parsed, err := keras.ParseArchitecture([]byte(architecture), version, keras.Image{})
		testkit.Must(t, err)
		if parsed.Model.Output().IsRandom() != drops {
			t.Errorf("version %q: the layer drops values: %v, want %v", version, !drops, drops)
		}
	}
}

func (o oracle) predict(t *testing.T, name string) []float32 {
	options := rawPixels
	if strings.HasPrefix(name, "sharded") {
		options.Architecture = o.path("architecture.json")
	}
	classifier, err := savedmodels.Load(o.path(name), options)
	testkit.Must(t, err)
	defer classifier.Close()
	batch, err := tf.TensorOf(o.Images, 4, 8, 8, 3)
	testkit.Must(t, err)
	defer batch.Free()
	prediction, err := classifier.Predict(batch)
	testkit.Must(t, err)
	return prediction.Output
}

func (o oracle) testStoredForms(t *testing.T) {
	for _, ending := range []string{".keras", ".h5"} {
		testkit.Close(t, "lora"+ending, o.predict(t, "lora"+ending), o.Outputs["lora"], 1e-5)
		for _, form := range []string{"bfloat16", "int8"} {
			got := o.predict(t, form+ending)
			testkit.Close(t, form+ending, got, o.Outputs[form+" in float32"], 1e-5)
			testkit.Close(t, form+ending+", where Keras rounds activations too", got, o.Outputs[form], 0.02)
		}
	}
	for _, name := range []string{"sharded.weights.json", "sharded_00001.weights.h5"} {
		testkit.Close(t, name, o.predict(t, name), o.Outputs["sharded"], 1e-5)
	}
}

func (o oracle) testAttention(t *testing.T) {
	for name := range strings.FieldsSeq("k3_attention.keras k3_attention.h5 k2_attention.keras k2_attention.h5 k2_attention") {
		testkit.Close(t, name, o.predict(t, name), o.Outputs[strings.TrimSuffix(name, filepath.Ext(name))], 1e-5)
	}
}

func (o oracle) testRefusals(t *testing.T) {
	refused := func(name, architecture, want string) {
		_, err := savedmodels.Read(o.path(name), savedmodels.Options{Architecture: architecture})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, want)
		}
	}
	refused("causal.keras", "", "is called with use_causal_mask")
	refused("int4.keras", "", "quantized to int4")
	refused("float8.keras", "", "quantized to float8")
	refused("lora.h5", o.path("before_lora.json"), "has LoRA factors")
	refused("sharded.weights.json", "", "no architecture")
	testkit.Must(t, os.Remove(o.path("sharded_00002.weights.h5")))
	refused("sharded.weights.json", o.path("architecture.json"), `the shard "sharded_00002.weights.h5" must be a file`)
}
