package metrics

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"gonum.org/v1/gonum/floats"
)

func score(classes int, predictions []Prediction) (*Scores, error) {
	return Score(task.OneOf(classes), make([]string, classes), predictions)
}

// randomCase has tied scores, and often a class without images and one that is never predicted.
func randomCase(random *rand.Rand) []Prediction {
	classes := 2 + random.IntN(5)
	empty, shunned := random.IntN(2*classes), random.IntN(2*classes)
	predictions := make([]Prediction, 1+random.IntN(60))
	for i := range predictions {
		p := Prediction{True: random.IntN(classes), Probabilities: make([]float64, classes)}
		if p.True == empty {
			p.True = (p.True + 1) % classes
		}
		for class := range p.Probabilities {
			if p.Probabilities[class] = 0.013; class != shunned {
				p.Probabilities[class] = 1.07 + float64(random.IntN(4))
			}
		}
		if p.True != shunned {
			p.Probabilities[p.True] += 1.31 * float64(random.IntN(3))
		}
		floats.Scale(1/floats.Sum(p.Probabilities), p.Probabilities)
		p.Predicted = floats.MaxIdx(p.Probabilities)
		predictions[i] = p
	}
	return predictions
}

// compare checks each value of want against the one at the same place in got.
func compare(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		for key := range want {
			compare(t, path+"."+key, got.(map[string]any)[key], want[key])
		}
	case []any:
		if len(got.([]any)) != len(want) {
			t.Fatalf("%s: got %v, want %v", path, got, want)
		}
		for i := range want {
			compare(t, fmt.Sprintf("%s[%d]", path, i), got.([]any)[i], want[i])
		}
	default:
		a, gotNumber := got.(float64)
		b, wantNumber := want.(float64)
		if gotNumber != wantNumber || math.Abs(a-b) > 1e-9 {
			t.Errorf("%s: got %v, scikit-learn has %v", path, got, want)
		}
	}
}

func TestScoresEqualScikitLearn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cases := make([][]Prediction, 60)
	for i := range cases {
		cases[i] = randomCase(random)
	}
	var wanted []any
	testkit.Python(t, "testdata/scores.py", cases, &wanted)
	for i, predictions := range cases {
		scores, err := score(len(predictions[0].Probabilities), predictions)
		testkit.Must(t, err)
		encoded, err := json.Marshal(scores)
		testkit.Must(t, err)
		var got any
		testkit.Must(t, json.Unmarshal(encoded, &got))
		compare(t, fmt.Sprint("case ", i), got, wanted[i])
	}
}

func TestCoverageSetsUnsureAnswersAside(t *testing.T) {
	scores, err := score(2, []Prediction{
		{True: 0, Predicted: 0, Probabilities: []float64{0.92, 0.08}},
		{True: 0, Predicted: 1, Probabilities: []float64{0.45, 0.55}},
	})
	testkit.Must(t, err)
	first, last := scores.Coverage[0], scores.Coverage[len(scores.Coverage)-1]
	if first != (Coverage{0, 1, 0.5}) || last != (Coverage{0.9, 0.5, 1}) {
		t.Errorf("got %v", scores.Coverage)
	}
	if got, want := scores.Calibration.ExpectedError, (0.08+0.55)/2; math.Abs(got-want) > 1e-12 {
		t.Errorf("expected calibration error %v, want %v", got, want)
	}
}

func TestHistoryRoundTrips(t *testing.T) {
	history := History{{"loss": 0.5, "accuracy": 0.25, "auc": 1, "learning_rate": 1e-4, "seconds": 2}}
	want := "epoch,loss,accuracy,val_loss,val_accuracy,learning_rate,seconds,auc\n1,0.5,0.25,,,0.0001,2,1\n"
	if got := string(history.CSV()); got != want {
		t.Errorf("got %q", got)
	}
	if got, err := ParseHistory([]byte(want)); err != nil || !reflect.DeepEqual(got, history) {
		t.Errorf("got %v, %v", got, err)
	}
}
