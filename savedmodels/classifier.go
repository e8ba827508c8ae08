package savedmodels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"runtime"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Classifier is a running model with its recipe. It is safe for concurrent use, and its fields must
// not be changed.
type Classifier struct {
	Description
	Recipe *preprocessing.Recipe
	Device tfgraph.Device
	// StockOps says that the fast path is off.
	StockOps bool

	runner *runner
	kind   outputKind
	// workers limits how many images are decoded and classified at once.
	workers chan struct{}
}

// Load reads a model as [Read] does, and starts it. The caller closes it.
func Load(path string, options Options) (*Classifier, error) {
	d, err := Read(path, options)
	if err != nil {
		return nil, err
	}
	return New(d, options)
}

// New starts a model, with the overrides applied to a copy of its description. A model without a
// recipe needs its scaling stated, unless it begins with a Rescaling by 1/255 or 1/127.5; the error
// is then [ErrScalingUnknown]. See also [ErrOutputsUnknown]. The caller closes the Classifier.
func New(d *Description, options Options) (*Classifier, error) {
	if d == nil || d.Model == nil && d.opaque == nil {
		return nil, errNoModel
	}
	c := &Classifier{Description: *d, StockOps: options.StockOps}
	err := c.compileRecipe(options.Set)
	if err != nil {
		return nil, err
	}
	if c.Device, err = tf.ChooseDevice(options.Device, 0); err != nil {
		return nil, err
	}
	if c.Model != nil {
		running := network.Options{Device: c.Device, Threads: options.Threads, StockOps: options.StockOps, Int8: c.Int8}
		if (c.Device.IsGPU() || options.pixels) && slices.Equal(c.Model.Input().Shape, c.imageShape()) {
			running.Pixels = c.Recipe.PixelScaling()
		}
		c.runner, err = startLayers(c.Model, running)
	} else {
		c.runner, err = c.opaque.start(c.imageShape(), tf.SessionOptions{Device: c.Device, Threads: options.Threads})
	}
	if err != nil {
		return nil, err
	}
	if err := c.learnOutputs(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.workers = make(chan struct{}, cmp.Or(options.Threads, runtime.GOMAXPROCS(0)))
	return c, nil
}

// learnOutputs settles how many outputs there are, and what they mean. For a SavedModel that takes a
// trial, which also shows that it runs at all.
func (c *Classifier) learnOutputs() (err error) {
	if c.runner.outputs == 0 {
		row, err := c.trial(0)
		if err != nil {
			return err
		}
		c.runner.outputs = len(row)
	}
	c.spreadThreshold(c.Outputs())
	if err := c.checkClasses(c.Outputs()); err != nil {
		return err
	}
	if c.kind, err = c.establishKind(); err == nil {
		c.warnOfOpenTask()
	}
	return err
}

var errNeedsFit = errors.New("feature-wise normalization needs the statistics of the training images; state preprocess.mean and preprocess.std")

func (c *Classifier) compileRecipe(set []string) error {
	stated, err := parseOverrides(set)
	if err != nil {
		return err
	}
	if err := c.override(stated); err != nil {
		return err
	}
	settings, err := c.knownPreprocess()
	if err != nil {
		return err
	}
	if settings.TargetSize[0] == 0 {
		return c.sizeUnknown()
	}
	if c.Recipe, err = preprocessing.NewRecipe(settings); err != nil {
		return err
	}
	if c.Recipe.NeedsFit() {
		return errNeedsFit
	}
	if !c.TakesFiles() {
		c.Preprocess = &c.Recipe.Preprocess
	}
	return c.checkFit(settings)
}

func (c *Classifier) imageShape() layers.Shape {
	shape := c.Recipe.Shape()
	return shape[:]
}

// Outputs returns the length of the model's output vector.
func (c *Classifier) Outputs() int { return c.runner.outputs }

// TakesPixels reports whether [Classifier.Predict] also takes uint8 images that are prepared but not
// normalized, as a model on a GPU does.
func (c *Classifier) TakesPixels() bool { return c.runner.takesPixels }

// Close waits for the predictions in progress and frees the model. Later ones return an error.
func (c *Classifier) Close() error { return c.runner.close() }

// Predict runs any number of preprocessed images, of shape [n, height, width, channels]. Logits is
// nil where the model does not show them, as through a signature. The batch stays the caller's.
func (c *Classifier) Predict(batch *tfgraph.Tensor) (engine.Prediction, error) {
	prediction, err := c.predict(batch)
	if errors.Is(err, tf.ErrOutOfMemory) && c.Device.IsGPU() {
		err = fmt.Errorf("%w, for a batch of %d images; free some, or choose the device cpu", err, batch.Shape()[0])
	}
	if c.kind == probabilities && c.Model != nil && slices.Equal(prediction.Logits, prediction.Output) {
		prediction.Logits = nil // the engine found no final activation to leave out
	}
	return prediction, err
}

func (c *Classifier) predict(batch *tf.Tensor) (network.Prediction, error) {
	if c.TakesFiles() {
		return network.Prediction{}, errors.New("this model takes image files, and no tensor; use Classify")
	}
	image := c.imageShape()
	asPixels := batch.DataType() == tf.Uint8 && c.TakesPixels()
	if batch.DataType() != tf.Float && !asPixels {
		return network.Prediction{}, errors.New("the batch must be a float32 tensor that is not freed")
	}
	shape := batch.Shape()
	if len(shape) != 4 || !slices.Equal(shape[1:], image) {
		return network.Prediction{}, fmt.Errorf("the batch must have shape %v, got %v", image, shape)
	}
	if r := c.runner; shape[0] > 0 && shape[0] <= r.maxBatch && !r.exactBatch && len(r.sample) == len(image) {
		return r.predict(batch)
	}
	if asPixels {
		return predictInParts(c, tf.View[uint8](batch))
	}
	return predictInParts(c, batch.Floats())
}

// predictInParts is [Classifier.Predict] for too many images for one run, or a model that takes another shape.
func predictInParts[T float32 | uint8](c *Classifier, images []T) (network.Prediction, error) {
	var whole network.Prediction
	for samples := range slices.Chunk(images, c.runner.maxBatch*c.runner.sample.Size()) {
		part, err := runCopy(c.runner, samples)
		if err != nil {
			return network.Prediction{}, err
		}
		if want := len(samples) / c.runner.sample.Size() * c.Outputs(); len(part.Output) != want {
			return network.Prediction{}, fmt.Errorf("the model must give %d scores for this batch, gave %d", want, len(part.Output))
		}
		whole.Output, whole.Logits = append(whole.Output, part.Output...), append(whole.Logits, part.Logits...)
		whole.Penalty += part.Penalty * float32(float64(len(samples))/float64(len(images)))
	}
	return whole, nil
}

// Classify returns the class of an image file's bytes. The context ends a wait for a free thread, and
// stops the work before the model runs.
func (c *Classifier) Classify(ctx context.Context, file []byte) (Result, error) {
	return c.classify(ctx, func() ([]float32, error) {
		if c.TakesFiles() {
			return c.runner.predictPhoto(file)
		}
		return c.predictOne(ctx, func(input []float32) error { return c.Recipe.InputContext(ctx, input, file) })
	})
}

// ClassifyImage is [Classifier.Classify] for an image that is decoded already.
func (c *Classifier) ClassifyImage(ctx context.Context, img image.Image) (Result, error) {
	return c.classify(ctx, func() ([]float32, error) {
		if c.TakesFiles() && img != nil {
			return c.runner.predictImage(img)
		}
		return c.predictOne(ctx, func(input []float32) error { return c.Recipe.InputFromImage(input, img) })
	})
}

func (c *Classifier) classify(ctx context.Context, score func() ([]float32, error)) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	select {
	case c.workers <- struct{}{}:
		defer func() { <-c.workers }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	scores, err := score()
	if err != nil {
		return Result{}, err
	}
	return c.checkedResult(scores)
}

func (c *Classifier) predictOne(ctx context.Context, prepare func(input []float32) error) ([]float32, error) {
	batch, err := tf.NewTensor[float32](append([]int{1}, c.imageShape()...)...)
	if err != nil {
		return nil, err
	}
	defer batch.Free()
	if err := cmp.Or(prepare(batch.Floats()), ctx.Err()); err != nil {
		return nil, err
	}
	prediction, err := c.Predict(batch)
	return prediction.Output, err
}
