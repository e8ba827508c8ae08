// Package engine runs a [layers.Model] on tensors. To classify image files, use savedmodels.Load.
package engine

import (
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Options say how a model is run. Threads limits the threads that compute; 0 means one for each
// processor. StockOps turns the fast path off. Device is where the model runs.
type Options = network.Options

// Predictor runs a model whose weights no longer change, and is safe for concurrent use. Its Predict
// takes a float32 tensor of samples of the model's input shape, and returns a [Prediction].
type Predictor = network.Predictor

// Prediction is what a model gives for a batch. Output has one row for each sample, and Logits the same
// before a final softmax or sigmoid. Penalty is what the regularizers add to the batch's loss.
type Prediction = network.Prediction

// NewPredictor starts a session with a copy of the model's weights. The caller closes it.
func NewPredictor(model *layers.Model, options Options) (*Predictor, error) {
	return network.NewPredictor(model, options)
}
