package kernels

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

func TestAHelpersPanicReachesTheCaller(t *testing.T) {
	team := NewTeam(simd.Plain8)
	team.SetThreads(2)
	run := func(j job) (cause any) {
		defer func() { cause = recover() }()
		team.exclusively(func() { team.run(j) })
		return nil
	}
	var both sync.WaitGroup
	both.Add(2)
	cause := run(job{2, func(w *worker, _ int) {
		both.Done()
		if both.Wait(); w != team.workers[0] {
			panic("in the helper")
		}
	}})
	if cause != "in the helper" {
		t.Errorf("the caller got %v", cause)
	}
	var done atomic.Int64
	if cause := run(job{9, func(*worker, int) { done.Add(1) }}); cause != nil || done.Load() != 9 {
		t.Errorf("the next kernel did %d of 9 tasks, and failed with %v", done.Load(), cause)
	}
}
