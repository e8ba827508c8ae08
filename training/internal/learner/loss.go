package learner

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// Loss is a cross-entropy. Like Keras, it is computed from the logits under a final softmax or
// sigmoid, where it is exact.
type Loss struct {
	FromLogits     bool    `yaml:"from_logits"`
	LabelSmoothing float64 `yaml:"label_smoothing,omitempty" min:"0" max:"1"`
	Class          string  `yaml:"-"`
}

// Losses holds the losses by their Keras names.
var Losses = schema.Registry[*Loss]{Kind: "loss", Types: map[string]func() *Loss{
	task.CategoricalLoss: func() *Loss { return &Loss{Class: task.CategoricalLoss} },
	task.SparseLoss:      func() *Loss { return &Loss{Class: task.SparseLoss} },
	task.BinaryLoss:      func() *Loss { return &Loss{Class: task.BinaryLoss} },
}}

func (l *Loss) Check() error {
	if l.Class == task.SparseLoss && l.LabelSmoothing != 0 {
		return fmt.Errorf("takes no label_smoothing, got %v; use categorical_crossentropy", l.LabelSmoothing)
	}
	return nil
}

// build adds the loss of each sample and its gradient at the logits. targets has a column for each class.
// positiveWeights, unless it is nil, weighs each output's binary cross-entropy where its target is 1.
func (l *Loss) build(g *tf.Graph, logits, targets tf.Value, kind task.Task, positiveWeights []float32) (perSample, gradient tf.Value) {
	g, outputs := g.Scope("loss"), kind.Outputs()
	if first := kind.FirstClass(); first > 0 {
		targets = g.Op("Slice", nil, targets, g.Ints(0, first), g.Ints(-1, outputs))
	}
	choices := float64(outputs)
	if l.Class == task.BinaryLoss {
		choices = 2
	}
	if l.LabelSmoothing > 0 {
		targets = g.Add(g.Scale(targets, 1-l.LabelSmoothing), g.Scalar(l.LabelSmoothing/choices))
	}
	if l.Class != task.BinaryLoss {
		entropy := g.Op("SoftmaxCrossEntropyWithLogits", nil, logits, targets)
		return entropy, entropy.Sibling(1)
	}
	tail := g.Op("Log1p", nil, g.Op("Exp", nil, g.Op("Neg", nil, g.Op("Abs", nil, logits))))
	entropy := g.Add(g.Sub(g.Op("Relu", nil, logits), g.Mul(logits, targets)), tail)
	probabilities := g.Op("Sigmoid", nil, logits)
	gradient = g.Sub(probabilities, targets)
	if positiveWeights != nil {
		extra := g.Mul(targets, g.Sub(tf.Const(g, positiveWeights, outputs), g.Scalar(1)))
		entropy = g.Add(entropy, g.Mul(extra, g.Op("Softplus", nil, g.Op("Neg", nil, logits))))
		gradient = g.Add(gradient, g.Mul(extra, g.Sub(probabilities, g.Scalar(1))))
	}
	return g.Op("Mean", nil, entropy, g.Ints(1)), g.Scale(gradient, 1/float64(outputs))
}
