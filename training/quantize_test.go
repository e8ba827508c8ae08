package training

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// wideBase gives the probe's model a convolution that can compute in integers.
const wideBase = `model.layers=[{Conv2D: {filters: 16, kernel_size: 3, activation: relu, trainable: false}},
  {Conv2D: {filters: 64, kernel_size: 5, activation: relu, trainable: false}}, GlobalMaxPooling2D, {Dense: %s}]`

const softmaxHead = "{units: 4, activation: softmax}"

func quantize(t *testing.T, run *Result, options QuantizeOptions) (*Quantization, error) {
	t.Helper()
	model, err := savedmodels.Read(run.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	before := valuesOf(model.Model)
	result, err := Quantize(t.Context(), model, options)
	if model.Int8 != nil || !slices.Equal(valuesOf(model.Model), before) {
		t.Error("the float32 model was changed")
	}
	return result, err
}

func TestQuantizeScoresWhatItReturnsOnTheRunsTestImages(t *testing.T) {
	dir, test := drawn(t, 20), shapesDir
	run := train(t, probeConfig(t, dir, fmt.Sprintf(wideBase, softmaxHead), "fit.linear_probe={}", "data.test="+test), Options{})
	result, err := quantize(t, run, QuantizeOptions{MaxLoss: new(10.0)})
	testkit.Must(t, err)
	if result.Split != "test" || result.Images != 48 || result.Float32.Score != run.Scores.Accuracy || result.Changed > 4 || result.Int8.BatchMilliseconds <= 0 {
		t.Errorf("got %+v, and the run's accuracy is %v", result, run.Scores.Accuracy)
	}
	path := filepath.Join(t.TempDir(), "int8")
	testkit.Must(t, result.Model.Save(path, false))
	classifier, err := savedmodels.Load(path, savedmodels.Options{})
	testkit.Must(t, err)
	defer classifier.Close()
	evaluation, err := Evaluate(t.Context(), classifier, test, EvaluateOptions{})
	testkit.Must(t, err)
	if evaluation.Scores.Accuracy != result.Int8.Score || len(classifier.Int8) != 3 {
		t.Errorf("the file has %d int8 kernels and scores %v, against %v", len(classifier.Int8), evaluation.Scores.Accuracy, result.Int8.Score)
	}
	for i, p := range evaluation.Predictions {
		if want := run.Predictions[i].Confidence(); math.Abs(p.Confidence()-want) > 0.1 {
			t.Errorf("%s: the confidence is %v, against %v", p.Path, p.Confidence(), want)
		}
	}

	// The test images have no part in the model.
	others := t.TempDir()
	testkit.Must(t, shapes.Draw(others, 3, 16, 9))
	other, err := quantize(t, train(t, probeConfig(t, dir, fmt.Sprintf(wideBase, softmaxHead), "fit.linear_probe={}", "data.test="+others), Options{}),
		QuantizeOptions{MaxLoss: new(100.0)})
	testkit.Must(t, err)
	if !slices.Equal(valuesOf(other.Model.Model), valuesOf(result.Model.Model)) {
		t.Error("other test images gave another model")
	}
}

func TestQuantizeCrossValidatesARunWithoutHeldOutImages(t *testing.T) {
	for measure, c := range map[string]struct{ source, head string }{
		"accuracy": {drawn(t, 30), softmaxHead}, "mean average precision": {drawnSets(t, 120, 1), "{units: 3, activation: sigmoid}"},
	} {
		run := train(t, probeConfig(t, c.source, fmt.Sprintf(wideBase, c.head), "fit.linear_probe={}"), Options{})
		want := run.Scores.Accuracy
		if run.Scores.MultiLabel != nil {
			want = run.Scores.MeanAveragePrecision
		}
		result, err := quantize(t, run, QuantizeOptions{MaxLoss: new(5.0)})
		testkit.Must(t, err)
		if result.Measure != measure || result.Split != "cross-validation" || result.Images != 120 || math.Abs(result.Float32.Score-want) > 0.06 ||
			(result.Model.Thresholds == nil) != (measure == "accuracy") {
			t.Errorf("got %+v, and the run's %s is %v", result, measure, want)
		}
	}
}

func TestQuantizeRefusesALoss(t *testing.T) {
	// The test images get the labels that a barely trained model gives them, so each changed answer is lost.
	run := train(t, tinyConfig(t, "model.layers.0.Conv2D.filters=16", "model.layers.3={Conv2D: {filters: 16, kernel_size: 3}}", "fit.epochs=1"), Options{})
	classifier, err := savedmodels.Load(run.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	defer classifier.Close()
	images := t.TempDir()
	testkit.Must(t, os.CopyFS(filepath.Join(images, "train"), os.DirFS(shapesDir)))
	paths, _ := filepath.Glob(filepath.Join(drawn(t, 500), "*", "*"))
	for answer := range classifier.ClassifyFiles(t.Context(), paths) {
		folder := filepath.Join(images, "test", answer.Label)
		testkit.Must(t, errors.Join(answer.Err, os.MkdirAll(folder, 0o777)))
		testkit.Must(t, os.Rename(answer.Path, filepath.Join(folder, filepath.Base(filepath.Dir(answer.Path))+filepath.Base(answer.Path))))
	}
	refused, err := quantize(t, run, QuantizeOptions{Images: images, MaxLoss: new(0.0)})
	if err == nil || refused == nil || refused.Model != nil || math.Abs(refused.Loss-100*float64(refused.Changed)/float64(refused.Images)) > 1e-9 {
		t.Fatalf("got %+v and %v", refused, err)
	}
	t.Log(err)
	if allowed, err := quantize(t, run, QuantizeOptions{Images: images, MaxLoss: &refused.Loss}); err != nil || allowed.Model == nil {
		t.Errorf("a loss of just the limit: got %v", err)
	}
}

func TestQuantizeSaysWhatItAssumes(t *testing.T) {
	run := train(t, tinyConfig(t, "data.validation_split=0"), Options{})
	result, err := quantize(t, run, QuantizeOptions{MaxLoss: new(100.0)})
	testkit.Must(t, err)
	if result.Split != "train" || !strings.Contains(strings.Join(result.Warnings, ""), "no image is held out") {
		t.Errorf("got %+v", result)
	}

	nameless, err := savedmodels.Read(run.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	nameless.Classes = nil
	result, err = Quantize(t.Context(), nameless, QuantizeOptions{Images: shapesDir, MaxLoss: new(100.0)})
	if err != nil || !strings.Contains(strings.Join(result.Warnings, ""), "sorted order of the labels") {
		t.Errorf("without class names: got %+v and %v", result, err)
	}
}
