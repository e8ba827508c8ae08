package training

import (
	"context"
	"errors"
	"iter"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// batchSource gives this rank's portion of a split's batches as the trained part of a model takes them: as
// images, or as the output of the frozen prefix.
type batchSource struct {
	split  *dataset.Split
	pixels bool       // images are uint8
	prefix *extractor // nil: images
	// keep says that the output is fetched once, into features.
	keep     bool
	features *tf.Tensor
	progress func(done, total int)
}

// reserve has the source keep its features if they fit a budget of bytes, and returns what is left.
func (s *batchSource) reserve(budget int) int {
	if s.prefix == nil {
		return budget
	}
	values := len(s.split.Items) * s.prefix.size()
	if s.keep = 4*values <= budget && values <= tf.MaxElements; s.keep {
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
	if s.keep || s.prefix.onDisk != nil {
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
			if features, err = s.prefix.output(batch.Images); err != nil {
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

// fromCache builds each batch from the features in memory or on disk.
func (s *batchSource) fromCache(ctx context.Context, options dataset.BatchOptions, use func(*dataset.Batch) error) (err error) {
	if s.keep && s.features == nil {
		if s.features, err = s.prefix.matrix(ctx, s.split, s.progress); err != nil {
			return err
		}
	}
	labels := s.split.Labels()
	classes := labels.Classes()
	for _, batch := range s.split.Plan(options) {
		features, err := tf.NewTensor[float32](append([]int{len(batch.Indices)}, s.prefix.shape()...)...)
		if err != nil {
			return err
		}
		batch.Images, batch.Targets = features, make([]float32, len(batch.Indices)*classes)
		for row, index := range batch.Indices {
			labels.AddTarget(batch.Targets[row*classes:][:classes], s.split.Items[index].Label, 1)
		}
		if err = s.gather(ctx, batch.Indices, features.Floats()); err == nil {
			err = use(&batch)
		}
		features.Free()
		if err != nil {
			return err
		}
	}
	return nil
}

// gather fills rows with the features of the images at the indices.
func (s *batchSource) gather(ctx context.Context, indices []int, rows []float32) error {
	size := s.prefix.size()
	if !s.keep {
		return s.prefix.fetch(ctx, s.split, indices, func(row int, features []float32) { copy(rows[row*size:], features) })
	}
	for row, index := range indices {
		copy(rows[row*size:], s.features.Floats()[index*size:][:size])
	}
	return ctx.Err()
}
