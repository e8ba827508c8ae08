package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// AddPixelScaling appends the frozen layer normalize_pixels, which turns levels from 0 to 255 into a
// model's input. It is a Rescaling or, as no other layer of Keras can reverse channels, a 1x1 convolution.
func (m *Model) AddPixelScaling(scaling tf.PixelScaling) error {
	channels := len(scaling.Scale)
	var layer Layer = Rescaling{Scale: perChannelOf(scaling.Scale), Offset: perChannelOf(scaling.Offset)}
	if scaling.Reversed {
		layer = Conv2D{Filters: channels, KernelSize: oneByOne}
	}
	node, err := m.Add(specOf(With{Layer: layer, Name: "normalize_pixels", Trainable: new(false)}))
	if err != nil || !scaling.Reversed {
		return err
	}
	kernel := make([]float32, channels*channels)
	for to, scale := range scaling.Scale {
		kernel[(channels-1-to)*channels+to] = scale
	}
	node.Weights[0].Values, node.Weights[1].Values = kernel, slices.Clone(scaling.Offset)
	return nil
}

func perChannelOf(values []float32) (wide []float64) {
	if slices.Min(values) == slices.Max(values) {
		values = values[:1]
	}
	for _, value := range values {
		wide = append(wide, float64(value))
	}
	return wide
}
