package dataset

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// BatchOptions describe one pass over a split.
type BatchOptions struct {
	Size      int
	Shuffle   bool
	Epoch     int                      // with the seed, fixes the order and the augmentation
	Augmenter *preprocessing.Augmenter // nil: none
	Skip      int                      // batches to leave out at the start
	Limit     int                      // the most batches; 0: all
	// Divided gives each rank of a [Share] only its portion of each batch, which may be empty.
	Divided bool
	// Pixels gives uint8 images for [preprocessing.Recipe.PixelScaling] to normalize. Augmented ones
	// are rounded to the nearest level.
	Pixels bool
}

// Batch is some images of a split. It and all that it holds are reused after the loop's body.
type Batch struct {
	Images  *tf.Tensor // float32 or uint8, [n, height, width, channels]
	Indices []int      // into the split's Items
	Targets []float32  // n x classes: one-hot, or mixed by MixUp
	Whole   int        // the images of the batch on all ranks together
}

// valuesPerThread is the least work, in values of a batch, that is worth waking a thread for.
const valuesPerThread = 128 << 10

// Batches yields the split in batches, of which the last may be smaller. The next batch is prepared
// while the caller uses this one. An error ends the sequence.
func (s *Split) Batches(ctx context.Context, options BatchOptions) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		if options.Size < 1 {
			yield(nil, fmt.Errorf("a batch must have at least 1 image, got %d", options.Size))
			return
		}
		background, stop := context.WithCancel(ctx)
		var batches [2]Batch
		free, ready := make(chan *Batch, len(batches)), make(chan *Batch, len(batches))
		for i := range batches {
			free <- &batches[i]
		}
		var failure error
		go func() {
			defer close(ready)
			failure = s.produce(background, options, free, ready)
		}()
		defer func() {
			stop()
			for range ready { // the producer must be done with the tensors
			}
			tf.Free(batches[0].Images, batches[1].Images)
		}()
		for batch := range ready {
			if err := ctx.Err(); err != nil {
				yield(nil, err)
				return
			}
			if !yield(batch, nil) {
				return
			}
			free <- batch
		}
		if failure != nil {
			yield(nil, failure)
		}
	}
}

// produce fills each free batch with the next images of the pass.
func (s *Split) produce(ctx context.Context, options BatchOptions, free <-chan *Batch, ready chan<- *Batch) error {
	plan, threads := append(s.Plan(options), Batch{}), s.dataset.threads // nothing follows the last
	if options.Augmenter == nil && s.dataset.holdsAll(s) {
		threads = max(1, min(threads, len(plan[0].Indices)*s.dataset.imageSize()/valuesPerThread))
	}
	recipe := s.dataset.Recipe
	if options.Pixels {
		recipe = recipe.Unscaled()
	}
	fillers := slices.Repeat([]filler{{recipe: recipe, labels: s.dataset.Labels()}}, threads)
	for i, planned := range plan[:len(plan)-1] {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch := <-free:
			batch.Whole = planned.Whole
			if err := s.fill(ctx, batch, planned.Indices, plan[i+1].Indices, options, fillers); err != nil {
				return err
			}
			ready <- batch
		}
	}
	return nil
}

// holdsAll reports whether no image of the split has to be decoded again.
func (d *Dataset) holdsAll(s *Split) bool {
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	for _, number := range s.numbers {
		if d.cache == nil || !d.cache.held[number].Load() {
			return false
		}
	}
	return true
}

// fill makes a batch of the items at indices, and announces those of the next.
func (s *Split) fill(ctx context.Context, batch *Batch, indices, upcoming []int, options BatchOptions, fillers []filler) error {
	d := s.dataset
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	if d.closed {
		return errors.New("the data set is closed")
	}
	if len(indices) != len(batch.Indices) {
		batch.Images.Free()
		shape, allocate := d.Recipe.Shape(), tf.NewTensor[float32]
		if options.Pixels {
			allocate = tf.NewTensor[uint8]
		}
		var err error
		if batch.Images, err = allocate(len(indices), shape[0], shape[1], shape[2]); err != nil {
			return err
		}
	}
	classes, size, values, pixels := d.Labels().Classes(), d.imageSize(), batch.Images.Floats(), tf.View[uint8](batch.Images)
	batch.Indices, batch.Targets = indices, resized(batch.Targets, len(indices)*classes)
	return parallel(ctx, fillers, len(indices), func(f *filler, i int) error {
		if i < len(upcoming) {
			d.cache.expect(s.numbers[upcoming[i]])
		}
		target := batch.Targets[i*classes : (i+1)*classes]
		if options.Pixels {
			return f.pixelExample(pixels[i*size:(i+1)*size], target, s, indices[i], options)
		}
		return f.example(values[i*size:(i+1)*size], target, s, indices[i], options)
	})
}

// filler is one goroutine's means of turning items into a model's input.
type filler struct {
	reader
	recipe          *preprocessing.Recipe
	labels          task.Labels
	partner, levels []float32
}

// pixelExample is example for a recipe that leaves levels from 0 to 255.
func (f *filler) pixelExample(image []uint8, target []float32, s *Split, index int, options BatchOptions) error {
	if options.Augmenter == nil {
		prepared, err := f.prepared(s, index)
		if err == nil {
			copy(image, prepared.Data)
			f.labels.AddTarget(target, s.Items[index].Label, 1)
		}
		return err
	}
	if f.levels == nil {
		f.levels = make([]float32, len(image))
	}
	if err := f.example(f.levels, target, s, index, options); err != nil {
		return err
	}
	for i, level := range f.levels[:len(image)] {
		image[i] = uint8(level + 0.5)
	}
	return nil
}

// example writes an item's image and adds its target, both mixed with another item's under MixUp.
func (f *filler) example(image, target []float32, s *Split, index int, options BatchOptions) error {
	if err := f.render(image, s, index, options); err != nil {
		return err
	}
	partner, share := index, float32(1)
	if options.Augmenter != nil {
		partner, share = options.Augmenter.MixUp(options.Epoch, index, len(s.Items))
	}
	if partner == index || share == 1 {
		f.labels.AddTarget(target, s.Items[index].Label, 1)
		return nil
	}
	if f.partner == nil {
		f.partner = make([]float32, len(image))
	}
	if err := f.render(f.partner, s, partner, options); err != nil {
		return err
	}
	for i, other := range f.partner[:len(image)] {
		image[i] = share*image[i] + (1-share)*other
	}
	f.labels.AddTarget(target, s.Items[index].Label, share)
	f.labels.AddTarget(target, s.Items[partner].Label, 1-share)
	return nil
}

func (f *filler) render(image []float32, s *Split, index int, options BatchOptions) error {
	prepared, err := f.prepared(s, index)
	switch {
	case err != nil:
		return err
	case options.Augmenter == nil:
		f.recipe.Normalize(image, prepared)
	default:
		options.Augmenter.Apply(image, prepared, f.recipe, options.Epoch, index)
	}
	return nil
}
