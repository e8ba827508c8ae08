package training

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing/dataset"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// featureBatch is how many images pass the frozen prefix at once while its output is being kept. It is
// fixed, so that a resumed run computes the same bits.
const featureBatch = 8

// supplier gives a split's batches as the trained part of a model takes them: as images, or as the
// output of the frozen prefix.
type supplier struct {
	split   *dataset.Split
	classes int
	prefix  *engine.Predictor // nil: images
	shape   layers.Shape      // of the prefix's output
	// keep says that the output is computed once, into features.
	keep     bool
	features *tfgraph.Tensor
	progress func(done, total int)
}

// reserve has the supplier keep its features if they fit a budget of bytes, and returns what is left.
func (s *supplier) reserve(budget int) int {
	values := len(s.split.Items) * s.shape.Size()
	if s.keep = s.prefix != nil && 4*values <= budget && values <= tfgraph.MaxElements; s.keep {
		return budget - 4*values
	}
	return budget
}

func (s *supplier) batches(ctx context.Context, options dataset.BatchOptions) iter.Seq2[*dataset.Batch, error] {
	if s.prefix == nil {
		return s.split.Batches(ctx, options)
	}
	visit := s.compute
	if s.keep {
		visit = s.recall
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
func (s *supplier) compute(ctx context.Context, options dataset.BatchOptions, use func(*dataset.Batch) error) error {
	for batch, err := range s.split.Batches(ctx, options) {
		if err != nil {
			return err
		}
		features, err := s.prefix.Output(batch.Images)
		if err != nil {
			return err
		}
		err = use(&dataset.Batch{Images: features, Indices: batch.Indices, Targets: batch.Targets})
		features.Free()
		if err != nil {
			return err
		}
	}
	return nil
}

// recall builds each batch from the kept features.
func (s *supplier) recall(ctx context.Context, options dataset.BatchOptions, use func(*dataset.Batch) error) error {
	if err := s.fill(ctx); err != nil {
		return err
	}
	size, kept := s.shape.Size(), s.features.Floats()
	for indices := range slices.Chunk(s.split.Order(options), options.Size) {
		features, err := tfgraph.NewTensor[float32](append([]int{len(indices)}, s.shape...)...)
		if err != nil {
			return err
		}
		batch := &dataset.Batch{Images: features, Indices: indices, Targets: make([]float32, len(indices)*s.classes)}
		for row, index := range indices {
			copy(features.Floats()[row*size:], kept[index*size:][:size])
			batch.Targets[row*s.classes+s.split.Items[index].Label] = 1
		}
		if err = ctx.Err(); err == nil {
			err = use(batch)
		}
		features.Free()
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *supplier) fill(ctx context.Context) error {
	if s.features != nil {
		return nil
	}
	images, size := len(s.split.Items), s.shape.Size()
	features, err := tfgraph.NewTensor[float32](images, size)
	if err != nil {
		return err
	}
	err = s.compute(ctx, dataset.BatchOptions{Size: featureBatch}, func(batch *dataset.Batch) error {
		copy(features.Floats()[batch.Indices[0]*size:], batch.Images.Floats())
		s.progress(batch.Indices[0]+len(batch.Indices), images)
		return nil
	})
	if err != nil {
		features.Free()
		return err
	}
	s.features = features
	return nil
}
