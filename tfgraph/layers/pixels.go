package layers

import (
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph"
)

// AddPixelScaling appends the frozen layer normalize_pixels, which turns levels from 0 to 255 into a
// model's input. It is a Rescaling or, as no other layer of Keras can reverse channels, a 1x1 convolution.
func (m *Model) AddPixelScaling(scaling tfgraph.PixelScaling) error {
	args := config.Args{"name": "normalize_pixels", "trainable": false}
	if !scaling.Reversed {
		args["scale"], args["offset"] = perChannelOf(scaling.Scale), perChannelOf(scaling.Offset)
		_, err := m.Add(config.Named("Rescaling", args))
		return err
	}
	channels := len(scaling.Scale)
	args["filters"], args["kernel_size"] = channels, 1
	node, err := m.Add(config.Named("Conv2D", args))
	if err != nil {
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
