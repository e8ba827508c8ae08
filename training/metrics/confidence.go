package metrics

import "math"

// Calibration says whether confidences can be taken at their word.
type Calibration struct {
	// ExpectedError is the gap between confidence and accuracy, averaged over the images by bin.
	ExpectedError float64 `json:"expected_error"`
	// Brier is the mean squared distance of the probabilities from the truth, 0 to 2.
	Brier float64 `json:"brier"`
	// Bins lists the tenths of the confidence range that hold images.
	Bins []Bin `json:"bins"`
}

// Bin is the images whose confidence lies in one range.
type Bin struct {
	Images     int     `json:"images"`
	Confidence float64 `json:"confidence"` // their mean
	Accuracy   float64 `json:"accuracy"`
}

// Coverage is what is left when answers under a confidence are set aside.
type Coverage struct {
	MinConfidence float64 `json:"min_confidence"`
	Share         float64 `json:"share"`    // of the images that are still answered
	Accuracy      float64 `json:"accuracy"` // among those
}

func calibrate(predictions []Prediction) Calibration {
	var c Calibration
	for tenth := range 10 {
		bin := gather(predictions, func(confidence float64) bool {
			return (tenth == 0 || confidence > float64(tenth)/10) && (tenth == 9 || confidence <= float64(tenth+1)/10)
		})
		if bin.Images > 0 {
			c.Bins = append(c.Bins, bin)
			c.ExpectedError += math.Abs(bin.Confidence-bin.Accuracy) * ratio(bin.Images, len(predictions))
		}
	}
	for _, p := range predictions {
		c.Brier += p.squaredError() / float64(len(predictions))
	}
	return c
}

func cover(predictions []Prediction) []Coverage {
	var points []Coverage
	for _, least := range []float64{0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99} {
		if bin := gather(predictions, func(confidence float64) bool { return confidence >= least }); bin.Images > 0 {
			points = append(points, Coverage{least, ratio(bin.Images, len(predictions)), bin.Accuracy})
		}
	}
	return points
}

func gather(predictions []Prediction, holds func(confidence float64) bool) Bin {
	var images, correct int
	var confidences float64
	for _, p := range predictions {
		if holds(p.Confidence()) {
			images, confidences = images+1, confidences+p.Confidence()
			if p.Correct() {
				correct++
			}
		}
	}
	return Bin{images, confidences / float64(max(images, 1)), ratio(correct, images)}
}
