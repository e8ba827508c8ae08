package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// scored returns a run with a confusion matrix of two classes, and confidences that suit it.
func scored(t *testing.T, matrix [2][2]int) *Run {
	t.Helper()
	run := &Run{Config: config.Default()}
	confidence := float64(matrix[0][0]+matrix[1][1]) / float64(matrix[0][0]+matrix[0][1]+matrix[1][0]+matrix[1][1])
	for truth, row := range matrix {
		for predicted, count := range row {
			p := metrics.Prediction{Path: "gone.png", True: truth, Predicted: predicted, Probabilities: []float64{1 - confidence, 1 - confidence}}
			p.Probabilities[predicted] = confidence
			run.Predictions = append(run.Predictions, slices.Repeat([]metrics.Prediction{p}, count)...)
		}
	}
	var err error
	run.Scores, err = metrics.Score(task.OneOf(2), []string{"a", "b"}, run.Predictions)
	testkit.Must(t, err)
	return run
}

// epochs takes loss, val_loss, accuracy and val_accuracy.
func epochs(rows ...[4]float64) (history metrics.History) {
	for _, row := range rows {
		history = append(history, metrics.Logs{"loss": row[0], "val_loss": row[1], "accuracy": row[2], "val_accuracy": row[3]})
	}
	return history
}

func TestTheVerdictSaysWhatIsWrongAndNothingElse(t *testing.T) {
	good := [2][2]int{{99, 1}, {1, 99}}
	parting := epochs([4]float64{.6, .6, .7, .7}, [4]float64{.4, .4, .8, .8}, [4]float64{.2, .5, .85, .8}, [4]float64{.1, .7, .88, .8})
	restoring := config.Named("EarlyStopping", config.Args{"monitor": "val_loss", "restore_best_weights": true})
	for name, c := range map[string]struct {
		matrix    [2][2]int
		history   metrics.History
		callbacks []config.Spec
		want      string
	}{
		"sound":           {good, epochs([4]float64{.1, .01, .9, .99}, [4]float64{.05, .02, .99, .99}, [4]float64{.01, .03, 1, .99}), nil, ""},
		"loss rises":      {good, parting, nil, "The model overfits."},
		"best epoch kept": {good, parting, []config.Spec{restoring}, ""},
		"accuracy gap":    {good, epochs([4]float64{.1, .5, .99, .8}), nil, "The model overfits."},
		"still falling":   {good, parting[:2], nil, "It was still learning."},
		"no validation":   {good, metrics.History{{"loss": 1}}, nil, "There were no validation images,"},
		"majority only":   {[2][2]int{{180, 0}, {20, 0}}, nil, nil, "The model is no better than the baseline.|One class is never recognised:"},
		"lead by chance":  {[2][2]int{{3, 1}, {1, 3}}, nil, nil, "The model may be no better than the baseline.|The score is rough,"},
		"a mix-up":        {[2][2]int{{90, 10}, {0, 100}}, nil, nil, "The commonest mistake"},
	} {
		run := scored(t, c.matrix)
		run.History, run.Config.Fit.Callbacks = c.history, c.callbacks
		var leads []string
		for _, f := range run.findings() {
			leads = append(leads, f.Lead)
		}
		if got := strings.Join(leads, "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCoverageFollowsConfidenceAndKeepsTiesTogether(t *testing.T) {
	var predictions []metrics.Prediction
	for i, confidence := range []float64{.9, .8, .8, .6} {
		predictions = append(predictions, metrics.Prediction{True: i / 2, Probabilities: []float64{confidence, 1 - confidence}})
	}
	points := coverageChart(predictions, 0.5).lines[0].points
	if len(points) != 3 || points[0].Y != 1 || points[1].X != 0.75 || points[1].Y != 2./3 || points[2].Y != 0.5 {
		t.Errorf("got %v", points)
	}
}

func TestAReportReplacesItsOwnFiguresAndOutlivesItsImages(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "mine.svg"), nil, 0o666))
	data, _ := twoColours(t, "")
	testkit.Must(t, os.Remove(data.Train.Items[0].Path))
	for _, mistakes := range []int{1, 0} {
		run := scored(t, [2][2]int{{1, mistakes}, {0, 0}})
		run.Data, run.History = data, epochs([4]float64{0, 0, 1, 1})
		testkit.Must(t, Write(filepath.Join(dir, "report.html"), dir, run, 0))
		if found, _ := filepath.Glob(filepath.Join(dir, "mi*.svg")); len(found) != 1+mistakes {
			t.Errorf("with %d mistakes, got %q", mistakes, found)
		}
	}
}

func TestTheVerdictCountsScenesAndSaysWhyAScoreIsOptimistic(t *testing.T) {
	run := scored(t, [2][2]int{{200, 0}, {0, 200}})
	for i := range run.Predictions {
		run.Predictions[i].Scene = 1 + i/200
	}
	var err error
	run.Scores, err = metrics.Score(task.OneOf(2), run.Scores.Classes, run.Predictions)
	testkit.Must(t, err)
	run.Scores.MarkOptimistic("all show one reef")
	run.Data, _ = twoColours(t, "")
	dir := t.TempDir()
	testkit.Must(t, Write(filepath.Join(dir, "report.html"), dir, run, 0))
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	testkit.Must(t, err)
	for _, want := range []string{"may be no better than the baseline", "All show one reef.", "few scenes (2, in 400 images)", "from 2 scenes<dd>34.2% to 100.0%"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}
