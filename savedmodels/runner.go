package savedmodels

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// runner is a started model, of either kind.
type runner struct {
	// predict takes a batch of samples of the shape sample.
	predict func(batch *tf.Tensor) (network.Prediction, error)
	// predictFile takes the place of predict for a model that decodes image files itself.
	predictFile func(file []byte) ([]float32, error)
	close       func() error
	sample      layers.Shape
	// maxBatch is the most samples for one call. With exactBatch the model takes no other number.
	maxBatch    int
	exactBatch  bool
	takesPixels bool
	outputs     int // 0 where only a trial can tell
}

func startLayers(model *layers.Model, options network.Options) (*runner, error) {
	output := model.Output().Shape
	if output.Size() != output[len(output)-1] {
		return nil, fmt.Errorf("a classifier gives one vector of scores for each image, and this model's output has shape %v", output)
	}
	predictor, err := network.NewPredictor(model, options)
	if err != nil {
		return nil, err
	}
	return &runner{predict: predictor.Predict, close: predictor.Close, sample: model.Input().Shape, takesPixels: options.Pixels != nil,
		maxBatch: max(1, model.MaxBatch()/(tf.MaxElements/network.ValuesAtOnce)), outputs: output.Size()}, nil
}

// runCopy predicts for at most maxBatch samples, which it copies into the shape that the model takes.
func runCopy[T float32 | uint8](r *runner, samples []T) (network.Prediction, error) {
	count := len(samples) / r.sample.Size()
	fed := count
	if r.exactBatch {
		fed = r.maxBatch
	}
	batch, err := tf.NewTensor[T](append([]int{fed}, r.sample...)...)
	if err != nil {
		return network.Prediction{}, err
	}
	defer batch.Free()
	values := tf.View[T](batch)
	clear(values[copy(values, samples):])
	prediction, err := r.predict(batch)
	prediction.Output = prediction.Output[:len(prediction.Output)/fed*count]
	return prediction, err
}
