package starter

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// The recipe of [Options.FineTune].
const (
	frozenShare     = 0.5 // of the base's multiplications
	tuningBatchSize = 8
	// A base of usualMultiplications for an image, which is DINOv2-small, learns from usualExamples in all.
	usualMultiplications, usualExamples  = 5.5e9, 2500
	fewestTuningEpochs, mostTuningEpochs = 1, 12
	// A set too large for one epoch within that budget gets up to largeSetFactor times as much.
	largeSetFactor = 2
	trainedShare   = 0.8 // of the training images, as the rest are held out

	tokenRate, mapRate = 5e-5, 2e-4 // for a transformer, and for a convolutional network
)

// fineTuning is the stage that goes on to train the base.
type fineTuning struct {
	TrainFrom                        string
	Epochs, StepsPerEpoch, BatchSize int // StepsPerEpoch is 0 for whole epochs
	Rate                             float64
}

// fineTuningFor returns the settings for a base alone, and for so many training images.
func fineTuningFor(base *layers.Model, images int) *fineTuning {
	t := &fineTuning{BatchSize: tuningBatchSize, Rate: mapRate}
	if len(base.Output().Shape) == 2 {
		t.Rate = tokenRate
	}
	var total float64
	for _, node := range base.Nodes {
		total += multiplications(node)
	}
	bottlenecks, before := base.Bottlenecks(), 0.0
	for i, node := range base.Nodes[:len(base.Nodes)-1] {
		if before += multiplications(node); slices.Contains(bottlenecks, node) {
			if t.TrainFrom = base.Nodes[i+1].Name; before >= frozenShare*total {
				break
			}
		}
	}
	// Small bases are bound by memory, not by arithmetic, so their budget grows more slowly.
	examples, perEpoch := usualExamples*min(usualMultiplications/total, 2), trainedShare*float64(images)
	t.Epochs = int(min(max(math.Round(examples/perEpoch), fewestTuningEpochs), mostTuningEpochs))
	if perEpoch > largeSetFactor*examples {
		t.StepsPerEpoch = int(math.Ceil(largeSetFactor * examples / tuningBatchSize))
	}
	return t
}

// multiplications estimates those of a layer for one image: each position of its output uses each kernel once.
func multiplications(node *layers.Node) (count float64) {
	for _, weight := range node.Weights {
		if len(weight.Shape) > 1 {
			count += float64(weight.Shape.Size()) * float64(node.Shape[:len(node.Shape)-1].Size())
		}
	}
	return count
}
