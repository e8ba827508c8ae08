package metrics

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestManyClassesAreScoredWithoutATable(t *testing.T) {
	for _, classes := range []int{MaxDenseClasses, MaxDenseClasses + 1, 10_000} {
		// Each even class takes the image of the odd class after it, and the images are as sure of either.
		predictions, probabilities := make([]Prediction, classes/2*2), make([]float64, classes)
		for i := range predictions {
			probabilities[i&^1], probabilities[i|1] = 0.75, 0.25
			predictions[i] = Prediction{True: i, Predicted: i &^ 1}.WithProbabilities(probabilities)
			probabilities[i&^1], probabilities[i|1] = 0, 0
		}
		scores, err := score(classes, predictions)
		testkit.Must(t, err)
		text, err := json.Marshal(scores)
		testkit.Must(t, err)
		var read Scores
		testkit.Must(t, json.Unmarshal(text, &read))

		for name, pair := range map[string][2]float64{"accuracy": {read.Accuracy, 0.5}, "macro F1": {read.MacroAverage.F1, 1. / 3},
			"Brier score": {read.Calibration.Brier, 0.625}, "calibration error": {read.Calibration.ExpectedError, 0.25}} {
			if math.Abs(pair[0]-pair[1]) > 1e-9 {
				t.Errorf("%d classes: the %s is %v, want %v", classes, name, pair[0], pair[1])
			}
		}
		if cells := read.Cells(); len(cells) != len(predictions) || !reflect.DeepEqual(cells[:3], []Cell{{0, 0, 1}, {1, 0, 1}, {2, 2, 1}}) {
			t.Errorf("%d classes: got %d cells, from %v", classes, len(cells), cells[:3])
		}
		dense := classes <= MaxDenseClasses
		if got := [4]bool{len(read.ConfusionMatrix) == classes, read.ConfusionCells == nil, read.MacroAverage.ROCAUC != nil,
			predictions[0].Probabilities != nil}; got != [4]bool{dense, dense, dense, dense} {
			t.Errorf("%d classes: having a matrix, no cells, areas and probabilities is %v", classes, got)
		}
		if !dense && len(text) > 200*classes {
			t.Errorf("%d classes take %d bytes", classes, len(text))
		}
	}
}

func TestVersion1IsAveragedOverTheClassesThatHaveImages(t *testing.T) {
	var s Scores
	testkit.Must(t, json.Unmarshal([]byte(`{"version": 1, "optimistic": true, "confusion_matrix": [[3, 1], [0, 0]],
		"per_class": [{"precision": 1, "recall": 0.75, "f1": 0.857, "support": 4}, {"support": 0}],
		"macro_average": {"precision": 0.5, "recall": 0.375, "f1": 0.4285, "support": 4}}`), &s))
	if want := (ClassScores{Precision: 1, Recall: 0.75, F1: 0.857, Support: 4}); s.MacroAverage != want ||
		s.Version != Version || s.OptimisticReason == "" || len(s.Cells()) != 2 {
		t.Errorf("got %+v", s)
	}
	testkit.Must(t, json.Unmarshal([]byte(`{"version": 1}`), new(Scores)))
}
