package layers

import (
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/interval"
)

// OutputRange returns the values that the model's output can have, as far as its last layers show.
// It lies in [interval.Unit] for probabilities, and is [interval.All] for a linear output.
func (m *Model) OutputRange() interval.Interval {
	ranges := map[*Node]interval.Interval{}
	for _, node := range m.Nodes {
		inputs := []interval.Interval{}
		for _, input := range node.Inputs {
			inputs = append(inputs, ranges[input])
		}
		if ranges[node] = interval.All; len(inputs) > 0 {
			ranges[node] = node.outputRange(inputs)
		}
	}
	return ranges[m.Output()]
}

var mergedRanges = map[string]func(a, b interval.Interval) interval.Interval{
	"Add": interval.Add, "Average": interval.Add, "Subtract": interval.Subtract, "Multiply": interval.Multiply,
	"Maximum": interval.Max, "Minimum": interval.Min, "Concatenate": interval.Hull,
}

func (n *Node) outputRange(inputs []interval.Interval) interval.Interval {
	x := inputs[0]
	if merge := mergedRanges[n.Class]; merge != nil {
		for _, input := range inputs[1:] {
			x = merge(x, input)
		}
		if n.Class == "Average" {
			x = interval.Multiply(x, interval.Point(1/float64(len(inputs))))
		}
		return x
	}
	if name := n.ownActivation(); name != "" {
		return name.rangeOf(interval.All)
	}
	switch layer := n.Layer.(type) {
	case *Activation:
		return layer.Activation.rangeOf(x)
	case *Rescaling:
		return interval.Add(interval.Multiply(x, layer.Scale.hull()), layer.Offset.hull())
	case *ReLU:
		if layer.NegativeSlope == 0 && layer.MaxValue != nil {
			return interval.Interval{High: *layer.MaxValue}
		} else if layer.NegativeSlope == 0 {
			return interval.NotNegative
		}
	}
	switch {
	case n.Class == "Softmax":
		return interval.Unit
	case strings.HasSuffix(n.Class, "Normalization"), n.Class == "MultiHeadAttention":
		return interval.All
	case n.KeepsValues(), strings.Contains(n.Class, "Pooling"), n.Class == "Permute", strings.HasPrefix(n.Class, "Cropping"):
		return x
	}
	return interval.Unknown
}

// ownActivation returns the activation of a dense or convolutional layer, and "" for any other.
func (n *Node) ownActivation() ActivationName {
	switch layer := n.Layer.(type) {
	case *Dense:
		return layer.Activation
	case *EinsumDense:
		return layer.Activation
	case *Conv2D:
		return layer.Activation
	case *DepthwiseConv2D:
		return layer.Activation
	case *SeparableConv2D:
		return layer.Activation
	}
	return ""
}

func (a ActivationName) rangeOf(input interval.Interval) interval.Interval {
	switch a {
	case ActivationLinear:
		return input
	case ActivationSigmoid, ActivationSoftmax:
		return interval.Unit
	case "log_softmax":
		return interval.All
	case "tanh", "softsign":
		return interval.Interval{Low: -1, High: 1}
	case "relu", "relu6", "softplus":
		return interval.NotNegative
	}
	return interval.Unknown
}

func (p PerChannel) hull() interval.Interval {
	if len(p) == 0 {
		return interval.Point(0)
	}
	return interval.Interval{Low: slices.Min(p), High: slices.Max(p)}
}
