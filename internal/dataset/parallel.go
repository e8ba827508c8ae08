package dataset

import (
	"context"
	"sync"
	"sync/atomic"
)

// parallel calls do for 0 to count-1 on as many goroutines as there are workers, the caller's among
// them, each with a worker's state to itself. It stops at the first error or when ctx ends.
func parallel[W any](ctx context.Context, workers []W, count int, do func(worker *W, i int) error) error {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	work := func(worker *W) {
		for i := int(next.Add(1)) - 1; i < count && failure.Load() == nil && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			if err := do(worker, i); err != nil {
				failure.CompareAndSwap(nil, new(err))
			}
		}
	}
	var others sync.WaitGroup
	for w := 1; w < min(len(workers), count); w++ {
		others.Go(func() { work(&workers[w]) })
	}
	work(&workers[0])
	others.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return ctx.Err()
}
