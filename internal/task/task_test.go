package task

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestOutputsAreRead(t *testing.T) {
	ln3 := float32(math.Log(3))
	for _, c := range []struct {
		outputs   []float32
		areLogits bool
		want      []float64
		label     Label
	}{
		{[]float32{0.75}, false, []float64{0.25, 0.75}, 1},
		{[]float32{0.5}, false, []float64{0.5, 0.5}, 0},
		{[]float32{-ln3}, true, []float64{0.75, 0.25}, 0},
		{[]float32{0, ln3, 0}, true, []float64{0.2, 0.6, 0.2}, 1},
		{[]float32{0.5, 0.75}, false, []float64{0.5, 0.75}, 1},
	} {
		task := ForOutputs(len(c.outputs))
		got := task.Probabilities([]float64{9}, c.outputs, c.areLogits)[1:]
		if !floats.EqualApprox(got, c.want, 1e-6) || task.Decide(got)[0] != c.label || task.Classes() != len(c.want) {
			t.Errorf("%v: got %v and label %d, want %v and %d", c.outputs, got, task.Decide(got), c.want, c.label)
		}
		back := task.Probabilities(nil, task.Logits(got), true)
		if floats.Scale(floats.Sum(got), back); !floats.EqualApprox(back, got, 1e-6) {
			t.Errorf("%v: its logits give %v", got, back)
		}
		for class := range task.Classes() {
			if got := task.Decide(task.Probabilities(nil, task.Evidence(class), true))[0]; got != class {
				t.Errorf("%d outputs: the evidence for class %d speaks for %d", task.Outputs(), class, got)
			}
		}
		if task.CheckLoss(task.DefaultLoss()) != nil || task.CheckActivation(task.Activation()) != nil {
			t.Errorf("%d outputs: the task refuses its own defaults", task.Outputs())
		}
	}
}

func TestOneOutputRefusesSoftmaxAndCategoricalLoss(t *testing.T) {
	if task := ForOutputs(1); task.CheckActivation("softmax") == nil || task.CheckLoss(CategoricalLoss) == nil {
		t.Error("got no error")
	}
}

func TestMixedTargets(t *testing.T) {
	labels, target := OneOf(3), make([]float32, 3)
	labels.AddTarget(target, 0, 0.25)
	labels.AddTarget(target, 2, 0.75)
	if !slices.Equal(target, []float32{0.25, 0, 0.75}) || ForOutputs(3).FromTarget(target)[0] != 2 {
		t.Errorf("got %v", target)
	}
}

func TestOutputsMustBeFinite(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32} {
		if err := CheckOutputs([]float32{0, float32(value)}); errors.Is(err, ErrNotFinite) == (value == math.MaxFloat32) {
			t.Errorf("%v: got %v", value, err)
		}
	}
}
