package kernels

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/staghorn-ml/staghorn/internal/denormals"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// Team runs kernels, one at a time, and keeps their scratch memory. It is safe for concurrent use.
type Team struct {
	set     simd.Set
	turn    sync.Mutex
	shared  arena     // for what all tasks of a kernel use
	kept    arena     // for the weights of each [Program]
	workers []*worker // the first is the caller
	current atomic.Pointer[round]

	projection *Projection
}

// NewTeam returns a team of one thread.
func NewTeam(set simd.Set) *Team {
	t := &Team{set: set}
	t.SetThreads(1)
	return t
}

// SetThreads sets how many threads compute, the caller's included.
func (t *Team) SetThreads(threads int) {
	t.turn.Lock()
	defer t.turn.Unlock()
	for len(t.workers) < threads {
		t.workers = append(t.workers, &worker{Set: t.set, number: len(t.workers)})
	}
	t.workers = t.workers[:threads]
}

// Release frees the team's memory at once. None of its programs may run again.
func (t *Team) Release() {
	t.turn.Lock()
	defer t.turn.Unlock()
	t.kept.free()
	t.shared.free()
	for _, w := range t.workers {
		w.free()
	}
}

// RouteBytes returns the size, for one image, of the record that a block's backward pass needs.
func (t *Team) RouteBytes(b *Block) int {
	if !b.routed() {
		return 0
	}
	g := b.Output()
	return g.Height * g.Width * b.routePixel(t.set)
}

// exclusively runs one kernel. If that panics, the team stays usable.
func (t *Team) exclusively(kernel func()) {
	t.turn.Lock()
	defer t.turn.Unlock()
	defer func() {
		t.shared.reset()
		for _, w := range t.workers {
			w.reset()
		}
	}()
	denormals.Flush(kernel)
}

// worker is what one thread computes with.
type worker struct {
	simd.Set
	arena
	number int
	awake  atomic.Bool
	_      [64]byte // keeps two workers out of one cache line
}

// job is a number of independent tasks.
type job struct {
	tasks int
	do    func(w *worker, task int)
}

// alone runs all of a job on one worker.
func (j job) alone(w *worker) {
	for task := range j.tasks {
		mark := w.used
		j.do(w, task)
		w.used = mark
	}
}

// inGroups returns a job over count items, with up to size of them in a task.
func inGroups(count, size int, do func(w *worker, from, to int)) job {
	size = max(1, size)
	return job{ceilDiv(count, size), func(w *worker, task int) { do(w, task*size, min(count, (task+1)*size)) }}
}

// round hands out the tasks of some jobs. Each thread begins with its own stretch of them, and then helps with
// the others'. So from round to round a thread tends to read what it wrote itself, which is still in its cache.
type round struct {
	jobs      []job
	tasks     int64
	stretches []stretch
	done      atomic.Int64
	finished  chan struct{}
	failure   atomic.Pointer[any] // what a task panicked with
}

// stretch is the tasks from next up to end. It fills a cache line.
type stretch struct {
	next atomic.Int64
	end  int64
	_    [48]byte
}

func newRound(jobs []job, threads int) *round {
	r := &round{jobs: jobs, finished: make(chan struct{})}
	for _, j := range jobs {
		r.tasks += int64(j.tasks)
	}
	count := min(int64(threads), r.tasks)
	r.stretches = make([]stretch, count)
	for i := range count {
		r.stretches[i].next.Store(i * r.tasks / count)
		r.stretches[i].end = (i + 1) * r.tasks / count
	}
	return r
}

// take returns a task that no other thread has, if there is one.
func (s *stretch) take() (task int, found bool) {
	if s.next.Load() >= s.end {
		return 0, false
	}
	next := s.next.Add(1)
	return int(next - 1), next <= s.end
}

func (r *round) work(w *worker) {
	var done int64
	for i := range r.stretches {
		s := &r.stretches[(w.number+i)%len(r.stretches)]
		for task, found := s.take(); found; task, found = s.take() {
			jobs := r.jobs
			for ; task >= jobs[0].tasks; jobs = jobs[1:] {
				task -= jobs[0].tasks
			}
			w.used = 0
			r.attempt(jobs[0], w, task)
			done++
		}
	}
	if done > 0 && r.done.Add(done) == r.tasks {
		close(r.finished)
	}
}

func (r *round) attempt(j job, w *worker, task int) {
	defer func() {
		if cause := recover(); cause != nil {
			r.failure.Store(new(cause))
		}
	}()
	j.do(w, task)
}

// patience is how long a thread without work stays awake. Waking one takes about as long.
const patience = 150 * time.Microsecond

// run returns once all tasks are done. It never waits for a helper to start: other goroutines may
// hold the processors. A task's panic goes on in the caller, once no other task uses its memory.
func (t *Team) run(jobs ...job) {
	if t.projection != nil {
		t.projection.run(t.workers[0], jobs, len(t.workers))
		return
	}
	r := newRound(jobs, len(t.workers))
	t.current.Store(r)
	defer t.current.Store(nil)
	for _, w := range t.workers[1:max(1, len(r.stretches))] {
		if !w.awake.Load() && w.awake.CompareAndSwap(false, true) {
			go t.help(w)
		}
	}
	r.work(t.workers[0])
	for start := time.Now(); r.done.Load() < r.tasks; {
		if time.Since(start) > patience {
			<-r.finished
		}
	}
	if cause := r.failure.Load(); cause != nil {
		panic(*cause) //nolint:forbidigo // the op that called the kernel turns it into an error
	}
}

func (t *Team) help(w *worker) {
	defer w.awake.Store(false)
	debug.SetPanicOnFault(true)
	var last *round
	for idle := time.Now(); time.Since(idle) < patience; runtime.Gosched() {
		denormals.Flush(func() {
			// The rounds of a program follow each other within a few microseconds, which a yield would miss.
			const looks = 4096
			for look := 0; look < looks; look++ {
				if r := t.current.Load(); r != nil && r != last {
					r.work(w)
					last, idle, look = r, time.Now(), 0
				}
			}
		})
	}
}
