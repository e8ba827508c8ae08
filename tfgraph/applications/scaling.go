package applications

import (
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var imagenetMean, imagenetStd = [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}

// scalesPixels reports whether an architecture that can scale the pixels itself does so.
func (o Options) scalesPixels() bool { return !o.Timm && !o.NoPreprocessing }

// standardize adds the Normalization with ImageNet's statistics, for pixels from 0 to white.
func (b *builder) standardize(name string, white float64) {
	var mean, variance []float64
	for channel, std := range imagenetStd {
		mean, variance = append(mean, imagenetMean[channel]*white), append(variance, std*white*std*white)
	}
	b.add("Normalization", name, config.Args{"mean": mean, "variance": variance})
}

// scalingsBefore counts the Rescaling and Normalization layers that lead up to a saved model's layer
// of that name, or up to its padding.
func scalingsBefore(saved *layers.Model, name string) (count int) {
	for node := saved.Node(name); node != nil && len(node.Inputs) == 1; {
		switch node = node.Inputs[0]; node.Class {
		case "Rescaling", "Normalization":
			count++
		case "ZeroPadding2D":
		default:
			return count
		}
	}
	return count
}
