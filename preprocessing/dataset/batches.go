package dataset

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph"
)

// BatchOptions describe one pass over a split.
type BatchOptions struct {
	Size      int
	Shuffle   bool
	Epoch     int                      // with the seed, fixes the order and the augmentation
	Augmenter *preprocessing.Augmenter // nil: none
	Skip      int                      // batches to leave out at the start
	Limit     int                      // the most batches; 0: all
}

// Batch is some images of a split. It and all that it holds are reused after the loop's body.
type Batch struct {
	Images  *tfgraph.Tensor // float32 [n, height, width, channels]
	Indices []int           // into the split's Items
	Targets []float32       // n x classes: one-hot, or mixed by MixUp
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
			tfgraph.Free(batches[0].Images, batches[1].Images)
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
	order := s.Order(options)
	size, threads := min(options.Size, len(order)), s.dataset.threads
	if options.Augmenter == nil && s.dataset.holdsAll(s) {
		threads = max(1, min(threads, size*s.dataset.imageSize()/valuesPerThread))
	}
	fillers := make([]filler, threads)
	for len(order) > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch := <-free:
			count := min(size, len(order))
			if err := s.fill(ctx, batch, order[:count:count], order[count:], options, fillers); err != nil {
				return err
			}
			order = order[count:]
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
		if d.cache == nil || !d.cache.held[number] {
			return false
		}
	}
	return true
}

// fill makes a batch of the items at indices, and announces the next batch's, which begin upcoming.
func (s *Split) fill(ctx context.Context, batch *Batch, indices, upcoming []int, options BatchOptions, fillers []filler) error {
	d := s.dataset
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	if d.closed {
		return errors.New("the data set is closed")
	}
	if len(indices) != len(batch.Indices) {
		batch.Images.Free()
		shape := d.Recipe.Shape()
		var err error
		if batch.Images, err = tfgraph.NewTensor[float32](len(indices), shape[0], shape[1], shape[2]); err != nil {
			return err
		}
	}
	classes, size, values := len(d.Classes), d.imageSize(), batch.Images.Floats()
	batch.Indices, batch.Targets = indices, resized(batch.Targets, len(indices)*classes)
	return parallel(ctx, fillers, len(indices), func(f *filler, i int) error {
		if i < len(upcoming) {
			d.cache.expect(s.numbers[upcoming[i]])
		}
		return f.example(values[i*size:(i+1)*size], batch.Targets[i*classes:(i+1)*classes], s, indices[i], options)
	})
}

// filler is one goroutine's means of turning items into a model's input.
type filler struct {
	reader
	partner []float32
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
		target[s.Items[index].Label] = 1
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
	target[s.Items[index].Label] += share
	target[s.Items[partner].Label] += 1 - share
	return nil
}

func (f *filler) render(image []float32, s *Split, index int, options BatchOptions) error {
	prepared, err := f.prepared(s, index)
	switch {
	case err != nil:
		return err
	case options.Augmenter == nil:
		s.dataset.Recipe.Normalize(image, prepared)
	default:
		options.Augmenter.Apply(image, prepared, s.dataset.Recipe, options.Epoch, index)
	}
	return nil
}
