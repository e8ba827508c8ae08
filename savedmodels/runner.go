package savedmodels

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// runner is a started model, of either kind.
type runner struct {
	// predict takes a batch of samples of the shape sample.
	predict func(batch *tfgraph.Tensor) (engine.Prediction, error)
	close   func() error
	sample  layers.Shape
	// maxBatch is the most samples for one call. With exactBatch the model takes no other number.
	maxBatch    int
	exactBatch  bool
	takesPixels bool
	// outputs is 0, and activation linear, where only a trial can tell.
	outputs    int
	activation layers.ActivationName
}

// valuesAtOnce bounds the output of any one layer for a batch: 256 MB.
const valuesAtOnce = 64 << 20

func startLayers(model *layers.Model, options engine.Options) (*runner, error) {
	output := model.Output().Shape
	if output.Size() != output[len(output)-1] {
		return nil, fmt.Errorf("a classifier gives one vector of scores for each image, and this model's output has shape %v", output)
	}
	predictor, err := engine.NewPredictor(model, options)
	if err != nil {
		return nil, err
	}
	return &runner{predict: predictor.Predict, close: predictor.Close, sample: model.Input().Shape, takesPixels: options.Pixels != nil,
		maxBatch: max(1, model.MaxBatch()/(tfgraph.MaxElements/valuesAtOnce)), outputs: output.Size(), activation: lastActivation(model)}, nil
}

// lastActivation is the model's final activation, also where a convolution applies it, or where
// only layers that keep its range follow.
func lastActivation(model *layers.Model) layers.ActivationName {
	node := model.Output()
	for keepsValues(node) || node.Class == "GlobalAveragePooling2D" || node.Class == "Average" {
		node = node.Inputs[0]
	}
	if convolution, is := node.Layer.(*layers.Conv2D); is && convolution.Activation == layers.ActivationSigmoid {
		return layers.ActivationSigmoid
	}
	return (&layers.Model{Nodes: []*layers.Node{node}}).FinalActivation()
}

// opaqueModel is a SavedModel that can only be run through its signature.
type opaqueModel struct {
	dir       string
	saved     *tfgraph.SavedModel
	signature *tfgraph.Signature
	noLayers  error // why it has no layer graph
}

// opaqueBatch is the batch size for a model whose layers' sizes are unknown.
const opaqueBatch = 32

// start runs the model on images of a shape that fits its input.
func (o *opaqueModel) start(image layers.Shape, options tfgraph.SessionOptions) (*runner, error) {
	r := &runner{sample: image, maxBatch: opaqueBatch, activation: layers.ActivationLinear}
	if shape := o.signature.InputShape; len(shape) > 0 {
		if r.exactBatch = shape[0] > 0; r.exactBatch {
			r.maxBatch = shape[0]
		}
		if len(shape) == 2 {
			r.sample = layers.Shape{image.Size()}
		} else if len(shape) == 3 {
			r.sample = image[:2]
		}
	}
	if r.exactBatch && r.maxBatch > valuesAtOnce/image.Size() {
		return nil, fmt.Errorf("the signature takes only batches of %d images, which is more than fit in %d values", r.maxBatch, valuesAtOnce)
	}
	if o.signature.FinalOp == "Sigmoid" {
		r.activation = layers.ActivationSigmoid
	}
	session, input, output, err := o.saved.Start(o.signature, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.dir, err)
	}
	r.close = session.Close
	r.predict = func(batch *tfgraph.Tensor) (engine.Prediction, error) {
		results, err := session.Run([]tfgraph.Feed{{Input: input, Tensor: batch}}, []tfgraph.Value{output})
		if err != nil {
			return engine.Prediction{}, fmt.Errorf("%s: %w", o.dir, err)
		}
		defer tfgraph.Free(results...)
		scores, shape, images := results[0].Floats(), results[0].Shape(), batch.Shape()[0]
		if len(scores) == 0 || len(scores) != images && (len(shape) == 0 || len(scores) != images*shape[len(shape)-1]) {
			return engine.Prediction{}, fmt.Errorf("%s: a classifier gives one vector of scores for each image, and this model gave shape %v for %d", o.dir, shape, images)
		}
		return engine.Prediction{Output: slices.Clone(scores)}, nil
	}
	return r, nil
}

// runCopy predicts for at most maxBatch samples, which it copies into the shape that the model takes.
func runCopy[T float32 | uint8](r *runner, samples []T) (engine.Prediction, error) {
	count := len(samples) / r.sample.Size()
	fed := count
	if r.exactBatch {
		fed = r.maxBatch
	}
	batch, err := tfgraph.NewTensor[T](append([]int{fed}, r.sample...)...)
	if err != nil {
		return engine.Prediction{}, err
	}
	defer batch.Free()
	values := tfgraph.View[T](batch)
	clear(values[copy(values, samples):])
	prediction, err := r.predict(batch)
	prediction.Output = prediction.Output[:len(prediction.Output)/fed*count]
	return prediction, err
}

// learnByTrial runs one image to learn what the model's description leaves open: how many outputs it
// has, and whether they are probabilities already. It also shows that a SavedModel runs at all.
func (r *runner) learnByTrial() error {
	if r.outputs == 1 || r.outputs > 1 && r.activation != layers.ActivationLinear {
		return nil
	}
	image := make([]float32, r.sample.Size())
	for i := range image {
		image[i] = float32(i%7) / 7
	}
	prediction, err := runCopy(r, image)
	if err != nil {
		return err
	}
	var sum float32
	for _, score := range prediction.Output {
		sum += score
	}
	if r.outputs = len(prediction.Output); r.outputs > 1 && slices.Min(prediction.Output) >= 0 && sum > 0.9995 && sum < 1.0005 {
		r.activation = layers.ActivationSoftmax
	}
	return nil
}
