package training

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// probeText has a frozen random base. Its tap "blank" is the same for every image.
const probeText = `
seed: 3
device: cpu
preprocess: {target_size: [16, 16], rescale: 1/255}
model:
  layers:
    - Conv2D: {name: base, filters: 48, kernel_size: 5, activation: relu, trainable: false}
    - GlobalMaxPooling2D: {name: peaks}
    - Rescaling: {name: blank, scale: 0, offset: 1}
    - GlobalAveragePooling2D: {name: means, inputs: base}
    - Concatenate: {inputs: [blank, peaks, means]}
    - Dense: {name: head, units: 4, activation: softmax}
fit: {linear_probe: {features: [[blank], [peaks, means]]}}
`

func probeConfig(t *testing.T, dir string, overrides ...string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(probeText), append([]string{"data.train=" + dir}, overrides...)...)
	testkit.Must(t, err)
	return cfg
}

func drawn(t *testing.T, perClass int) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Must(t, shapes.Draw(dir, perClass, 16, 2))
	return dir
}

func textOf(t *testing.T, result *Result, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(result.Dir, name))
	testkit.Must(t, err)
	return string(text)
}

func TestProbeIsScoredOverItsFoldsAndOnTestImages(t *testing.T) {
	dir := drawn(t, 40)
	alone := train(t, probeConfig(t, dir), Options{Threads: 1})
	var stored metrics.Scores
	testkit.Must(t, json.Unmarshal([]byte(textOf(t, alone, runfolder.MetricsFile)), &stored))
	if stored.Split != metrics.FoldsSplit || stored.Images != 160 || stored.AccuracyInterval[0] < 0.3 || stored.CrossValidated.Accuracy != stored.Accuracy ||
		!slices.Equal(stored.LinearProbe.Features, []string{"peaks", "means"}) || len(alone.History) > 0 || len(alone.Folds.Accuracies) != 5 {
		t.Fatalf("without test images: %+v, by %+v", stored, stored.LinearProbe)
	}
	head := valuesOf(modelIn(t, alone.Dir), "head")
	if slices.ContainsFunc(head[:48*4], func(weight float32) bool { return weight != 0 }) {
		t.Error("a tap that was not chosen has weights")
	}

	again, err := config.Load(filepath.Join(alone.Dir, runfolder.ConfigFile), "data.test="+shapesDir, "data.folds=5")
	testkit.Must(t, err)
	tested := train(t, again, Options{Threads: 2})
	if s := tested.Scores; s.Split != "test" || s.AccuracyInterval[0] < 0.25 || *s.CrossValidated != *stored.CrossValidated {
		t.Errorf("with test images: %s accuracy %v, cross-validated %+v", s.Split, s.Accuracy, s.CrossValidated)
	}
	if !slices.Equal(valuesOf(modelIn(t, tested.Dir), "head"), head) {
		t.Error("the run's config, test images or threads change the weights")
	}
	if _, err := os.Stat(filepath.Join(tested.Dir, runfolder.FoldsFolder, "1")); err == nil {
		t.Error("data.folds trained a run for a fold")
	}
	if page := textOf(t, tested, runfolder.ReportFile); !strings.Contains(page, "of 160 training images, cross-validated") ||
		!strings.Contains(page, "On 48 test images") || !strings.Contains(page, "features of peaks, means") {
		t.Error("the report does not lead with the folds, or lacks the test score or the choice")
	}
}

func TestProbeAnswersAFoldNearlyAsThatFoldsOwnRun(t *testing.T) {
	settings := []string{"data.folds=3", "fit.linear_probe={features: [[peaks]], regularization: [1]}", "compile.optimizer={Adam: {learning_rate: {CosineDecay: {initial_learning_rate: 0.1}}}}"}
	whole := train(t, probeConfig(t, shapesDir, settings...), Options{})
	fold := train(t, probeConfig(t, shapesDir, append(settings, "data.fold=2")...), Options{})
	// The standardization of the whole run has seen the fold's images, so one close call may differ.
	if s := fold.Scores; s.Images != 16 || fold.Folds != nil || math.Abs(s.Accuracy-whole.Folds.Accuracies[1]) > 1.0/16 {
		t.Errorf("the fold's run is right on %v of %d images, and the folds on %v", s.Accuracy, s.Images, whole.Folds.Accuracies)
	}
}

func TestProbeRunsOnVeryFewPhotos(t *testing.T) {
	for perClass, split := range map[int]string{1: "train", 2: metrics.FoldsSplit} {
		var said []string
		result := train(t, probeConfig(t, drawn(t, perClass), "fit.linear_probe.features=[[peaks]]"), Options{Notify: func(m string) { said = append(said, m) }})
		uncalibrated := strings.Contains(strings.Join(said, "\n"), "not calibrated")
		if s := result.Scores; s.Split != split || s.Images != 4*perClass || s.Optimistic != (perClass == 1) || uncalibrated != (perClass == 1) {
			t.Errorf("%d a class: %d %s images, optimistic %v; said %q", perClass, s.Images, s.Split, s.Optimistic, said)
		}
	}
}

func TestProbeWithOneSigmoidAnswersAsWithTwoOutputs(t *testing.T) {
	entries, err := os.ReadDir(shapesDir)
	testkit.Must(t, err)
	two := []string{"data.classes=[" + entries[0].Name() + ", " + entries[1].Name() + "]", "data.validation_split=0.25"}
	softmax := train(t, probeConfig(t, shapesDir, append(two, "model.layers.5.Dense.units=2")...), Options{})
	sigmoid := train(t, probeConfig(t, shapesDir, append(two, "model.layers.5.Dense.units=1", "model.layers.5.Dense.activation=sigmoid")...), Options{})
	if s := sigmoid.Scores; s.Split != "validation" || s.Optimistic {
		t.Errorf("the %s images are scored, optimistic %v", s.Split, s.Optimistic)
	}
	for i, p := range sigmoid.Predictions {
		if gap := p.Probabilities[1] - softmax.Predictions[i].Probabilities[1]; gap*gap > 1e-6 {
			t.Errorf("%s: %v with a sigmoid, and %v with a softmax", p.Path, p.Probabilities, softmax.Predictions[i].Probabilities)
		}
	}
}

func TestProbeResumesBeforeAndWithinLaterStages(t *testing.T) {
	cfg := probeConfig(t, shapesDir, "fit.stages=[{epochs: 2, learning_rate: 1e-4}]", "augment={horizontal_flip: true}")
	whole := train(t, cfg, Options{})
	if s := whole.Scores; len(whole.History) != 2 || s.LinearProbe == nil || s.CrossValidated != nil || whole.Folds != nil {
		t.Fatalf("%d epochs, with the choice %+v and the folds %+v", len(whole.History), s.LinearProbe, s.CrossValidated)
	}
	for _, inProbe := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		options := Options{Dir: filepath.Join(t.TempDir(), "run"), Callbacks: []Callback{{EpochEnd: func(*Fit) error { cancel(); return nil }}},
			Progress: func(task string, _, _ int) {
				if inProbe && strings.Contains(task, "linear probe") {
					cancel()
				}
			}}
		_, err := Train(ctx, cfg, options)
		if _, interrupted := errors.AsType[*Interrupted](err); !interrupted {
			t.Fatalf("got %v", err)
		}
		resumed := train(t, cfg, Options{Dir: options.Dir, Resume: true})
		if !slices.Equal(valuesOf(modelIn(t, resumed.Dir)), valuesOf(modelIn(t, whole.Dir))) || resumed.Scores.LinearProbe.Regularization != whole.Scores.LinearProbe.Regularization {
			t.Errorf("interrupted in the probe %v: the resumed run differs", inProbe)
		}
	}
}

func TestFinishedProbeResumesOnlyUnchanged(t *testing.T) {
	first := train(t, probeConfig(t, shapesDir), Options{})
	options := Options{Dir: first.Dir, Resume: true}
	if again := train(t, probeConfig(t, shapesDir), options); again.Scores.Loss != first.Scores.Loss {
		t.Errorf("the loss was %v, and is %v", first.Scores.Loss, again.Scores.Loss)
	}
	if _, err := Train(t.Context(), probeConfig(t, shapesDir, "fit.linear_probe.regularization=[5]"), options); err == nil || !strings.Contains(err.Error(), "cannot resume") {
		t.Errorf("with another regularization, got %v", err)
	}
}

func TestProbeRefusesWhatItCannotDo(t *testing.T) {
	for override, want := range map[string]string{
		"fit.linear_probe.features=[[base]]":      `which are ["blank" "peaks" "means"], got "base"`,
		"fit.linear_probe.features=[[]]":          "at least one layer",
		"fit.linear_probe.regularization=[0]":     "at least 0.001",
		"model.layers.0.Conv2D.trainable=true":    "this layer alone must train",
		"model.layers.5.Dense.use_bias=false":     "with a bias",
		"model.layers.5.Dense.activation=sigmoid": "softmax or linear",
		"augment={horizontal_flip: true}":         "applies only to epochs",
		"data.folds=21":                           "at most 20",
	} {
		cfg, err := config.Parse([]byte(probeText), "data.train="+shapesDir, override)
		if err == nil {
			_, err = prepare(t.Context(), cfg)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", override, err, want)
		}
	}
}

func TestProbeOnRanksGivesTheSameModel(t *testing.T) {
	e := errand{Dir: filepath.Join(t.TempDir(), "run"), Set: []string{"data={train: " + shapesDir + "}", "fit={linear_probe: {}}",
		"model.layers=[{Conv2D: {filters: 16, kernel_size: 3, trainable: false}}, GlobalMaxPooling2D, {Dense: {units: 4, activation: softmax}}]"}}
	outcomes, err := onRanks(t, 2, e)
	testkit.Must(t, err)
	alone := train(t, tinyConfig(t, e.Set...), Options{})
	for rank, o := range outcomes[0] {
		if o.Err != "" || o.Scores.Accuracy != alone.Scores.Accuracy {
			t.Fatalf("rank %d: %+v", rank, o)
		}
	}
	testkit.Close(t, "the weights", valuesOf(modelIn(t, e.Dir)), valuesOf(modelIn(t, alone.Dir)), 1e-4)
}
