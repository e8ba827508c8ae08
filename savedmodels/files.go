package savedmodels

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"golang.org/x/sync/errgroup"
)

// FileResult is the class of one file, or why it has none.
type FileResult struct {
	Path string
	Result
	Err error
}

// filesAtOnce is the batch size of [Classifier.ClassifyFiles], where the model takes so many.
const filesAtOnce = 32

// fileBatch is some files, each with its input or its error.
type fileBatch struct {
	results []FileResult
	inputs  *tf.Tensor // nil if there was no memory for it
}

// ClassifyFiles gives a result for each path, in order. Files are decoded in parallel while the batch
// before them runs, and two batches are in memory at most. A bad file has Err set, and the rest go on.
// Once the context is done, the next result has its error and is the last.
func (c *Classifier) ClassifyFiles(ctx context.Context, paths []string) iter.Seq[FileResult] {
	return func(yield func(FileResult) bool) {
		decoding, stop := context.WithCancel(ctx)
		var decoder sync.WaitGroup
		defer decoder.Wait()
		defer stop()
		decoded := make(chan fileBatch)
		decoder.Go(func() { c.decodeFiles(decoding, paths, decoded) })
		var batch fileBatch
		for _, path := range paths {
			if len(batch.results) == 0 {
				if batch = <-decoded; ctx.Err() == nil && !c.TakesFiles() {
					c.classifyBatch(batch)
				}
				batch.inputs.Free()
			}
			if err := ctx.Err(); err != nil {
				yield(FileResult{Path: path, Err: err})
				return
			}
			if !yield(batch.results[0]) {
				return
			}
			batch.results = batch.results[1:]
		}
	}
}

// decodeFiles sends one batch after the other, for the receiver to free.
func (c *Classifier) decodeFiles(ctx context.Context, paths []string, decoded chan<- fileBatch) {
	defer close(decoded)
	allocate := tf.NewTensor[float32]
	if c.TakesPixels() {
		allocate = tf.NewTensor[uint8]
	}
	for some := range slices.Chunk(paths, min(filesAtOnce, c.runner.maxBatch)) {
		inputs, noMemory := allocate(append([]int{len(some)}, c.imageShape()...)...)
		batch := fileBatch{make([]FileResult, len(some)), inputs}
		var workers errgroup.Group
		workers.SetLimit(cap(c.workers))
		for i, path := range some {
			workers.Go(func() error {
				if batch.results[i] = (FileResult{Path: path, Err: cmp.Or(noMemory, ctx.Err())}); batch.results[i].Err == nil {
					batch.results[i].Result, batch.results[i].Err = c.readFile(ctx, inputs, i, path)
				}
				return nil
			})
		}
		_ = workers.Wait() // the errors are in the results
		select {
		case decoded <- batch:
		case <-ctx.Done():
			inputs.Free()
			return
		}
	}
}

// readFile puts a file into a batch. A model that takes files gets it at once, and gives the result.
func (c *Classifier) readFile(ctx context.Context, batch *tf.Tensor, row int, path string) (Result, error) {
	if !c.TakesFiles() {
		return Result{}, c.readInput(ctx, batch, row, path)
	}
	file, err := dataset.ReadFile(path)
	if err != nil {
		return Result{}, err
	}
	return c.Classify(ctx, file)
}

// readInput fills one image of a batch from a file. A bad file leaves zeros.
func (c *Classifier) readInput(ctx context.Context, batch *tf.Tensor, row int, path string) error {
	size := c.imageShape().Size()
	file, err := dataset.ReadFile(path)
	if !c.TakesPixels() {
		input := batch.Floats()[row*size:][:size]
		if err == nil {
			err = c.Recipe.InputContext(ctx, input, file)
		}
		if err != nil {
			clear(input)
		}
		return err
	}
	pixels := tf.View[uint8](batch)[row*size:][:size]
	clear(pixels)
	if err != nil {
		return err
	}
	prepared, _, err := c.Recipe.PrepareFile(file)
	if err == nil {
		copy(pixels, prepared.Data)
	}
	return err
}

// classifyBatch completes a batch's results. The place of a bad file is run too, and ignored.
func (c *Classifier) classifyBatch(batch fileBatch) {
	prediction, err := c.Predict(batch.inputs)
	for i := range batch.results {
		result := &batch.results[i]
		if result.Err = cmp.Or(result.Err, err); result.Err == nil {
			result.Result, result.Err = c.checkedResult(slices.Clone(prediction.Output[i*c.Outputs():][:c.Outputs()]))
		}
	}
}
