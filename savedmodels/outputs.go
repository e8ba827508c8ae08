package savedmodels

import (
	"errors"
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

// noteOtherLoss keeps a linear output from passing for logits where the stored loss is no cross-entropy.
func (d *Description) noteOtherLoss(stored bool) {
	if stored && d.outputKind == "" && d.outputRange() == interval.All {
		d.outputKind = otherLoss
	}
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
		if c.Task().Activation() == "softmax" { // a linear layer may only add up the classes of a softmax
			if row, err := c.trial(0); err != nil || sumsToOne(row) {
				return probabilities, err
			}
		}
		return logits, nil
	}
	return c.kindByTrials()
}

// Task returns what the model's labels are, and how its outputs stand for them.
func (c *Classifier) Task() task.Task { return c.taskFor(c.Outputs()) }

// Probabilities turns one image's output into a probability for each class: logits go through a
// softmax, and a single output p gives 1-p and p. Several sigmoid outputs stay as they are, and
// each logit of a multi-label model goes through its own sigmoid.
func (c *Classifier) Probabilities(scores []float32) []float64 {
	if len(scores) == 0 {
		return nil
	}
	reading := c.taskFor(len(scores))
	if c.kind == probabilities {
		scores = intoUnit(scores, reading)
	}
	return reading.Probabilities(nil, scores, c.kind == logits)
}

// intoUnit is for outputs that were trained as probabilities with nothing to bound them. Where they
// pass 0 or 1, independent ones are clipped, and others are scaled to sum to 1 in the same order.
func intoUnit(scores []float32, reading task.Task) []float32 {
	low := min(0, slices.Min(scores))
	switch {
	case low == 0 && slices.Max(scores) <= 1:
		return scores
	case reading.Activation() == "sigmoid":
		clipped := make([]float32, len(scores))
		for i, score := range scores {
			clipped[i] = min(max(score, 0), 1)
		}
		return clipped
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
