package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// FinalActivation returns [ActivationSoftmax] or [ActivationSigmoid] if the model's output is the
// result of one, and otherwise [ActivationLinear]. An output vector may also be such results after
// reshaping, dropout or averaging.
func (m *Model) FinalActivation() ActivationName {
	return m.Output().probabilitiesBy(len(m.Output().Shape) == 1, map[*Node]ActivationName{})
}

func (n *Node) probabilitiesBy(givesVector bool, known map[*Node]ActivationName) ActivationName {
	activation, isKnown := known[n]
	if isKnown {
		return activation
	}
	switch layer := n.Layer.(type) {
	case *Dense:
		activation = layer.Activation
	case *Activation:
		activation = layer.Activation
	}
	_, isSoftmax := n.Layer.(*Softmax)
	switch {
	case !givesVector:
	case isSoftmax:
		activation = ActivationSoftmax
	case n.KeepsValues() || n.Class == "Average" || n.Class == "GlobalAveragePooling2D":
		activation = n.Inputs[0].probabilitiesBy(true, known)
		if slices.ContainsFunc(n.Inputs[1:], func(other *Node) bool { return other.probabilitiesBy(true, known) != activation }) {
			activation = ActivationLinear
		}
	case activation == "":
		activation = n.ownActivation()
	}
	if activation != ActivationSoftmax && activation != ActivationSigmoid {
		activation = ActivationLinear
	}
	known[n] = activation
	return activation
}

// logitsOf returns what an activation turns into the given output. Where other ops came after the
// activation, that is worked out from the probabilities, which are limited as Keras limits them.
func logitsOf(b ops.Builder, output *ops.Value, activation ActivationName) *ops.Value {
	const epsilon = 1e-7
	switch {
	case activation == ActivationLinear:
		return output
	case output.Op == activations[string(activation)]:
		return output.Inputs[0]
	}
	p := b.Clip(output, epsilon, 1-epsilon)
	if activation == ActivationSigmoid {
		p = b.Div(p, b.Sub(b.Scalar(1), p))
	}
	return b.Apply(ops.Log, p)
}
