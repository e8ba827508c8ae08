package task

import (
	"errors"
	"math"
	"slices"
)

// DefaultThreshold is the threshold of a label for which none could be chosen.
const DefaultThreshold = 0.5

// multiLabel has an independent output for each class. An image is given the classes whose probabilities reach
// their thresholds.
type multiLabel struct{ thresholds []float64 }

// ForThresholds returns the task of a model that gives an image any number of classes, with a threshold for each.
func ForThresholds(thresholds []float64) Task { return multiLabel{thresholds} }

// DefaultThresholds returns [DefaultThreshold] for each class.
func DefaultThresholds(classes int) []float64 {
	return slices.Repeat([]float64{DefaultThreshold}, classes)
}

func (m multiLabel) Classes() int          { return len(m.thresholds) }
func (m multiLabel) Outputs() int          { return len(m.thresholds) }
func (multiLabel) Exclusive() bool         { return false }
func (multiLabel) FirstClass() int         { return 0 }
func (multiLabel) Activation() string      { return "sigmoid" }
func (multiLabel) DefaultLoss() string     { return BinaryLoss }
func (multiLabel) ClassMode(string) string { return "multi_label" }
func (m multiLabel) Evidence(class int) []float32 {
	return multiclass{oneOf(m.Classes())}.Evidence(class)
}

func (multiLabel) CheckActivation(name string) error {
	if name == "softmax" {
		return errors.New("a softmax picks one class, and these images can have several labels; use activation: sigmoid")
	}
	return nil
}

func (multiLabel) CheckLoss(name string) error {
	if name != BinaryLoss {
		return errors.New("is for one class, and these images can have several labels; use binary_crossentropy")
	}
	return nil
}

func (multiLabel) Probabilities(dst []float64, outputs []float32, areLogits bool) []float64 {
	for _, output := range outputs {
		if dst = append(dst, float64(output)); areLogits {
			dst[len(dst)-1] = Sigmoid(float64(output))
		}
	}
	return dst
}

func (multiLabel) Logits(probabilities []float64) []float32 {
	logits := make([]float32, len(probabilities))
	for class, probability := range probabilities {
		logits[class] = float32(Logit(probability))
	}
	return logits
}

func (multiLabel) Loss(probabilities []float64, classes []int) (mean float64) {
	for class, probability := range probabilities {
		if !slices.Contains(classes, class) {
			probability = 1 - probability
		}
		mean -= math.Log(max(probability, LeastProbability)) / float64(len(probabilities))
	}
	return mean
}

func (multiLabel) FromTarget(target []float32) (classes []int) {
	for class, share := range target {
		if share >= 0.5 {
			classes = append(classes, class)
		}
	}
	return classes
}

func (m multiLabel) Decide(probabilities []float64) []int {
	classes := []int{}
	for class, probability := range probabilities {
		if probability >= m.thresholds[class] {
			classes = append(classes, class)
		}
	}
	return classes
}

// Sigmoid returns the probability that a logit stands for.
func Sigmoid(logit float64) float64 { return 1 / (1 + math.Exp(-logit)) }

// Logit is the inverse of [Sigmoid], for a probability that is clipped as in Keras' losses.
func Logit(probability float64) float64 {
	probability = min(max(probability, LeastProbability), 1-LeastProbability)
	return math.Log(probability / (1 - probability))
}
