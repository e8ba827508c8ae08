package training

import (
	"context"
	"errors"
	"iter"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/cluster"
)

// featureBatch is how many images pass the frozen prefix at once on a rank while its output is being
// kept. It is fixed, so that a resumed run computes the same bits.
const featureBatch = 8

// batchSource gives this rank's portion of a split's batches as the trained part of a model takes them: as
// images, or as the output of the frozen prefix.
type batchSource struct {
	split  *dataset.Split
	labels task.Labels
	ranks  *cluster.Group
	pixels bool               // images are uint8
	prefix *network.Predictor // nil: images
	shape  layers.Shape       // of the prefix's output
	// keep says that the output is computed once, into features.
	keep     bool
	features *tf.Tensor
	progress func(done, total int)
}

// reserve has the source keep its features if they fit a budget of bytes, and returns what is left.
func (s *batchSource) reserve(budget int) int {
	values := len(s.split.Items) * s.shape.Size()
	if s.keep = s.prefix != nil && 4*values <= budget && values <= tf.MaxElements; s.keep {
		return budget - 4*values
	}
	return budget
}

func (s *batchSource) batches(ctx context.Context, options dataset.BatchOptions) iter.Seq2[*dataset.Batch, error] {
	options.Divided, options.Pixels = true, s.pixels
	if s.prefix == nil {
		return s.split.Batches(ctx, options)
	}
	visit := s.compute
	if s.keep {
		visit = s.fromCache
	}
	return func(yield func(*dataset.Batch, error) bool) {
		stopped := errors.New("stopped")
		err := visit(ctx, options, func(batch *dataset.Batch) error {
			if !yield(batch, nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(nil, err)
		}
	}
}

// compute passes each batch of images through the prefix.
func (s *batchSource) compute(ctx context.Context, options dataset.BatchOptions, use func(*dataset.Batch) error) error {
	for batch, err := range s.split.Batches(ctx, options) {
		if err != nil {
			return err
		}
		var features *tf.Tensor
		if len(batch.Indices) > 0 {
			if features, err = s.prefix.Output(batch.Images); err != nil {
				return err
			}
		}
		err = use(&dataset.Batch{Images: features, Indices: batch.Indices, Targets: batch.Targets, Whole: batch.Whole})
		features.Free()
		if err != nil {
			return err
		}
	}
	return nil
}

// fromCache builds each batch from the kept features.
func (s *batchSource) fromCache(ctx context.Context, options dataset.BatchOptions, use func(*dataset.Batch) error) error {
	if err := s.fill(ctx); err != nil {
		return err
	}
	size, classes, kept := s.shape.Size(), s.labels.Classes(), s.features.Floats()
	for _, batch := range s.split.Plan(options) {
		features, err := tf.NewTensor[float32](append([]int{len(batch.Indices)}, s.shape...)...)
		if err != nil {
			return err
		}
		batch.Images, batch.Targets = features, make([]float32, len(batch.Indices)*classes)
		for row, index := range batch.Indices {
			copy(features.Floats()[row*size:], kept[index*size:][:size])
			s.labels.AddTarget(batch.Targets[row*classes:][:classes], s.split.Items[index].Label, 1)
		}
		if err = ctx.Err(); err == nil {
			err = use(&batch)
		}
		features.Free()
		if err != nil {
			return err
		}
	}
	return nil
}

// fill has each rank compute a portion of the features, and gives all of them to all.
func (s *batchSource) fill(ctx context.Context) error {
	if s.features != nil {
		return nil
	}
	images, size := len(s.split.Items), s.shape.Size()
	features, err := tf.NewTensor[float32](images, size)
	if err != nil {
		return err
	}
	kept, done := features.Floats(), 0
	if s.ranks != nil {
		clear(kept)
	}
	options := dataset.BatchOptions{Size: featureBatch * s.ranks.Size(), Divided: true, Pixels: s.pixels}
	err = s.compute(ctx, options, func(batch *dataset.Batch) error {
		for row, index := range batch.Indices {
			copy(kept[index*size:], batch.Images.Floats()[row*size:][:size])
		}
		done += batch.Whole
		s.progress(done, images)
		return nil
	})
	if err == nil {
		err = s.ranks.Sum(kept)
	}
	if err != nil {
		features.Free()
		return err
	}
	s.features = features
	return nil
}
