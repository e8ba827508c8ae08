// Package task owns what a label is: how it becomes a target, which loss suits it, how a model's
// outputs are read, and which scores apply. No other code draws conclusions from the number of outputs.
package task

import (
	"errors"
	"slices"
)

// Label is the answer for one image, as a code that only its data set's [Labels] interpret. Equal codes are
// equal answers. Where an image has just one class, the code is that class's index.
type Label = int

// Keras' names of the losses.
const (
	CategoricalLoss = "CategoricalCrossentropy"
	SparseLoss      = "SparseCategoricalCrossentropy"
	BinaryLoss      = "BinaryCrossentropy"
)

// LeastProbability is where Keras' losses clip probabilities.
const LeastProbability = 1e-7

// Labels says what the labels of a data set mean. Targets have a column for each class.
type Labels interface {
	// Classes returns the number of classes.
	Classes() int
	// ClassesOf returns the classes that an image with the label shows, in ascending order.
	ClassesOf(label Label) []int
	// Name returns the label as a cell of a table, given the names of the classes.
	Name(label Label, classes []string) string
	// AddTarget adds a share of the label to a row of targets. The share is below 1 under MixUp.
	AddTarget(target []float32, label Label, share float32)
	// Exclusive reports whether each image has exactly one class. Only then do the scores include a
	// confusion matrix, kappa, a baseline and calibration.
	Exclusive() bool
}

// Task ties labels to a model's outputs.
type Task interface {
	// Classes and Exclusive are as in [Labels].
	Classes() int
	Exclusive() bool
	// Outputs returns the length of the model's output vector.
	Outputs() int
	// FirstClass returns the class that output 0 stands for. The other outputs follow it in order, so
	// the loss compares the logits with the columns of the targets from this one on.
	FirstClass() int

	// Activation returns Keras' name of the function that turns logits into probabilities.
	Activation() string
	// CheckActivation returns an error if a model that ends in this activation cannot learn the task.
	CheckActivation(name string) error
	// DefaultLoss returns the name of the loss to use where none is stated.
	DefaultLoss() string
	// CheckLoss returns an error, worded to follow the loss's name, if it does not suit the outputs.
	CheckLoss(name string) error
	// ClassMode returns the class_mode that Keras needs for a loss.
	ClassMode(loss string) string

	// Probabilities appends the probability of each class to dst, given one image's outputs. Outputs
	// that are not logits are taken as they are, even where they do not sum to 1.
	Probabilities(dst []float64, outputs []float32, areLogits bool) []float64
	// FromTarget returns the classes of the label that has the largest share in a row of targets.
	FromTarget(target []float32) []int
	// Decide returns the classes that their probabilities give an image, in ascending order.
	Decide(probabilities []float64) []int
	// Logits returns logits that give these probabilities, for a model that does not show its own.
	Logits(probabilities []float64) []float32
	// Loss returns the default loss of an image that shows these classes.
	Loss(probabilities []float64, classes []int) float64
	// Evidence returns a weight for each logit, such that their weighted sum speaks for the class.
	Evidence(class int) []float32
}

// OneOf returns the labels of a data set in which each image has one of so many classes.
func OneOf(classes int) Labels { return oneOf(classes) }

// ForOutputs returns the task of a model that names one class for each image. A single output is
// the probability, or the logit, of the second of two classes.
func ForOutputs(outputs int) Task {
	if outputs == 1 {
		return binary{2}
	}
	return multiclass{oneOf(outputs)}
}

// ErrNotFinite is the error of [CheckOutputs].
var ErrNotFinite = errors.New("the model's scores are not finite numbers; its weights are damaged, or its training diverged")

// CheckOutputs returns [ErrNotFinite] if a model's outputs hold a NaN or an infinity.
func CheckOutputs(outputs []float32) error {
	if !Finite(outputs...) {
		return ErrNotFinite
	}
	return nil
}

// Finite reports whether none of the values is a NaN or an infinity.
func Finite[T float32 | float64](values ...T) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return value-value != 0 })
}
