package layers

import "slices"

// FinalActivation returns [ActivationSoftmax] or [ActivationSigmoid] if the model's output is the
// result of one, and otherwise [ActivationLinear].
func (m *Model) FinalActivation() ActivationName {
	_, activation := withoutFinalActivation(m.Output())
	return activation
}

// Logits returns the model without its [Model.FinalActivation]. The two share their weights.
func (m *Model) Logits() *Model {
	output := *m.Output()
	output.Layer, _ = withoutFinalActivation(&output)
	nodes := slices.Clone(m.Nodes)
	nodes[len(nodes)-1] = &output
	return &Model{Name: m.Name, Nodes: nodes}
}

func withoutFinalActivation(node *Node) (Layer, ActivationName) {
	linear, activation := node.Layer, ActivationLinear
	switch layer := node.Layer.(type) {
	case *Dense:
		copied := *layer
		copied.Activation = ActivationLinear
		linear, activation = &copied, layer.Activation
	case *Activation:
		linear, activation = &Activation{Activation: ActivationLinear}, layer.Activation
	case *Softmax:
		if len(node.Shape) == 1 {
			linear, activation = &Activation{Activation: ActivationLinear}, ActivationSoftmax
		}
	}
	if activation != ActivationSoftmax && activation != ActivationSigmoid {
		return node.Layer, ActivationLinear
	}
	return linear, activation
}
