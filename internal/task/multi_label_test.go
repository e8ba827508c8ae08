package task

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSetsHaveOneCodeEach(t *testing.T) {
	labels, target := AnyOf(3), make([]float32, 3)
	both, none := labels.Add([]int{2, 0, 2}), labels.Add(nil)
	if labels.Add([]int{0, 2}) != both || labels.Add([]int{1}) != 1 || both == none || !slices.Equal(labels.ClassesOf(both), []int{0, 2}) {
		t.Errorf("the codes are %d and %d, of %v", both, none, labels.sets)
	}
	labels.AddTarget(target, both, 0.75)
	labels.AddTarget(target, labels.Add([]int{1, 2}), 0.25)
	if got := ForThresholds(DefaultThresholds(3)).FromTarget(target); !slices.Equal(target, []float32{0.75, 0.25, 1}) || !slices.Equal(got, []int{0, 2}) {
		t.Errorf("MixUp gives %v, which is read as %v", target, got)
	}
	for want, set := range map[string][]int{"a|b": {0, 1}, "[]": nil, `["a","c, d"]`: {0, 2}} {
		if got := ListCell(set, []string{"a", "b", "c, d"}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEachLabelIsDecidedOnItsOwn(t *testing.T) {
	task, ln3 := ForThresholds([]float64{0.8, 0.5, 0.2}), float32(math.Log(3))
	got := task.Probabilities(nil, []float32{ln3, 0, -ln3}, true)
	if !floats.EqualApprox(got, []float64{0.75, 0.5, 0.25}, 1e-6) || !slices.Equal(task.Decide(got), []int{1, 2}) {
		t.Errorf("got %v and the classes %v", got, task.Decide(got))
	}
	if back := task.Probabilities(nil, task.Logits(got), true); !floats.EqualApprox(back, got, 1e-6) {
		t.Errorf("the logits of %v give %v", got, back)
	}
	if loss := task.Loss(got, []int{0}); math.Abs(loss+math.Log(0.75*0.5*0.75)/3) > 1e-6 {
		t.Errorf("the loss is %v", loss)
	}
	if task.CheckActivation("softmax") == nil || task.CheckLoss(CategoricalLoss) == nil || task.CheckLoss(task.DefaultLoss()) != nil {
		t.Error("the task takes a softmax or its loss, or refuses its own")
	}
}

// For calibrated probabilities, the best threshold is half of the best F1 (Lipton, Elkan and Naryanaswamy, 2014).
func TestThresholdNearsTheBestForF1(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, shift := range []float64{0, -3} { // a model that is not calibrated needs the same cut
		probabilities, positive := make([]float64, 20_000), make([]bool, 20_000)
		for i := range probabilities {
			calibrated := random.Float64()
			probabilities[i], positive[i] = Sigmoid(Logit(calibrated)+shift), random.Float64() < calibrated
		}
		best := (3 - math.Sqrt(5)) / 2 // solves t = F1(t)/2 for uniform probabilities
		got := ChooseThreshold(probabilities, positive, 1)
		if cut := Sigmoid(Logit(got) - shift); math.Abs(cut-best) > 0.04 {
			t.Errorf("shift %v: the cut is at %v, want %v", shift, cut, best)
		}
		if weighted := ChooseThreshold(probabilities, positive, 5); weighted >= got {
			t.Errorf("shift %v: a weight of 5 moves the threshold from %v to %v", shift, got, weighted)
		}
	}
}

func TestThresholdOfFewOrTiedImages(t *testing.T) {
	for _, c := range []struct {
		probabilities []float64
		positive      []bool
		low, high     float64
	}{
		{nil, nil, 0.5, 0.5},
		{[]float64{0.1, 0.9}, []bool{false, false}, 0.5, 0.5},
		{[]float64{0.1, 0.9}, []bool{true, true}, 0.5, 0.5},
		{[]float64{0, 0, 1, 1}, []bool{false, false, true, true}, 0.499, 0.501},
		{[]float64{0.001, 0.002, 0.003}, []bool{true, false, false}, 0.4, 0.6},
		{slices.Repeat([]float64{0.01, 0.02}, 50), slices.Repeat([]bool{false, true}, 50), 0.0101, 0.0199},
	} {
		if got := ChooseThreshold(c.probabilities, c.positive, 1); !(got >= c.low && got <= c.high) {
			t.Errorf("%.3v: got %v, want %v to %v", c.probabilities, got, c.low, c.high)
		}
	}
}
