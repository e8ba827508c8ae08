package probe

import (
	"cmp"
	"math"
	"slices"
)

// The logarithm of the sharpness has a normal prior, which decides only where there are few answers.
const typicalSharpness, sharpnessDeviation = 4.0, 1.5

// rival is a wrong class, as it stands against the right one for some image. At a sharpness s, its
// logit is higher by s*score + prior.
type rival struct{ score, prior float32 }

// answer holds the rivals of a held-out image, the strongest first.
type answer []rival

// answerOf returns at most so many of the strongest rivals, or nil for an image of a class that d lacks.
func (d *discriminant) answerOf(products []float32, label, most int) answer {
	right, known := slices.BinarySearch(d.classes, label)
	if !known || len(d.classes) == 1 {
		return nil
	}
	rivals := make(answer, 0, min(most, len(products)-1))
	stronger := func(a rival, score float32) int { return cmp.Compare(score, a.score) }
	for group, product := range products {
		score := float32(float64(product) + d.biases[group] - float64(products[right]) - d.biases[right])
		if full := len(rivals) == cap(rivals); group == right || full && score <= rivals[len(rivals)-1].score {
			continue
		} else if full {
			rivals = rivals[:len(rivals)-1]
		}
		at, _ := slices.BinarySearchFunc(rivals, score, stronger)
		rivals = slices.Insert(rivals, at, rival{score, float32(d.logCounts[group] - d.logCounts[right])})
	}
	return rivals
}

// calibration is the sharpness, or inverse temperature, that suits some answers best, and the sum of their losses with it.
type calibration struct{ sharpness, loss float64 }

// calibrate minimizes the cross-entropy. As in Platt's scaling, n answers count as
// n+2, of which one more is wrong, so answers without a mistake do not make the model certain.
func calibrate(answers []answer) calibration {
	low, high, at := math.Log(1e-3), math.Log(1e5), math.Log(4*typicalSharpness)
	for range 50 {
		sharpness := math.Exp(at)
		loss, slope, curvature := crossEntropy(answers, sharpness)
		const precision = 1 / (sharpnessDeviation * sharpnessDeviation)
		slope, curvature = sharpness*slope+precision*(at-math.Log(typicalSharpness)), sharpness*sharpness*curvature+precision
		step := -slope / curvature // Newton's, for the logarithm
		if math.Abs(step) < 0.01 || high-low < 0.01 {
			return calibration{sharpness, loss}
		}
		if step < 0 {
			high = at
		} else {
			low = at
		}
		if at += min(max(step, -1), 1); at <= low || at >= high {
			at = (low + high) / 2
		}
	}
	return calibration{math.Exp(at), math.Inf(1)}
}

// crossEntropy returns the sum of the losses, and its first two derivatives by the sharpness.
func crossEntropy(answers []answer, sharpness float64) (loss, slope, curvature float64) {
	const negligible = -20 // of a logit below the largest
	doubt := 1 / float64(len(answers)+2)
	for _, rivals := range answers {
		strongest := sharpness*float64(rivals[0].score) + float64(rivals[0].prior)
		top := max(0, strongest)
		sum, first, second := math.Exp(-top), 0.0, 0.0
		for _, r := range rivals {
			score := float64(r.score)
			logit := sharpness*score + float64(r.prior) - top
			if logit > negligible {
				share := math.Exp(logit)
				sum, first, second = sum+share, first+share*score, second+share*score*score
			}
		}
		mean := first / sum
		loss += top + math.Log(sum) - doubt*strongest
		slope, curvature = slope+mean-doubt*float64(rivals[0].score), curvature+max(0, second/sum-mean*mean)
	}
	return loss, slope, curvature
}
