package savedmodels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"runtime"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"gonum.org/v1/gonum/floats"
)

// Classifier is a running model with its recipe. It is safe for concurrent use, and its fields must
// not be changed.
type Classifier struct {
	Description
	Recipe *preprocessing.Recipe
	Device tfgraph.Device

	runner *runner
	// turns limits how many images are decoded and classified at once.
	turns chan struct{}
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
// is then [ErrScalingUnknown]. The caller closes the Classifier.
func New(d *Description, options Options) (*Classifier, error) {
	if d == nil || d.Model == nil && d.opaque == nil {
		return nil, errNoModel
	}
	c := &Classifier{Description: *d}
	err := c.compileRecipe(options.Set)
	if err != nil {
		return nil, err
	}
	if c.Device, err = tfgraph.ChooseDevice(options.Device, 0); err != nil {
		return nil, err
	}
	if c.Model != nil {
		running := engine.Options{Device: c.Device, Threads: options.Threads, StockOps: options.StockOps}
		if (c.Device.IsGPU() || options.pixels) && slices.Equal(c.Model.Input().Shape, c.imageShape()) {
			running.Pixels = c.Recipe.PixelScaling()
		}
		c.runner, err = startLayers(c.Model, running)
	} else {
		c.runner, err = c.opaque.start(c.imageShape(), tfgraph.SessionOptions{Device: c.Device, Threads: options.Threads})
	}
	if err != nil {
		return nil, err
	}
	if err = c.runner.learnByTrial(); err == nil {
		err = c.checkClasses(c.Outputs())
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.turns = make(chan struct{}, cmp.Or(options.Threads, runtime.GOMAXPROCS(0)))
	return c, nil
}

func (c *Classifier) compileRecipe(overrides []string) error {
	if err := c.override(overrides); err != nil {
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
		return errors.New("feature-wise normalization needs the statistics of the training images; state preprocess.mean and preprocess.std")
	}
	c.Preprocess = &c.Recipe.Preprocess
	return c.checkFit(settings)
}

func (c *Classifier) imageShape() layers.Shape {
	shape := c.Recipe.Shape()
	return shape[:]
}

// Outputs returns the length of the model's output vector. One output stands for two classes.
func (c *Classifier) Outputs() int { return c.runner.outputs }

// TakesPixels reports whether [Classifier.Predict] also takes uint8 images that are prepared but not
// normalized, as a model on a GPU does.
func (c *Classifier) TakesPixels() bool { return c.runner.takesPixels }

// Close waits for the predictions in progress and frees the model. Later ones return an error.
func (c *Classifier) Close() error { return c.runner.close() }

// Predict runs any number of preprocessed images, of shape [n, height, width, channels]. Logits is
// nil for a SavedModel that is run through its signature. The batch stays the caller's.
func (c *Classifier) Predict(batch *tfgraph.Tensor) (engine.Prediction, error) {
	prediction, err := c.predict(batch)
	if errors.Is(err, tfgraph.ErrOutOfMemory) && c.Device.IsGPU() {
		err = fmt.Errorf("%w; free some, use --device cpu, or serve with --max_batch_size %d", err, max(1, batch.Shape()[0]/2))
	}
	return prediction, err
}

func (c *Classifier) predict(batch *tfgraph.Tensor) (engine.Prediction, error) {
	image := c.imageShape()
	asPixels := batch.DataType() == tfgraph.Uint8 && c.TakesPixels()
	if batch.DataType() != tfgraph.Float && !asPixels {
		return engine.Prediction{}, errors.New("the batch must be a float32 tensor that is not freed")
	}
	shape := batch.Shape()
	if len(shape) != 4 || !slices.Equal(shape[1:], image) {
		return engine.Prediction{}, fmt.Errorf("the batch must have shape %v, got %v", image, shape)
	}
	if r := c.runner; shape[0] > 0 && shape[0] <= r.maxBatch && !r.exactBatch && len(r.sample) == len(image) {
		return r.predict(batch)
	}
	if asPixels {
		return predictInParts(c, tfgraph.View[uint8](batch))
	}
	return predictInParts(c, batch.Floats())
}

// predictInParts is [Classifier.Predict] for too many images for one run, or a model that takes another shape.
func predictInParts[T float32 | uint8](c *Classifier, images []T) (engine.Prediction, error) {
	var whole engine.Prediction
	for samples := range slices.Chunk(images, c.runner.maxBatch*c.runner.sample.Size()) {
		part, err := runCopy(c.runner, samples)
		if err != nil {
			return engine.Prediction{}, err
		}
		if want := len(samples) / c.runner.sample.Size() * c.Outputs(); len(part.Output) != want {
			return engine.Prediction{}, fmt.Errorf("the model must give %d scores for this batch, gave %d", want, len(part.Output))
		}
		whole.Output, whole.Logits = append(whole.Output, part.Output...), append(whole.Logits, part.Logits...)
		whole.Penalty += part.Penalty * float32(float64(len(samples))/float64(len(images)))
	}
	return whole, nil
}

// Probabilities turns one image's output into a probability for each class: logits go through a
// softmax, and a single output p gives 1-p and p. Several sigmoid outputs stay as they are.
func (c *Classifier) Probabilities(scores []float32) []float64 {
	values := make([]float64, len(scores))
	for i, score := range scores {
		values[i] = float64(score)
	}
	isLogits := c.runner.activation == layers.ActivationLinear
	switch {
	case len(values) == 1 && !isLogits:
		return []float64{1 - values[0], values[0]}
	case len(values) == 0 || !isLogits:
		return values
	case len(values) == 1:
		values = []float64{0, values[0]} // the softmax of these is the sigmoid
	}
	total := floats.LogSumExp(values)
	for i, logit := range values {
		values[i] = math.Exp(logit - total)
	}
	return values
}

// Result is the class of one image.
type Result struct {
	Label      string    // the class's name, or its index where the model has no names
	Index      int       // of the class
	Confidence float64   // the class's probability
	Scores     []float32 // the model's output vector
}

// Result returns the most probable class for one image's output. A single output means the second
// class when its probability is above 0.5.
func (c *Classifier) Result(scores []float32) Result {
	if len(scores) == 0 {
		return Result{}
	}
	return c.Top(scores, 1)[0]
}

func (c *Classifier) checkedResult(scores []float32) (Result, error) {
	for _, score := range scores {
		if math.IsNaN(float64(score)) || math.IsInf(float64(score), 0) {
			return Result{}, fmt.Errorf("the model gave the score %v; its weights are damaged, or its training diverged", score)
		}
	}
	return c.Result(scores), nil
}

// Classify returns the class of an image file's bytes. The context ends a wait for a turn, and stops
// the work before the model runs.
func (c *Classifier) Classify(ctx context.Context, file []byte) (Result, error) {
	return c.classify(ctx, func(input []float32) error { return c.Recipe.Input(input, file) })
}

// ClassifyImage is [Classifier.Classify] for an image that is decoded already.
func (c *Classifier) ClassifyImage(ctx context.Context, img image.Image) (Result, error) {
	return c.classify(ctx, func(input []float32) error { return c.Recipe.InputFromImage(input, img) })
}

func (c *Classifier) classify(ctx context.Context, prepare func(input []float32) error) (Result, error) {
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	batch, err := tfgraph.NewTensor[float32](append([]int{1}, c.imageShape()...)...)
	if err != nil {
		return Result{}, err
	}
	defer batch.Free()
	if err := cmp.Or(prepare(batch.Floats()), ctx.Err()); err != nil {
		return Result{}, err
	}
	prediction, err := c.Predict(batch)
	if err != nil {
		return Result{}, err
	}
	return c.checkedResult(prediction.Output)
}
