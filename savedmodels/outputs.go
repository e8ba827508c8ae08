package savedmodels

import (
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/interval"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// ErrOutputsUnknown is the error for a model whose outputs could be probabilities or logits.
var ErrOutputsUnknown = errors.New("this model does not show whether its outputs are probabilities or logits, and a guess would give wrong answers; " +
	"state outputs=probabilities or outputs=logits")

// outputKind says how a model's outputs are read. It is empty where that is not known.
type outputKind string

const (
	probabilities outputKind = "probabilities"
	logits        outputKind = "logits"
	// otherLoss marks a model that was trained with a loss, such as a squared error, that makes a linear
	// output neither.
	otherLoss outputKind = "unknown"
)

// outputRange is what the layers, or the ops of a SavedModel, show of the outputs.
func (d *Description) outputRange() interval.Interval {
	if d.Model != nil {
		return d.Model.OutputRange()
	}
	return d.opaque.signature.OutputRange
}

// checkStatedKind reports a statement that the model contradicts.
func (d *Description) checkStatedKind() error {
	if d.outputKind == logits && d.outputRange().InUnit() {
		return errors.New("this model's outputs lie between 0 and 1, so they are probabilities, got outputs=logits")
	}
	return nil
}

// establishKind goes by a statement, the graph, the stored loss and trials, in that order.
func (c *Classifier) establishKind() (outputKind, error) {
	span := c.outputRange()
	switch {
	case c.outputKind == probabilities || c.outputKind == logits:
		return c.outputKind, nil
	case span.InUnit():
		return probabilities, nil
	case c.Compile != nil && c.Compile.Loss != nil && c.Compile.Loss.Args["from_logits"] == true:
		return logits, nil
	case c.Compile != nil && c.Compile.Loss != nil && c.Compile.Loss.Args["from_logits"] == false:
		return probabilities, nil
	case span.Known() && span != interval.All, c.outputKind == otherLoss:
		return "", ErrOutputsUnknown
	case span == interval.All:
		if c.Outputs() > 1 { // a linear layer may only add up the classes of a softmax
			if row, err := c.trial(0); err != nil || sumsToOne(row) {
				return probabilities, err
			}
		}
		return logits, nil
	}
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

// Task returns what the model's labels are, and how its outputs stand for them.
func (c *Classifier) Task() task.Task { return task.ForOutputs(c.Outputs()) }

// Probabilities turns one image's output into a probability for each class: logits go through a
// softmax, and a single output p gives 1-p and p. Several sigmoid outputs stay as they are.
func (c *Classifier) Probabilities(scores []float32) []float64 {
	if len(scores) == 0 {
		return nil
	}
	if c.kind == probabilities {
		scores = intoUnit(scores)
	}
	return task.ForOutputs(len(scores)).Probabilities(nil, scores, c.kind == logits)
}

// intoUnit is for outputs that were trained as probabilities with nothing to bound them. Where they
// pass 0 or 1, one is clipped, and several are scaled to sum to 1 in the same order.
func intoUnit(scores []float32) []float32 {
	low := min(0, slices.Min(scores))
	switch {
	case low == 0 && slices.Max(scores) <= 1:
		return scores
	case len(scores) == 1:
		return []float32{min(max(scores[0], 0), 1)}
	}
	var sum float32
	shares := make([]float32, len(scores))
	for i, score := range scores {
		shares[i] = score - low + 1e-7
		sum += shares[i]
	}
	for i := range shares {
		shares[i] /= sum
	}
	return shares
}
