package serving

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// slots limits how many goroutines decode or parse at once. Those that wait go in order.
type slots chan struct{}

func (s slots) do(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// runFunc runs a model. It has, for each input, the parts to stack, and returns each output whole.
type runFunc func(inputs [][]tensor) ([]tensor, error)

// batcher queues the runs of one signature. It has no timer: a batch is whatever came while the one
// before it ran, so a request to an idle server runs at once.
type batcher struct {
	run runFunc
	// maxRows is the largest batch, or 0 if requests may be neither joined nor split.
	maxRows int
	// lanes is how many runs may go at once.
	lanes int
	slots slots
	// observe is told the rows of each batch.
	observe func(rows float64)

	mutex   sync.Mutex
	waiting []*job
	working int
}

type job struct {
	ctx     context.Context
	inputs  []tensor
	rows    int // 0 if it must run alone
	outputs []tensor
	done    chan error
}

// do returns the outputs for one request. If the context ends first, the inputs may still be read.
func (b *batcher) do(ctx context.Context, inputs []tensor) ([]tensor, error) {
	rows := commonRows(inputs)
	if b.maxRows == 0 {
		rows = 0
	}
	if rows <= b.maxRows {
		return b.await(ctx, inputs, rows)
	}
	// Other requests run between the pieces of a large one.
	var whole []tensor
	for from := 0; from < rows; from += b.maxRows {
		to := min(rows, from+b.maxRows)
		piece, err := b.await(ctx, rowsOfEach(inputs, from, to), to-from)
		if err != nil {
			return nil, err
		}
		if commonRows(piece) != to-from || from > 0 && !sameSamples(whole, piece) {
			return b.await(ctx, inputs, 0)
		}
		if from == 0 {
			whole = piece
			continue
		}
		for i, part := range piece {
			whole[i] = tensor{part.dtype, withRows(part.shape, to), append(whole[i].data, part.data...), append(whole[i].strings, part.strings...)}
		}
	}
	return whole, nil
}

// commonRows returns the first size that all the tensors share, or 0.
func commonRows(tensors []tensor) int {
	if len(tensors) == 0 || slices.ContainsFunc(tensors, func(t tensor) bool { return len(t.shape) == 0 || t.shape[0] != tensors[0].shape[0] }) {
		return 0
	}
	return tensors[0].shape[0]
}

func sameSamples(some, others []tensor) bool {
	return slices.EqualFunc(some, others, func(a, b tensor) bool { return slices.Equal(a.shape[1:], b.shape[1:]) })
}

func rowsOfEach(tensors []tensor, from, to int) []tensor {
	parts := make([]tensor, len(tensors))
	for i, t := range tensors {
		parts[i] = t.rows(from, to)
	}
	return parts
}

func (b *batcher) await(ctx context.Context, inputs []tensor, rows int) ([]tensor, error) {
	j := &job{ctx: ctx, inputs: inputs, rows: rows, done: make(chan error, 1)}
	b.mutex.Lock()
	if b.waiting = append(b.waiting, j); b.working < b.lanes {
		b.working++
		go b.work()
	}
	b.mutex.Unlock()
	select {
	case err := <-j.done:
		return j.outputs, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *batcher) work() {
	for {
		if b.mayGrow() {
			// The requests that are already waiting to be decoded go first, and so join this batch.
			b.slots <- struct{}{}
			<-b.slots
		}
		batch := b.take()
		if batch == nil {
			return
		}
		err := b.runTogether(batch)
		for _, j := range batch {
			if err != nil && len(batch) > 1 {
				j.done <- b.runTogether([]*job{j}) // only the request at fault fails
			} else {
				j.done <- err
			}
		}
	}
}

func (b *batcher) mayGrow() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return len(b.waiting) > 0 && len(b.waiting) < b.maxRows
}

// take removes the oldest job and those that fit with it. If none waits, the caller must stop working.
func (b *batcher) take() (batch []*job) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	rows := 0
	b.waiting = slices.DeleteFunc(b.waiting, func(j *job) bool {
		if j.ctx.Err() != nil {
			return true
		}
		fits := batch == nil || rows > 0 && j.rows > 0 && rows+j.rows <= b.maxRows && sameSamples(batch[0].inputs, j.inputs)
		if fits {
			batch, rows = append(batch, j), rows+j.rows
		}
		return fits
	})
	if batch == nil {
		b.working--
	}
	return batch
}

func (b *batcher) runTogether(batch []*job) (err error) {
	defer catchPanic(&err)
	inputs, rows := make([][]tensor, len(batch[0].inputs)), 0
	for _, j := range batch {
		for i, input := range j.inputs {
			inputs[i] = append(inputs[i], input)
		}
		rows += j.rows
	}
	b.observe(float64(max(1, rows)))
	outputs, err := b.run(inputs)
	if err != nil {
		return err
	}
	if len(batch) == 1 {
		batch[0].outputs = outputs
		return nil
	}
	if commonRows(outputs) != rows {
		return fmt.Errorf("the outputs of a batch must have its %d rows", rows)
	}
	from := 0
	for _, j := range batch {
		j.outputs = rowsOfEach(outputs, from, from+j.rows)
		from += j.rows
	}
	return nil
}
