package training

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/metrics"
	"gonum.org/v1/gonum/floats"
)

const threeSigmoids = "model.layers.5.Dense={name: head, units: 3, activation: sigmoid}"

// drawnSets returns the table of so many images with any of three labels.
func drawnSets(t *testing.T, images int, seed uint64) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Must(t, shapes.DrawSets(dir, images, 16, seed))
	return filepath.Join(dir, "labels.csv")
}

func thresholdsOf(t *testing.T, result *Result) []float64 {
	t.Helper()
	saved, err := savedmodels.Read(result.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	if len(saved.Thresholds) != 3 || !slices.Equal(saved.Thresholds, result.Scores.Thresholds) {
		t.Fatalf("the model has the thresholds %v, and its scores %v", saved.Thresholds, result.Scores.Thresholds)
	}
	return saved.Thresholds
}

func TestProbeOfSeveralLabelsChoosesThresholdsWithoutTheTestImages(t *testing.T) {
	table, other := drawnSets(t, 120, 1), drawnSets(t, 40, 2)
	alone := train(t, probeConfig(t, table, threeSigmoids), Options{})
	var stored metrics.Scores
	testkit.Must(t, json.Unmarshal([]byte(textOf(t, alone, runfolder.MetricsFile)), &stored))
	if stored.Split != metrics.FoldsSplit || stored.MeanAveragePrecision < 0.9 || stored.MicroF1 < 0.85 || stored.CrossValidated.MacroF1 != stored.MacroF1 ||
		len(alone.Folds.MeanAveragePrecisions) != 5 || alone.Folds.Pooled.Thresholds != nil || alone.Config.Data.ClassMode != config.MultiLabel {
		t.Fatalf("got %+v and %+v", stored, stored.MultiLabel)
	}
	tested := train(t, probeConfig(t, table, threeSigmoids, "data.test="+other), Options{})
	thresholds := thresholdsOf(t, tested)
	if !slices.Equal(thresholds, thresholdsOf(t, alone)) || slices.Contains(thresholds, task.DefaultThreshold) || tested.Scores.Optimistic {
		t.Errorf("with test images the thresholds are %v, and without them %v", thresholds, thresholdsOf(t, alone))
	}

	classifier, err := savedmodels.Load(filepath.Join(tested.Dir, runfolder.SavedModelDir), savedmodels.Options{})
	testkit.Must(t, err)
	defer classifier.Close()
	evaluation, err := Evaluate(t.Context(), classifier, filepath.Join(tested.Dir, runfolder.SplitsFile), EvaluateOptions{})
	testkit.Must(t, err)
	if got, want := evaluation.Scores, tested.Scores; got.Images != 40 || got.MicroF1 != want.MicroF1 || math.Abs(got.Loss-want.Loss) > 1e-4 {
		t.Errorf("its splits.csv is evaluated as %+v, and the run as %+v", got, want)
	}
	for _, p := range evaluation.Predictions {
		file, err := os.ReadFile(p.Path)
		testkit.Must(t, err)
		result, err := classifier.Classify(t.Context(), file)
		if testkit.Must(t, err); !slices.Equal(slices.Sorted(slices.Values(result.Labels)), task.Names(p.PredictedClasses, classifier.Classes)) {
			t.Errorf("%s is classified as %q, and scored as %v", p.Path, result.Labels, p.PredictedClasses)
		}
	}
}

func TestEpochsOfSeveralLabelsChooseThresholdsOnValidationImages(t *testing.T) {
	table := drawnSets(t, 100, 1)
	cfg := tinyConfig(t, "data.train="+table, threeSigmoids, "fit.epochs=6", "fit.class_weight=balanced", "augment={mixup: 0.2}",
		"compile={optimizer: {adam: {learning_rate: 0.01}}, metrics: [binary_accuracy, auc]}")
	whole := train(t, cfg, Options{})
	thresholds, last := thresholdsOf(t, whole), whole.History[5]
	if s := whole.Scores; s.Split != "validation" || !s.Optimistic || s.MeanAveragePrecision < 0.8 || last["binary_accuracy"] <= last["accuracy"] {
		t.Errorf("got %+v and %+v after %v", s, s.MultiLabel, last)
	}
	for class, threshold := range thresholds {
		var probabilities []float64
		var positive []bool
		for _, p := range whole.Predictions {
			probabilities, positive = append(probabilities, p.Probabilities[class]), append(positive, slices.Contains(p.TrueClasses, class))
		}
		if want := task.ChooseThreshold(probabilities, positive, 1); threshold != want {
			t.Errorf("class %d has the threshold %v, and its validation images give %v", class, threshold, want)
		}
	}
	resumed := interruptAndResume(t, cfg)
	if !slices.Equal(thresholdsOf(t, resumed), thresholds) {
		t.Errorf("a resumed run has the thresholds %v, want %v", thresholdsOf(t, resumed), thresholds)
	}

	var said strings.Builder
	blind := train(t, tinyConfig(t, "data={train: "+table+", folds: 2}", threeSigmoids, "fit.epochs=1"), Options{Notify: func(message string) { said.WriteString(message) }})
	if !slices.Equal(thresholdsOf(t, blind), task.DefaultThresholds(3)) || !strings.Contains(said.String(), "threshold is 0.5") || len(blind.Folds.MeanAveragePrecisions) != 2 {
		t.Errorf("without validation images the thresholds are %v, and the run said %s", thresholdsOf(t, blind), &said)
	}
}

func TestFineTuningOfSeveralLabelsIsJudgedByAveragePrecision(t *testing.T) {
	configOf, table := weakBase(t), drawnSets(t, 200, 1)
	narrow := "model.layers=[{Dense: {units: 2, trainable: false}}, {Dense: {name: head, units: 3, activation: sigmoid}}]" // too few features for three labels
	plain := train(t, configOf(table, narrow), Options{})
	tuned := train(t, configOf(table, narrow, judged("8", "1e-2")), Options{})
	if outcome := tuned.Scores.FineTuning; !outcome.Kept || !outcome.ByPrecision || math.Abs(*outcome.Accuracy-tuned.Scores.MeanAveragePrecision) > 1e-6 ||
		slices.Equal(thresholdsOf(t, tuned), thresholdsOf(t, plain)) {
		t.Errorf("the outcome is %+v, and the scores are %+v", outcome, tuned.Scores.MultiLabel)
	}
	frozen := train(t, configOf(table, narrow, judged("1", "1e30")), Options{})
	if frozen.Scores.FineTuning.Kept || !slices.Equal(thresholdsOf(t, frozen), thresholdsOf(t, plain)) {
		t.Errorf("the frozen model is kept with the thresholds %v, want %v", thresholdsOf(t, frozen), thresholdsOf(t, plain))
	}
}

func TestAHeadForOneClassIsRefusedForSeveralLabels(t *testing.T) {
	table := "data.train=" + drawnSets(t, 20, 1)
	for words, overrides := range map[string][]string{
		"use activation: sigmoid":       {"model.layers.5.Dense.units=3"},
		"use binary_crossentropy":       {threeSigmoids, "compile.loss=categorical_crossentropy"},
		"units: 3, activation: sigmoid": {"model.layers.5.Dense={units: 1, activation: sigmoid}"},
	} {
		if _, err := prepare(t.Context(), tinyConfig(t, append(overrides, table)...)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}

func TestBalancedWeightsOfSeveralLabels(t *testing.T) {
	j, err := prepare(t.Context(), tinyConfig(t, "data.train="+drawnSets(t, 20, 1), threeSigmoids, "fit.class_weight=balanced"))
	testkit.Must(t, err)
	got, err := j.classWeights([]int{8, 5, 1}, 10)
	testkit.Must(t, err)
	testkit.Close(t, "weights", got, []float32{0.25, 1, 9}, 0)
}

func TestRanksChooseTheSameThresholds(t *testing.T) {
	e := errand{Dir: filepath.Join(t.TempDir(), "run"), Set: []string{"data={train: " + drawnSets(t, 60, 1) + "}", "fit={linear_probe: {}}",
		"model.layers=[{Conv2D: {filters: 16, kernel_size: 3, trainable: false}}, GlobalMaxPooling2D, {Dense: {units: 3, activation: sigmoid}}]"}}
	outcomes, err := onRanks(t, 2, e)
	testkit.Must(t, err)
	want := thresholdsOf(t, train(t, tinyConfig(t, e.Set...), Options{}))
	for rank, o := range outcomes[0] {
		if o.Err != "" || !floats.EqualApprox(o.Scores.Thresholds, want, 1e-3) {
			t.Errorf("rank %d: %+v, want the thresholds %v", rank, o, want)
		}
	}
}
