package metrics

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// randomSets has tied scores, and often a label that no image has, one that all have, and one that is never given.
func randomSets(random *rand.Rand, classes int) []Prediction {
	frequencies, thresholds := make([]float64, classes), make([]float64, classes)
	for class := range classes {
		frequencies[class] = []float64{0, 0.1, 0.3, 0.5, 0.5, 1}[random.IntN(6)]
		thresholds[class] = []float64{0.25, 0.5, 0.7, 2}[random.IntN(4)]
	}
	predictions := make([]Prediction, 1+random.IntN(50))
	for i := range predictions {
		p, probabilities := Prediction{True: -1, Predicted: -1, TrueClasses: []int{}}, make([]float64, classes)
		for class := range classes {
			if probabilities[class] = float64(random.IntN(5)) / 8; random.Float64() < frequencies[class] || i == 0 && class == 0 {
				p.TrueClasses, probabilities[class] = append(p.TrueClasses, class), probabilities[class]+float64(random.IntN(3))/4
			}
		}
		p.PredictedClasses = task.ForThresholds(thresholds).Decide(probabilities)
		predictions[i] = p.WithProbabilities(probabilities)
	}
	return predictions
}

func TestMultiLabelScoresEqualScikitLearn(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	cases := make([][]Prediction, 40)
	for i := range cases {
		cases[i] = randomSets(random, 2+random.IntN(5))
	}
	var wanted []any
	testkit.Python(t, "testdata/multi_label.py", cases, &wanted)
	for i, predictions := range cases {
		classes := len(predictions[0].Probabilities)
		scores, err := Score(task.AnyOf(classes), make([]string, classes), predictions)
		testkit.Must(t, err)
		encoded, err := json.Marshal(scores)
		testkit.Must(t, err)
		var got any
		testkit.Must(t, json.Unmarshal(encoded, &got))
		compare(t, fmt.Sprint("case ", i), got, wanted[i])
		var stored Scores
		if testkit.Must(t, json.Unmarshal(encoded, &stored)); !reflect.DeepEqual(&stored, scores) || stored.Version != MultiLabelVersion {
			t.Errorf("case %d is read back as %+v", i, stored)
		}
	}
}

func TestVeryManyLabelsKeepTheirAveragePrecision(t *testing.T) {
	const classes = MaxDenseClasses + 1
	scores, err := Score(task.AnyOf(classes), make([]string, classes), randomSets(rand.New(rand.NewPCG(5, 6)), classes))
	if testkit.Must(t, err); scores.MeanAveragePrecision < 0.5 {
		t.Errorf("got %+v", scores.MultiLabel)
	}
}

func TestScoresOfOneLabelKeepTheirFormat(t *testing.T) {
	predictions := []Prediction{{Probabilities: []float64{1, 0}}}
	scores, err := score(2, predictions)
	testkit.Must(t, err)
	if encoded, _ := json.Marshal(scores); scores.Version != 2 || strings.Contains(string(encoded), "micro") {
		t.Errorf("got %s", encoded)
	}
	if _, err := Score(task.AnyOf(2), scores.Classes, predictions); err == nil {
		t.Error("a prediction of one class was scored as a set")
	}
}
