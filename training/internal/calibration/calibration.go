// Package calibration chooses the int8 form of a model from what it computes for some images.
//
// It measures the range of each channel that a product or a convolution takes, and, by gradients, how far an
// error in each channel of its result moves the logits. From these follows the error that a way of rounding
// gives the logits, and each op gets the cheapest form whose error is small.
package calibration

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

const (
	// Images is how many images are enough.
	Images = 128
	// gradientImages is for how many of them the gradients are taken.
	gradientImages = 32
)

// Calibration is what has been measured of a model.
type Calibration struct {
	sites []*site
	// signal is the variance of a logit between the images.
	signal  float64
	threads int
}

// site is an op, with what it takes and how much it matters.
type site struct {
	quantized.Site
	input *inputStatistics
	*sensitivity
}

var errNotFinite = errors.New("the model computes values that are not finite numbers, so it cannot be quantized")

// Measure runs a model on batches of images, which stay the caller's. The options' Threads must be above 0.
func Measure(ctx context.Context, model *layers.Model, options network.Options, batches iter.Seq2[*tf.Tensor, error]) (*Calibration, error) {
	tracer, err := network.NewTracer(model, options)
	if err != nil {
		return nil, err
	}
	defer tracer.Close()
	c, inputs := &Calibration{threads: options.Threads}, map[*ops.Value]*inputStatistics{}
	measures := make([]*inputStatistics, len(tracer.Sites)) // nil where an earlier site has the same input
	for i, s := range tracer.Sites {
		if inputs[s.Inputs[0]] == nil {
			measures[i] = newInputStatistics(s.Channels())
			inputs[s.Inputs[0]] = measures[i]
		}
		c.sites = append(c.sites, &site{s, inputs[s.Inputs[0]], newSensitivity(s.Filters())})
	}
	logits, random, traced := newInputStatistics(model.Output().Shape.Size()), rand.New(rand.NewPCG(1, 2)), 0
	measures = append(measures, logits)
	for batch, err := range batches {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		tensors, err := tracer.Inputs(batch)
		if err != nil {
			return nil, err
		}
		c.eachImage(tensors, func(i int, values []float32) {
			if measures[i] != nil {
				measures[i].add(values)
			}
		})
		if count := batch.Shape()[0]; traced < gradientImages {
			if err := c.traceGradients(tracer, batch, append([]int{count}, model.Output().Shape...), random); err != nil {
				return nil, err
			}
			traced += count
		}
	}
	for output := range logits.sum {
		c.signal += logits.variance(output) / float64(len(logits.sum))
	}
	c.signal *= float64(traced) // the sensitivities are sums over these
	if slices.ContainsFunc(c.sites, func(s *site) bool { return !task.Finite(s.input.square...) || !task.Finite(s.scattered...) }) || !task.Finite(c.signal) {
		return nil, errNotFinite
	}
	return c, nil
}

// traceGradients sends random signs back from the logits. The squares of the gradients are then, on average,
// their mean over the logits.
func (c *Calibration) traceGradients(tracer *network.Tracer, batch *tf.Tensor, shape []int, random *rand.Rand) error {
	signs, err := tf.NewTensor[float32](shape...)
	if err != nil {
		return err
	}
	defer signs.Free()
	for i := range signs.Floats() {
		signs.Floats()[i] = float32(2*random.IntN(2)-1) / float32(math.Sqrt(float64(len(signs.Floats())/shape[0])))
	}
	gradients, err := tracer.Gradients(batch, signs)
	c.eachImage(gradients, func(i int, values []float32) { c.sites[i].add(values) })
	return err
}

// eachImage visits the images of each tensor in order, and frees the tensors.
func (c *Calibration) eachImage(tensors []*tf.Tensor, visit func(tensor int, values []float32)) {
	defer tf.Free(tensors...)
	c.inParallel(len(tensors), func(i int) {
		for image := range slices.Chunk(tensors[i].Floats(), len(tensors[i].Floats())/tensors[i].Shape()[0]) {
			visit(i, image)
		}
	})
}

func (c *Calibration) inParallel(count int, do func(i int)) {
	var workers errgroup.Group
	workers.SetLimit(c.threads)
	for i := range count {
		workers.Go(func() error { do(i); return nil })
	}
	_ = workers.Wait()
}
