package savedmodels

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/staghorn-ml/staghorn/preprocessing/dataset"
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
	inputs  []float32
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
				if batch = <-decoded; ctx.Err() == nil {
					c.classifyBatch(batch)
				}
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

// decodeFiles fills two buffers in turn: by the time a batch is taken, the one before it has run.
func (c *Classifier) decodeFiles(ctx context.Context, paths []string, decoded chan<- fileBatch) {
	defer close(decoded)
	size := c.imageShape().Size()
	var buffer, spare []float32
	for some := range slices.Chunk(paths, min(filesAtOnce, c.runner.maxBatch)) {
		if buffer, spare = spare, buffer; buffer == nil {
			buffer = make([]float32, len(some)*size)
		}
		batch := fileBatch{make([]FileResult, len(some)), buffer[:len(some)*size]}
		var workers errgroup.Group
		workers.SetLimit(cap(c.turns))
		for i, path := range some {
			workers.Go(func() error {
				if ctx.Err() != nil {
					return ctx.Err()
				}
				file, err := dataset.ReadFile(path)
				if err == nil {
					err = c.Recipe.Input(batch.inputs[i*size:][:size], file)
				}
				batch.results[i] = FileResult{Path: path, Err: err}
				return nil
			})
		}
		if workers.Wait() != nil {
			return
		}
		select {
		case decoded <- batch:
		case <-ctx.Done():
			return
		}
	}
}

// classifyBatch completes a batch's results. The place of a bad file is run too, and ignored.
func (c *Classifier) classifyBatch(batch fileBatch) {
	prediction, err := c.predictValues(batch.inputs)
	for i := range batch.results {
		result := &batch.results[i]
		if result.Err = cmp.Or(result.Err, err); result.Err == nil {
			result.Result, result.Err = c.checkedResult(slices.Clone(prediction.Output[i*c.Outputs():][:c.Outputs()]))
		}
	}
}
