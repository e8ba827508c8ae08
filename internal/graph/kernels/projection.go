package kernels

import (
	"slices"
	"time"
)

// Projection tells, for benchmarks, what more threads than the machine has could gain. It knows nothing of
// the memory and the caches that they would share.
type Projection struct {
	// Shared is the time of the tasks that threads can share, and Span what those would take on all threads.
	Shared, Span time.Duration
	// Rounds counts how often the threads would wait for each other.
	Rounds int
}

// Project makes the team cut its work for so many threads, but run and time each task on the caller's.
func (t *Team) Project(threads int) *Projection {
	t.SetThreads(threads)
	t.projection = &Projection{}
	return t.projection
}

// run gives each task to the thread that would be free first.
func (p *Projection) run(w *worker, jobs []job, threads int) {
	busy := make([]time.Duration, threads)
	for _, j := range jobs {
		for task := range j.tasks {
			w.used = 0
			start := time.Now()
			j.do(w, task)
			took := time.Since(start)
			busy[slices.Index(busy, slices.Min(busy))] += took
			p.Shared += took
		}
	}
	p.Span, p.Rounds = p.Span+slices.Max(busy), p.Rounds+1
}
