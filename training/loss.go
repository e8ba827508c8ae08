package training

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// loss is a cross-entropy. Like Keras, it is computed from the logits under a final softmax or
// sigmoid, where it is exact.
type loss struct {
	FromLogits     bool    `yaml:"from_logits"`
	LabelSmoothing float64 `yaml:"label_smoothing,omitempty" min:"0" max:"1"`
	class          string
}

const (
	categoricalLoss = "CategoricalCrossentropy"
	sparseLoss      = "SparseCategoricalCrossentropy"
	binaryLoss      = "BinaryCrossentropy"
)

var losses = config.Registry[*loss]{Kind: "loss", Types: map[string]func() *loss{
	categoricalLoss: func() *loss { return &loss{class: categoricalLoss} },
	sparseLoss:      func() *loss { return &loss{class: sparseLoss} },
	binaryLoss:      func() *loss { return &loss{class: binaryLoss} },
}}

func (l *loss) Check() error {
	if l.class == sparseLoss && l.LabelSmoothing != 0 {
		return fmt.Errorf("takes no label_smoothing, got %v; use categorical_crossentropy", l.LabelSmoothing)
	}
	return nil
}

// defaultLoss is the loss that suits a model's output.
func defaultLoss(outputs int, activation layers.ActivationName) *loss {
	l := &loss{class: categoricalLoss, FromLogits: activation == layers.ActivationLinear}
	if outputs == 1 {
		l.class = binaryLoss
	}
	return l
}

// build adds the loss of each sample and its gradient at the logits. targets has a column for each
// class, so one more than logits where there is one output.
func (l *loss) build(g *tfgraph.Graph, logits, targets tfgraph.Value, outputs int) (perSample, gradient tfgraph.Value) {
	g = g.Scope("loss")
	if outputs == 1 {
		targets = g.Op("Slice", nil, targets, g.Ints(0, 1), g.Ints(-1, 1))
	}
	choices := float64(outputs)
	if l.class == binaryLoss {
		choices = 2
	}
	if l.LabelSmoothing > 0 {
		targets = g.Add(g.Scale(targets, 1-l.LabelSmoothing), g.Scalar(l.LabelSmoothing/choices))
	}
	if l.class != binaryLoss {
		entropy := g.Op("SoftmaxCrossEntropyWithLogits", nil, logits, targets)
		return entropy, entropy.Sibling(1)
	}
	tail := g.Op("Log1p", nil, g.Op("Exp", nil, g.Op("Neg", nil, g.Op("Abs", nil, logits))))
	entropy := g.Add(g.Sub(g.Op("Relu", nil, logits), g.Mul(logits, targets)), tail)
	return g.Op("Mean", nil, entropy, g.Ints(1)), g.Scale(g.Sub(g.Op("Sigmoid", nil, logits), targets), 1/float64(outputs))
}

// mean returns the loss of logits against the true classes, averaged over the samples.
func (l *loss) mean(logits []float32, labels []int) (float64, error) {
	outputs := len(logits) / len(labels)
	g := tfgraph.NewGraph()
	classes := make([]int32, len(labels))
	for i, label := range labels {
		classes[i] = int32(label)
	}
	targets := g.Op("OneHot", nil, tfgraph.Const(g, classes, len(labels)), g.Int(max(outputs, 2)), g.Scalar(1), g.Scalar(0))
	perSample, _ := l.build(g, tfgraph.Const(g, logits, len(labels), outputs), targets, outputs)
	session, err := tfgraph.NewSession(g, tfgraph.SessionOptions{Inline: true})
	if err != nil {
		return 0, err
	}
	defer session.Close()
	results, err := session.RunFloats(nil, []tfgraph.Value{perSample})
	if err != nil {
		return 0, err
	}
	var sum float64
	for _, value := range results[0] {
		sum += float64(value)
	}
	return sum / float64(len(labels)), nil
}
