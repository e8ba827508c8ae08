package training

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/internal/testkit/testdevice"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/explain"
)

// The run on the device is made as on a GPU: with stock ops, on uint8 images.
func TestDeviceTrainsAsTheCPUDoes(t *testing.T) {
	device, base := testdevice.UnderTest(t), train(t, tinyConfig(t), Options{})
	if device.IsGPU() && network.New(modelIn(t, base.Dir), network.Options{Device: device}).Fast() {
		t.Error("the fast path is on a GPU")
	}
	for name, overrides := range map[string][]string{
		"fitted":     {"preprocess.featurewise_std_normalization=true", "augment={horizontal_flip: true}"},
		"caffe":      {"preprocess.preprocess_input=caffe"},
		"gray":       {"preprocess.color_mode=grayscale"},
		"samplewise": {"preprocess.samplewise_std_normalization=true"},
		"frozen":     onTopOf(base, "fit.stages=[{epochs: 1, trainable: true}]"),
	} {
		t.Run(name, func(t *testing.T) {
			cfg := tinyConfig(t, append(overrides, "compile.optimizer=sgd", "fit.epochs=1")...)
			want := train(t, cfg, Options{StockOps: true})
			cfg.Device = device.Setting()
			got := train(t, cfg, Options{StockOps: !device.IsGPU(), pixels: true})
			testkit.Close(t, "weights", valuesOf(modelIn(t, got.Dir)), valuesOf(modelIn(t, want.Dir)), toleranceOn(device))
			testkit.Close(t, "val_loss", column(got.History, "val_loss"), column(want.History, "val_loss"), toleranceOn(device))
		})
	}
}

func toleranceOn(device tf.Device) float64 {
	if device.IsGPU() {
		return 1e-3
	}
	return 0
}

func TestDeviceClassifiesAndExplainsAsTheCPUDoes(t *testing.T) {
	device, run := testdevice.UnderTest(t), train(t, tinyConfig(t), Options{})
	var paths []string
	for _, prediction := range run.Predictions {
		paths = append(paths, prediction.Path)
	}
	photo, err := os.ReadFile(paths[0])
	testkit.Must(t, err)
	observe := func(setting config.Device) (scores, heat []float32) {
		classifier, err := savedmodels.Load(run.Dir, savedmodels.Options{Device: setting})
		testkit.Must(t, err)
		defer classifier.Close()
		for result := range classifier.ClassifyFiles(t.Context(), paths) {
			testkit.Must(t, result.Err)
			scores = append(scores, result.Scores...)
		}
		explainer, err := explain.New(classifier, explain.Options{})
		testkit.Must(t, err)
		defer explainer.Close()
		explanation, err := explainer.Explain(t.Context(), photo, explain.Predicted)
		testkit.Must(t, err)
		return scores, explanation.Heat.Values
	}
	scores, heat := observe(device.Setting())
	for i, prediction := range run.Predictions {
		want := []float32{float32(slices.Max(prediction.Probabilities))}
		testkit.Close(t, prediction.Path, []float32{slices.Max(scores[4*i:][:4])}, want, toleranceOn(device))
	}
	_, wantHeat := observe(config.DeviceCPU)
	testkit.Close(t, "heat", heat, wantHeat, toleranceOn(device))
}

// No machine has room for this tensor, so TensorFlow fails as it does on a full GPU: after waiting ten seconds.
func TestDeviceOutOfMemorySuggestsABatchSize(t *testing.T) {
	t.Parallel()
	exhaust := Callback{BatchEnd: func(*Fit) error {
		g := tf.NewGraph()
		huge := g.Op("RandomUniform", tf.Attrs{"dtype": tf.Float}, g.Ints(1<<24, 1<<24))
		session, err := tf.NewSession(g, tf.SessionOptions{Device: testdevice.UnderTest(t)})
		testkit.Must(t, err)
		defer session.Close()
		_, err = session.Run(nil, []tf.Value{huge})
		return err
	}}
	_, err := Train(t.Context(), tinyConfig(t), Options{Dir: t.TempDir(), Callbacks: []Callback{exhaust}})
	if text := fmt.Sprint(err); !strings.HasPrefix(text, "out of memory on the device") || !strings.HasSuffix(text, "try a fit.batch_size of 4") {
		t.Errorf("got %v", err)
	}
}
