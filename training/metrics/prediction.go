package metrics

import "slices"

// Prediction is a classifier's answer for one image.
type Prediction struct {
	Path            string
	True, Predicted int
	// Scene is shared by images that are not independent, such as the frames of a burst. 0 is a scene
	// of its own.
	Scene int
	// Probabilities has one for each class. It is nil above [MaxDenseClasses].
	Probabilities []float64

	confidence, brier float64 // what is kept of Probabilities where that is nil
}

// WithProbabilities returns the prediction with a copy of the probabilities or, above
// [MaxDenseClasses], with only the figures that the scores need of them.
func (p Prediction) WithProbabilities(probabilities []float64) Prediction {
	if p.Probabilities = probabilities; len(probabilities) > MaxDenseClasses {
		p.confidence, p.brier, p.Probabilities = p.Confidence(), p.squaredError(), nil
	}
	p.Probabilities = slices.Clone(p.Probabilities)
	return p
}

// Confidence returns the probability of the predicted class.
func (p Prediction) Confidence() float64 {
	if p.Probabilities == nil {
		return p.confidence
	}
	return p.Probabilities[p.Predicted]
}

// Correct reports whether the predicted class is the true one.
func (p Prediction) Correct() bool { return p.True == p.Predicted }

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
