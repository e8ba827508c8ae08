package savedmodels

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
)

// kindByTrials is for a model whose graph shows nothing about its outputs.
func (c *Classifier) kindByTrials() (outputKind, error) {
	var rows [][]float32
	for number := range trials {
		if row, err := c.trial(number); err == nil && task.Finite(row...) { // a model may refuse extreme values
			rows = append(rows, row)
		}
	}
	if kind := kindOfTrials(rows, c.opaque == nil || c.opaque.signature.HasTanh); kind != "" {
		return kind, nil
	}
	return "", ErrOutputsUnknown
}

// kindOfTrials returns what the outputs for several images show, if anything.
func kindOfTrials(rows [][]float32, hasTanh bool) outputKind {
	if len(rows) < 2 {
		return ""
	}
	all := slices.Concat(rows...)
	low, high := float64(slices.Min(all)), float64(slices.Max(all))
	every := func(holds func([]float32) bool) bool {
		return len(rows[0]) > 1 && !slices.ContainsFunc(rows, func(row []float32) bool { return !holds(row) })
	}
	const saturated = 1e-6
	switch {
	case every(sumsToOne):
		return probabilities
	case every(areLogProbabilities):
		return logits
	case low < 0 && max(-low, high) > 1.001: // beyond a sigmoid, a tanh and a rectifier
		return logits
	case low >= 0 && high <= 1 && (low < saturated || high > 1-saturated && !hasTanh): // pressed against a bound, and never past it
		return probabilities
	}
	return ""
}

func sumsToOne(row []float32) bool {
	var sum float64
	for _, value := range row {
		sum += float64(value)
	}
	return slices.Min(row) >= 0 && math.Abs(sum-1) < 5e-4
}

func areLogProbabilities(row []float32) bool {
	powers := make([]float32, len(row))
	for i, value := range row {
		powers[i] = float32(math.Exp(float64(value)))
	}
	return sumsToOne(powers)
}

// trialLevels are the largest values of the made-up images. The extreme ones drive a sigmoid to its
// bounds, and logits far past them.
var trialLevels = [...]float32{1, -1, 255, -255, 1e4, -1e4}

// trials counts the made-up images: at each level, noise, a flat image, and one of each primary colour.
const trials = 5 * len(trialLevels)

// trial returns the model's output for a made-up image.
func (c *Classifier) trial(number int) ([]float32, error) {
	level, pattern, shape := trialLevels[number%len(trialLevels)], number/len(trialLevels), c.imageShape()
	values, random := make([]float32, shape.Size()), rand.New(rand.NewPCG(uint64(number), 0))
	for i := range values {
		if pattern == 0 {
			values[i] = level * random.Float32()
		} else if pattern == 1 || i%3 == pattern-2 {
			values[i] = level
		}
	}
	if !c.TakesFiles() {
		prediction, err := runCopy(c.runner, values)
		return prediction.Output, err
	}
	picture := image.NewRGBA(image.Rect(0, 0, shape[1], shape[0]))
	for i := range picture.Pix {
		if picture.Pix[i] = 255; i%4 < 3 {
			picture.Pix[i] = toLevel(values[i/4*3+i%4])
		}
	}
	return c.runner.predictImage(picture)
}
