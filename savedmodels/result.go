package savedmodels

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/internal/task"
	"gonum.org/v1/gonum/floats"
)

// Result is the class of one image. For a multi-label model the answer is Labels, and the other fields are of the
// most probable class, whether or not it is among those.
type Result struct {
	Label      string    // the class's name, or its index where the model has no names
	Index      int       // of the class
	Confidence float64   // the class's probability
	Scores     []float32 // the model's output vector
	// Labels names the classes that reach their thresholds, the most probable first. It may be empty, and
	// is nil unless the model is multi-label.
	Labels []string
}

// Result returns the most probable class for one image's output. A single output means the second
// class when its probability is above 0.5.
func (c *Classifier) Result(scores []float32) Result {
	if len(scores) == 0 {
		return Result{}
	}
	all := c.Probabilities(scores)
	given := c.Task().Decide(all)
	if c.Task().Exclusive() {
		return c.resultOf(given[0], all, scores)
	}
	result := c.resultOf(floats.MaxIdx(all), all, scores)
	result.Labels = make([]string, len(given))
	for i, class := range mostProbableFirst(given, all) {
		result.Labels[i] = c.resultOf(class, all, scores).Label
	}
	return result
}

// mostProbableFirst sorts classes in place.
func mostProbableFirst(classes []int, all []float64) []int {
	slices.SortFunc(classes, func(a, b int) int { return cmp.Or(cmp.Compare(all[b], all[a]), a-b) })
	return classes
}

func (c *Classifier) resultOf(class int, all []float64, scores []float32) Result {
	result := Result{Label: strconv.Itoa(class), Index: class, Confidence: all[class], Scores: scores}
	if class < len(c.Classes) {
		result.Label = c.Classes[class]
	}
	return result
}

func (c *Classifier) checkedResult(scores []float32) (Result, error) {
	if len(scores) != c.Outputs() {
		return Result{}, fmt.Errorf("the model must give %d scores for each image, gave %d", c.Outputs(), len(scores))
	}
	if err := task.CheckOutputs(scores); err != nil {
		return Result{}, err
	}
	return c.Result(scores), nil
}

// Top returns up to count classes for one image's output, the most probable first.
func (c *Classifier) Top(scores []float32, count int) (top []Result) {
	if count <= 0 {
		return nil
	}
	all := c.Probabilities(scores)
	classes := make([]int, len(all))
	for class := range classes {
		classes[class] = class
	}
	for _, class := range mostProbableFirst(classes, all)[:min(count, len(classes))] {
		top = append(top, c.resultOf(class, all, scores))
	}
	return top
}
