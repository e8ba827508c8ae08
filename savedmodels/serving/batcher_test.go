package serving

import (
	"errors"
	"slices"
	"sync"
	"testing"
)

// doubling returns a batcher whose model doubles numbers, fails on a negative one, and waits for gate.
func doubling(gate chan struct{}, sizes *[]int) *batcher {
	return &batcher{maxRows: 4, lanes: 1, slots: make(slots, 1), observe: func(float64) {}, run: func(inputs [][]tensor) ([]tensor, error) {
		<-gate
		var values []float32
		for _, part := range inputs[0] {
			for _, value := range part.floats() {
				values = append(values, 2*value)
			}
		}
		if *sizes = append(*sizes, len(values)); slices.Min(values) < 0 {
			return nil, errors.New("negative")
		}
		return []tensor{floatTensor(values, len(values))}, nil
	}}
}

func TestBatchesFormBehindARunAndOnlyTheBadRequestFails(t *testing.T) {
	var sizes []int
	gate := make(chan struct{})
	b := doubling(gate, &sizes)
	var requests sync.WaitGroup
	for i, value := range []float32{1, 2, -3, 4, 5, 6, 7} {
		requests.Go(func() {
			outputs, err := b.do(t.Context(), []tensor{floatTensor([]float32{value}, 1)})
			if (err != nil) != (value < 0) || err == nil && !slices.Equal(outputs[0].floats(), []float32{2 * value}) {
				t.Errorf("%v gave %v, %v", value, outputs, err)
			}
		})
		eventually(t, "the request is queued", func() bool {
			b.mutex.Lock()
			defer b.mutex.Unlock()
			return b.working == 1 && len(b.waiting) == i
		})
	}
	close(gate)
	requests.Wait()
	if want := []int{1, 4, 1, 1, 1, 1, 2}; !slices.Equal(sizes, want) {
		t.Errorf("ran batches of %v, want %v", sizes, want)
	}
}

func TestALargeRequestRunsInPieces(t *testing.T) {
	var sizes []int
	gate := make(chan struct{})
	close(gate)
	outputs, err := doubling(gate, &sizes).do(t.Context(), []tensor{floatTensor([]float32{0, 1, 2, 3, 4, 5, 6, 7, 8}, 9)})
	if err != nil || !slices.Equal(outputs[0].floats(), []float32{0, 2, 4, 6, 8, 10, 12, 14, 16}) || outputs[0].shape[0] != 9 || !slices.Equal(sizes, []int{4, 4, 1}) {
		t.Errorf("got %v, %v, in batches of %v", outputs, err, sizes)
	}
}
