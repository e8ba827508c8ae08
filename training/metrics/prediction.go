package metrics

import "slices"

// Prediction is a classifier's answer for one image.
type Prediction struct {
	Path            string
	True, Predicted int // -1 where an image can have several labels
	// TrueClasses and PredictedClasses then take their place, in ascending order.
	TrueClasses, PredictedClasses []int
	// Scene is shared by images that are not independent, such as the frames of a burst. 0 is a scene
	// of its own.
	Scene int
	// Probabilities has one for each class. Where an image has one label, it is nil above [MaxDenseClasses].
	Probabilities []float64

	confidence, brier float64 // what is kept of Probabilities where that is nil
}

// WithProbabilities returns the prediction with a copy of the probabilities or, above
// [MaxDenseClasses], with only the figures that the scores need of them.
func (p Prediction) WithProbabilities(probabilities []float64) Prediction {
	if p.Probabilities = probabilities; len(probabilities) > MaxDenseClasses && !p.isMultiLabel() {
		p.confidence, p.brier, p.Probabilities = p.Confidence(), p.squaredError(), nil
	}
	p.Probabilities = slices.Clone(p.Probabilities)
	return p
}

func (p Prediction) isMultiLabel() bool { return p.Predicted < 0 }

// classes returns the true and the predicted classes, however many an image can have.
func (p Prediction) classes() (truth, answer []int) {
	if p.isMultiLabel() {
		return p.TrueClasses, p.PredictedClasses
	}
	return []int{p.True}, []int{p.Predicted}
}

// Confidence returns the probability of the predicted class. With several labels it is that of the least
// certain decision, to give a label or to withhold it.
func (p Prediction) Confidence() float64 {
	if p.isMultiLabel() {
		least := 1.0
		for class, probability := range p.Probabilities {
			if !slices.Contains(p.PredictedClasses, class) {
				probability = 1 - probability
			}
			least = min(least, probability)
		}
		return least
	}
	if p.Probabilities == nil {
		return p.confidence
	}
	return p.Probabilities[p.Predicted]
}

// Correct reports whether the predicted classes are the true ones.
func (p Prediction) Correct() bool {
	return p.True == p.Predicted && slices.Equal(p.TrueClasses, p.PredictedClasses)
}

// squaredError returns the image's Brier score.
func (p Prediction) squaredError() (sum float64) {
	if p.Probabilities == nil {
		return p.brier
	}
	for class, distance := range p.Probabilities {
		if class == p.True {
			distance--
		}
		sum += distance * distance
	}
	return sum
}
