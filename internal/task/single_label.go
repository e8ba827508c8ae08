package task

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// oneOf is the labels of images that each have one of so many classes.
type oneOf int

func (o oneOf) Classes() int                                         { return int(o) }
func (oneOf) ClassesOf(label Label) []int                            { return []int{label} }
func (oneOf) Name(label Label, classes []string) string              { return classes[label] }
func (oneOf) AddTarget(target []float32, label Label, share float32) { target[label] += share }
func (oneOf) FromTarget(target []float32) []int {
	return []int{slices.Index(target, slices.Max(target))}
}
func (oneOf) Decide(probabilities []float64) []int { return []int{floats.MaxIdx(probabilities)} }
func (oneOf) Exclusive() bool                      { return true }

func (oneOf) Loss(probabilities []float64, classes []int) float64 {
	return -math.Log(max(probabilities[classes[0]], LeastProbability))
}

// multiclass has an output for each class.
type multiclass struct{ oneOf }

func (m multiclass) Outputs() int               { return m.Classes() }
func (multiclass) FirstClass() int              { return 0 }
func (multiclass) Activation() string           { return "softmax" }
func (multiclass) CheckActivation(string) error { return nil }
func (multiclass) DefaultLoss() string          { return CategoricalLoss }
func (multiclass) CheckLoss(string) error       { return nil }

func (multiclass) ClassMode(loss string) string {
	if loss == SparseLoss {
		return "sparse"
	}
	return "categorical"
}

func (multiclass) Probabilities(dst []float64, outputs []float32, areLogits bool) []float64 {
	dst = slices.Grow(dst, len(outputs))
	for _, output := range outputs {
		dst = append(dst, float64(output))
	}
	if values := dst[len(dst)-len(outputs):]; areLogits && len(values) > 0 {
		total := floats.LogSumExp(values)
		for i, logit := range values {
			values[i] = math.Exp(logit - total)
		}
	}
	return dst
}

func (multiclass) Logits(probabilities []float64) []float32 {
	logits := make([]float32, len(probabilities))
	for i, probability := range probabilities {
		logits[i] = float32(math.Log(max(probability, LeastProbability)))
	}
	return logits
}

func (m multiclass) Evidence(class int) []float32 {
	weights := make([]float32, m.Outputs())
	weights[class] = 1
	return weights
}

// binary has one output for two classes, which speaks for the second and against the first.
type binary struct{ oneOf }

func (binary) Outputs() int                 { return 1 }
func (binary) FirstClass() int              { return 1 }
func (binary) Activation() string           { return "sigmoid" }
func (binary) DefaultLoss() string          { return BinaryLoss }
func (binary) ClassMode(string) string      { return "binary" }
func (binary) Evidence(class int) []float32 { return []float32{float32(2*class - 1)} }

func (binary) CheckActivation(name string) error {
	if name == "softmax" {
		return errors.New("a softmax over one unit is always 1; use activation: sigmoid, or one unit for each class")
	}
	return nil
}

func (binary) CheckLoss(name string) error {
	if name != BinaryLoss {
		return errors.New("needs one output for each class, and the model has 1; use binary_crossentropy")
	}
	return nil
}

func (binary) Probabilities(dst []float64, outputs []float32, areLogits bool) []float64 {
	if areLogits { // the softmax of 0 and a logit is its sigmoid
		return multiclass{}.Probabilities(dst, []float32{0, outputs[0]}, true)
	}
	return append(dst, 1-float64(outputs[0]), float64(outputs[0]))
}

func (binary) Logits(probabilities []float64) []float32 {
	logits := multiclass{}.Logits(probabilities)
	return []float32{logits[1] - logits[0]}
}
