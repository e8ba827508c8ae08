package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/memory"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/internal/calibration"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// QuantizeOptions say how [Quantize] works. The zero value is usable.
type QuantizeOptions struct {
	// Images, if given, is a source of labelled images, in place of those of the model's run.
	Images string
	// MaxLoss is the most points of the score that the int8 model may lose. Nil is 1.
	MaxLoss  *float64
	Threads  int
	Progress func(task string, done, total int)
}

// Quantization is an int8 model, and how it compares with the model in float32.
type Quantization struct {
	Model *savedmodels.Description `json:"-"`
	// Measure is "accuracy" or, where an image can have several labels, "mean average precision".
	Measure string `json:"measure"`
	// Split is test, validation, train, or cross-validation, and Images counts those that were scored.
	Split  string `json:"split"`
	Images int    `json:"images"`
	// Changed counts the images for which the two models give different labels.
	Changed int `json:"changed"`
	// Loss is how many points the int8 model's score is lower.
	Loss    float64     `json:"loss"`
	Float32 Performance `json:"float32"`
	Int8    Performance `json:"int8"`
	// FloatLayers names the layers that stay in float32, since they would suffer.
	FloatLayers []string `json:"float_layers"`
	Warnings    []string `json:"warnings,omitempty"`
}

// Performance is how well and how fast a model predicts on this machine's CPU.
type Performance struct {
	Score float64 `json:"score"` // from 0 to 1
	// The milliseconds for each image of a batch, and for one alone.
	BatchMilliseconds  float64 `json:"batch_milliseconds"`
	SingleMilliseconds float64 `json:"single_milliseconds"`
}

// quantizer is one call of [Quantize].
type quantizer struct {
	options  QuantizeOptions
	running  network.Options
	float    *savedmodels.Classifier
	rounded  savedmodels.Description // it has its own copy of the model
	data     *dataset.Dataset
	training *dataset.Split
	folds    []int // of each training image; nil unless they are to be cross-validated
	heldOut  *dataset.Split
	warnings []string
}

// Quantize makes an int8 model from one that was read from a run folder, which it leaves as it is. It calibrates
// on the run's training images, and compares the two models on its held-out ones. If the int8 model loses too much,
// the error comes with the comparison, whose Model is nil.
func Quantize(ctx context.Context, model *savedmodels.Description, options QuantizeOptions) (*Quantization, error) {
	maxLoss := *cmp.Or(options.MaxLoss, new(1.0))
	switch {
	case model == nil || model.Model == nil:
		return nil, errors.New("only a model whose layers are known can be quantized; use its run folder, or its .h5 or .keras file")
	case model.Int8 != nil:
		return nil, errors.New("the model is an int8 model already")
	case !(maxLoss >= 0 && maxLoss <= 100):
		return nil, fmt.Errorf("the most loss must be from 0 to 100 points, got %v", maxLoss)
	}
	q := &quantizer{options: options, running: network.Options{Threads: cmp.Or(max(0, options.Threads), runtime.GOMAXPROCS(0))}}
	var err error
	if q.float, err = q.start(model); err != nil {
		return nil, err
	}
	defer q.float.Close()
	if err := q.openImages(ctx); err != nil {
		return nil, err
	}
	defer q.data.Close()
	result, err := q.run(ctx)
	if err != nil {
		return nil, err
	}
	if err := result.checkLoss(maxLoss); err != nil {
		return result, err
	}
	result.Model = &q.rounded
	return result, nil
}

func (r *Quantization) checkLoss(limit float64) error {
	const rounding = 1e-9
	if r.Loss > limit+rounding {
		return fmt.Errorf("the int8 model loses %.2f points of %s on %d images, and the limit is %v", r.Loss, r.Measure, r.Images, limit)
	}
	return nil
}

func (q *quantizer) start(model *savedmodels.Description) (*savedmodels.Classifier, error) {
	return savedmodels.New(model, savedmodels.Options{Device: config.DeviceCPU, Threads: q.options.Threads})
}

func (q *quantizer) progress(task string) func(done, total int) {
	return Options{Progress: q.options.Progress}.progressOf(task)
}

func (q *quantizer) run(ctx context.Context) (*Quantization, error) {
	q.rounded = q.float.Description
	q.rounded.Model = copyOf(q.float.Model)
	measured, err := q.calibrate(ctx)
	if err != nil {
		return nil, err
	}
	choice := measured.Choose()
	if q.rounded.Int8 = choice.Kernels; len(choice.Kernels) == 0 {
		return nil, errors.New("the model has no product or convolution that can be quantized without harm; its outputs hardly differ between the images")
	}
	head, err := q.readHead(ctx)
	if err != nil {
		return nil, err
	}
	if head != nil {
		head.refit()
		measured.RoundWeights(choice.Kernels, head.kernel)
	}
	setValues(choice.Kernels)
	memory.Release()
	rounded, err := q.start(&q.rounded)
	if err != nil {
		return nil, err
	}
	defer rounded.Close()

	result := &Quantization{FloatLayers: append([]string{}, choice.Sensitive...)}
	var answers [2][]metrics.Prediction
	if head != nil && q.folds != nil {
		result.Split = "cross-validation"
		answers, err = head.crossValidate(ctx)
	} else {
		result.Split = q.heldOut.Name
		answers, err = q.answer(ctx, rounded)
	}
	if err == nil {
		err = result.score(q.data, answers)
	}
	if err == nil {
		err = q.time(ctx, map[*Performance]*savedmodels.Classifier{&result.Float32: q.float, &result.Int8: rounded})
	}
	result.Warnings = q.warnings
	return result, err
}

// copyOf returns a model whose weights can be given other values.
func copyOf(model *layers.Model) *layers.Model {
	copied := model.After(model.Input())
	for _, node := range copied.Nodes {
		node.Weights = slices.Clone(node.Weights)
		for i, weight := range node.Weights {
			node.Weights[i] = new(*weight)
		}
	}
	return copied
}

func setValues(kernels quantized.Kernels) {
	for weight, kernel := range kernels {
		weight.Values = kernel.Floats()
	}
}

func (q *quantizer) calibrate(ctx context.Context) (*calibration.Calibration, error) {
	// A batch keeps the input of every product, and its gradient.
	all, _ := network.Activations(q.rounded.Model, network.Options{StockOps: true}, false)
	size := min(max(1, network.ValuesAtOnce/all), 16)
	sample, progress := q.training.Select(spread(q.training, calibration.Images)), q.progress("Calibrating")
	return calibration.Measure(ctx, q.rounded.Model, q.running, func(yield func(*tf.Tensor, error) bool) {
		done := 0
		for batch, err := range sample.Batches(ctx, dataset.BatchOptions{Size: size, Shuffle: true}) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(batch.Images, nil) {
				return
			}
			done += len(batch.Indices)
			progress(done, len(sample.Items))
		}
	})
}
