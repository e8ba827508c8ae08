package layers

// FinalActivation returns [ActivationSoftmax] or [ActivationSigmoid] if the model's output is the
// result of one, and otherwise [ActivationLinear].
func (m *Model) FinalActivation() ActivationName {
	activation := ActivationLinear
	switch layer := m.Output().Layer.(type) {
	case *Dense:
		activation = layer.Activation
	case *Activation:
		activation = layer.Activation
	case *Softmax:
		if len(m.Output().Shape) == 1 {
			activation = ActivationSoftmax
		}
	}
	if activation != ActivationSoftmax && activation != ActivationSigmoid {
		return ActivationLinear
	}
	return activation
}
