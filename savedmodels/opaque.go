package savedmodels

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// opaqueModel is a SavedModel that can only be run through its signature.
type opaqueModel struct {
	dir       string
	saved     *bundle.SavedModel
	signature *bundle.Signature
	noLayers  error // why it has no layer graph
}

// opaqueBatch is the batch size for a model whose layers' sizes are unknown.
const opaqueBatch = 32

// start runs the model on files, or on images of a shape that fits its input.
func (o *opaqueModel) start(image layers.Shape, options tf.SessionOptions) (*runner, error) {
	r := &runner{sample: image, maxBatch: opaqueBatch}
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
	if r.exactBatch && r.maxBatch > network.ValuesAtOnce/image.Size() {
		return nil, fmt.Errorf("the signature takes only batches of %d images, which is more than fit in %d values", r.maxBatch, network.ValuesAtOnce)
	}
	session, ends, err := o.saved.Start(options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.dir, err)
	}
	run := func(input *tf.Tensor, images int) ([]float32, error) {
		results, err := session.Run([]tf.Feed{{Input: ends[o.signature.Input], Tensor: input}}, []tf.Value{ends[o.signature.Output]})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.dir, err)
		}
		defer tf.Free(results...)
		scores, shape := results[0].Floats(), results[0].Shape()
		if len(scores) == 0 || len(scores) != images && (len(shape) == 0 || len(scores) != images*shape[len(shape)-1]) {
			return nil, fmt.Errorf("%s: a classifier gives one vector of scores for each image, and this model gave shape %v for %d", o.dir, shape, images)
		}
		return slices.Clone(scores), nil
	}
	r.close = session.Close
	r.predict = func(batch *tf.Tensor) (prediction network.Prediction, err error) {
		if o.signature.InputType == tf.Uint8 {
			if batch, err = toPixels(batch); err != nil {
				return prediction, err
			}
			defer batch.Free()
		}
		prediction.Output, err = run(batch, batch.Shape()[0])
		return prediction, err
	}
	r.predictFile = func(file []byte) ([]float32, error) {
		batch, copies, err := o.fileTensor(file)
		if err != nil {
			return nil, err
		}
		defer batch.Free()
		scores, err := run(batch, copies)
		return scores[:len(scores)/copies], err
	}
	return r, nil
}

// fileTensor returns the input for one file: a scalar, or as many copies as a fixed batch size needs.
func (o *opaqueModel) fileTensor(file []byte) (batch *tf.Tensor, copies int, err error) {
	shape := slices.Clone(o.signature.InputShape)
	if shape == nil {
		shape = []int{1}
	}
	for i := range shape {
		shape[i] = max(1, shape[i])
	}
	if copies, err = tf.Elements(shape); err != nil || copies > opaqueBatch {
		return nil, 0, fmt.Errorf("%s: a signature may take at most %d files at once, got shape %v", o.dir, opaqueBatch, shape)
	}
	batch, err = tf.StringTensor(slices.Repeat([]string{string(file)}, copies), shape...)
	return batch, copies, err
}

func toLevel(value float32) uint8 { return uint8(min(max(value+0.5, 0), 255)) }

func toPixels(batch *tf.Tensor) (*tf.Tensor, error) {
	pixels, err := tf.NewTensor[uint8](batch.Shape()...)
	if err != nil {
		return nil, err
	}
	levels := tf.View[uint8](pixels)
	for i, value := range batch.Floats() {
		levels[i] = toLevel(value)
	}
	return pixels, nil
}

// predictImage gives a decoded image to a model that takes files. TensorFlow's ops for JPEG and for PNG
// each decode both.
func (r *runner) predictImage(img image.Image) ([]float32, error) {
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, img); err != nil {
		return nil, err
	}
	return r.predictFile(file.Bytes())
}

// predictPhoto gives a file as it is to a model that takes files, once its header has passed the limits.
// One that the model cannot decode, such as a TIFF, is decoded here.
func (r *runner) predictPhoto(file []byte) ([]float32, error) {
	if _, err := preprocessing.Probe(file); err != nil {
		return nil, err
	}
	scores, err := r.predictFile(file)
	if err == nil || errors.Is(err, tf.ErrOutOfMemory) {
		return scores, err
	}
	var img image.Image
	if _, err := new(preprocessing.Recipe).WithDecoded(context.Background(), file, func(p *preprocessing.Pixels) { img = p.Image() }); err != nil {
		return nil, err
	}
	return r.predictImage(img)
}
