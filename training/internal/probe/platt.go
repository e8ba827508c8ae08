package probe

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

// Line turns one class's score into a calibrated logit.
type Line struct{ Slope, Bias float64 }

// At returns the logit for a score.
func (l Line) At(score float64) float64 { return l.Slope*score + l.Bias }

// linePrior is a normal prior on a [Line], which decides only where there are few images.
type linePrior struct{ mean, deviation Line }

var (
	estimatePrior = linePrior{Line{10, -5}, Line{10, 3}} // for a regression's estimates of 0 and 1
	logitPrior    = linePrior{Line{1, 0}, Line{0.5, 2}}  // for what is a logit already
)

// sample is a held-out image's score for a class, and whether it shows the class.
type sample struct {
	score    float64
	positive bool
}

// samplesOf returns those of some images, given a row of scores and a label for every image.
func samplesOf(scores matrix.Matrix, images []int, codes []task.Label, labels task.Labels, class int) []sample {
	samples := make([]sample, len(images))
	for i, image := range images {
		samples[i] = sample{float64(scores.Row(image)[class]), slices.Contains(labels.ClassesOf(codes[image]), class)}
	}
	return samples
}

// platt returns the line of least cross-entropy, by Newton's method. As in Platt's scaling, the targets stay short
// of 0 and 1, so scores without a mistake do not make the model certain. The slope stays positive, which keeps
// the images in their order.
func platt(samples []sample, prior linePrior) Line {
	var positives float64
	for _, s := range samples {
		if s.positive {
			positives++
		}
	}
	high, low := (positives+1)/(positives+2), 1/(float64(len(samples))-positives+2)
	leastSlope, line, reach := prior.mean.Slope/100, prior.mean, 0.0
	for range 100 {
		bySlope, byBias := 1/(prior.deviation.Slope*prior.deviation.Slope), 1/(prior.deviation.Bias*prior.deviation.Bias)
		gradient, mixed := Line{bySlope * (line.Slope - prior.mean.Slope), byBias * (line.Bias - prior.mean.Bias)}, 0.0
		for _, s := range samples {
			probability, target := task.Sigmoid(line.At(s.score)), low
			if s.positive {
				target = high
			}
			gradient.Slope, gradient.Bias = gradient.Slope+(probability-target)*s.score, gradient.Bias+probability-target
			curvature := probability * (1 - probability)
			bySlope, mixed, byBias = bySlope+curvature*s.score*s.score, mixed+curvature*s.score, byBias+curvature
			reach = max(reach, math.Abs(s.score))
		}
		step := Line{Slope: max(leastSlope-line.Slope, (mixed*gradient.Bias-byBias*gradient.Slope)/(bySlope*byBias-mixed*mixed))}
		step.Bias = -(gradient.Bias + mixed*step.Slope) / byBias
		// A step is cut to change no logit by much, since the curvature holds only nearby.
		change := max(math.Abs(step.At(reach)), math.Abs(step.At(-reach)))
		share := math.Log1p(change) / max(change, 1e-12)
		if line = (Line{line.Slope + share*step.Slope, line.Bias + share*step.Bias}); change < 1e-3 {
			break
		}
	}
	return line
}

// Recalibration returns the line for each class that calibrates any multi-label model's logits, a row for each
// held-out image. With few images it changes them little. classWeights are as in [Problem].
func Recalibration(logits matrix.Matrix, codes []task.Label, labels task.Labels, classWeights []float32) []Line {
	lines := make([]Line, logits.Columns)
	for class := range lines {
		samples, shift := samplesOf(logits, indices(logits.Rows), codes, labels, class), 0.0
		if classWeights != nil {
			shift = logWeight(classWeights[class])
		}
		for i := range samples {
			samples[i].score -= shift
		}
		lines[class] = platt(samples, logitPrior)
		lines[class].Bias += shift * (1 - lines[class].Slope)
	}
	return lines
}

// ScaleColumns multiplies each column of the weights by the slope of its class's line.
func ScaleColumns(weights matrix.Matrix, lines []Line) {
	for class, line := range lines {
		weights.ColumnRange(class, class+1).Scale(float32(line.Slope))
	}
}
