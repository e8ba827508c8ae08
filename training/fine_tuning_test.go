package training

import (
	"context"
	"errors"
	"math"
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

// weakBase returns a config with a linear probe on a saved base that has learned nothing.
func weakBase(t *testing.T) func(dir string, overrides ...string) *config.Config {
	t.Helper()
	base := train(t, tinyConfig(t, "fit.epochs=1", "compile.optimizer={sgd: {learning_rate: 0}}", "model.layers=["+
		"{Conv2D: {filters: 12, kernel_size: 5, activation: relu}}, {GlobalMaxPooling2D: {name: peaks}}, {Dense: {units: 4, activation: softmax}}]"), Options{})
	return func(dir string, overrides ...string) *config.Config {
		cfg, err := config.Parse([]byte(`
seed: 3
device: cpu
model: {cut_at: peaks, trainable: false, layers: [{Dense: {name: head, units: 4, activation: softmax}}]}
compile: {optimizer: adam}
fit: {linear_probe: {}, batch_size: 8}`), append([]string{"model.from=" + base.Dir, "data.train=" + dir}, overrides...)...)
		testkit.Must(t, err)
		return cfg
	}
}

func judged(epochs, rate string) string {
	return "fit.stages=[{epochs: " + epochs + ", learning_rate: " + rate + ", trainable: true, keep_if_better: true}]"
}

func TestFineTunedModelIsKeptCalibratedAndResumed(t *testing.T) {
	cfg := weakBase(t)(drawn(t, 60), judged("12", "5e-3"), "augment={horizontal_flip: true}")
	var said strings.Builder
	whole := train(t, cfg, Options{Notify: func(message string) { said.WriteString(message + "\n") }})
	s, outcome := whole.Scores, whole.Scores.FineTuning
	if !outcome.Kept || *outcome.Accuracy <= outcome.FrozenAccuracy || s.Accuracy != *outcome.Accuracy || s.Images != outcome.Images ||
		s.Split != "validation" || !s.Optimistic || s.CrossValidated != nil || whole.Folds != nil {
		t.Fatalf("the outcome is %+v, and the score %v on %d %s images, optimistic %v", outcome, s.Accuracy, s.Images, s.Split, s.Optimistic)
	}
	var confidence float64
	for _, p := range whole.Predictions {
		confidence += p.Confidence() / float64(s.Images)
	}
	if uncalibrated := whole.History[11]["val_loss"]; math.Abs(confidence-s.Accuracy) > 0.08 || s.Loss == uncalibrated {
		t.Errorf("the mean confidence is %v at an accuracy of %v, and the loss went from %v to %v", confidence, s.Accuracy, uncalibrated, s.Loss)
	}
	for _, part := range []string{"Fine-tuning will take", "The fine-tuned model is kept"} {
		if !strings.Contains(said.String(), part) {
			t.Errorf("the run did not say %q:\n%s", part, &said)
		}
	}
	if held := strings.Count(textOf(t, whole, runfolder.SplitsFile), ",validation\n"); held != outcome.Images ||
		!strings.Contains(textOf(t, whole, runfolder.ReportFile), "The fine-tuned model is kept") {
		t.Errorf("splits.csv has %d validation images, or the report lacks the outcome", held)
	}
	if q, err := quantize(t, whole, QuantizeOptions{MaxLoss: new(100.0)}); err != nil || q.Split != "validation" || q.Images != s.Images ||
		q.Float32.Score != s.Accuracy || len(q.Warnings) > 0 {
		t.Errorf("an int8 model must be scored on the images that were held out, got %+v and %v", q, err)
	}
	resumed := interruptAndResume(t, cfg)
	if !slices.Equal(valuesOf(modelIn(t, resumed.Dir)), valuesOf(modelIn(t, whole.Dir))) {
		t.Error("a resumed run ends with other weights")
	}
	again := train(t, cfg, Options{Dir: resumed.Dir, Resume: true})
	if !slices.Equal(valuesOf(modelIn(t, again.Dir)), valuesOf(modelIn(t, whole.Dir))) {
		t.Error("resuming a finished run changes its weights")
	}
}

// interruptAndResume ends a run within its first epoch, and continues it from the config that it wrote.
func interruptAndResume(t *testing.T, cfg *config.Config) *Result {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := filepath.Join(t.TempDir(), "run")
	_, err := Train(ctx, cfg, Options{Dir: dir, Callbacks: []Callback{{BatchEnd: func(*Fit) error { cancel(); return nil }}}})
	if _, ok := errors.AsType[*Interrupted](err); !ok {
		t.Fatalf("the run was not interrupted: %v", err)
	}
	stored, err := config.Load(filepath.Join(dir, runfolder.ConfigFile))
	testkit.Must(t, err)
	return train(t, stored, Options{Dir: dir, Resume: true})
}

func TestFrozenModelThatIsKeptIsThatOfARunWithoutTheStage(t *testing.T) {
	configOf, dir := weakBase(t), drawn(t, 30)
	plain := train(t, configOf(dir), Options{})
	for name, result := range map[string]*Result{
		"worse, and resumed": interruptAndResume(t, configOf(dir, judged("1", "100"), "augment={horizontal_flip: true}")),
		"no better":          train(t, configOf(dir, judged("1", "1e-12")), Options{}),
		"diverged":           train(t, configOf(dir, judged("1", "1e30")), Options{}),
	} {
		s, outcome := result.Scores, result.Scores.FineTuning
		if outcome.Kept || (outcome.Accuracy == nil) != (name == "diverged") || s.Optimistic != (name != "diverged") {
			t.Errorf("%s: the outcome is %+v, optimistic %v", name, outcome, s.Optimistic)
		}
		if !slices.Equal(valuesOf(modelIn(t, result.Dir)), valuesOf(modelIn(t, plain.Dir))) {
			t.Errorf("%s: the weights differ", name)
		}
		if s.Split != metrics.FoldsSplit || s.Accuracy != plain.Scores.Accuracy || s.Images != 120 ||
			textOf(t, result, runfolder.SplitsFile) != textOf(t, plain, runfolder.SplitsFile) {
			t.Errorf("%s: the score is %v on %d %s images, or the splits differ", name, s.Accuracy, s.Images, s.Split)
		}
		if name == "no better" {
			if q, err := quantize(t, result, QuantizeOptions{MaxLoss: new(100.0)}); err != nil || q.Split != "cross-validation" {
				t.Errorf("an int8 model must be cross-validated, got %+v and %v", q, err)
			}
		}
	}
}

func TestStageIsJudgedOnTheValidationSplitWhereThereIsOne(t *testing.T) {
	configOf, test := weakBase(t), t.TempDir()
	testkit.Must(t, shapes.Draw(test, 5, 16, 9))
	own := []string{judged("1", "1e-12"), "data.validation=" + test}
	dir := drawn(t, 10)
	if s := train(t, configOf(dir, own...), Options{}).Scores; s.FineTuning.Images != 20 || s.Accuracy != s.FineTuning.FrozenAccuracy ||
		s.Split != "validation" || !s.Optimistic || s.CrossValidated.Optimistic {
		t.Errorf("the outcome is %+v, and the score %v on the %s images, optimistic %v", s.FineTuning, s.Accuracy, s.Split, s.Optimistic)
	}
	if s := train(t, configOf(drawn(t, 20), own[0], "data.test="+test), Options{}).Scores; s.Split != "test" || s.Optimistic || !s.CrossValidated.Optimistic {
		t.Errorf("the %s images are scored, optimistic %v, and the folds are %+v", s.Split, s.Optimistic, s.CrossValidated)
	}
}

func TestJudgedStageNeedsAProbeAndValidationImages(t *testing.T) {
	for want, cfg := range map[string]*config.Config{
		"with fit.linear_probe, and there is none":                    tinyConfig(t, "fit.stages=[{epochs: 1, keep_if_better: true}]"),
		"must be 0 with keep_if_better":                               probeConfig(t, shapesDir, "data.folds=2", "fit.stages=[{epochs: 1, keep_if_better: true}]"),
		"must be the only one, got 2":                                 probeConfig(t, shapesDir, "fit.stages=[{epochs: 1}, {epochs: 1, keep_if_better: true}]"),
		"at least 10 validation images to show that it helps, got 0;": probeConfig(t, drawn(t, 1), "fit.stages=[{epochs: 1, keep_if_better: true}]"),
		"at least 10 validation images to show that it helps, got 5;": probeConfig(t, drawn(t, 5), "fit.stages=[{epochs: 1, keep_if_better: true}]"),
	} {
		if _, err := Train(t.Context(), cfg, Options{Dir: filepath.Join(t.TempDir(), "run")}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
