package kernels

import (
	"cmp"
	"slices"
	"sync"
)

// ledger collects sums for each channel from the tasks of a job. Its totals add them in the order of
// their pixels, so they do not depend on which thread took which task.
type ledger struct {
	Grid
	memory  *arena
	byImage bool // each image has totals of its own
	lock    sync.Mutex
	entries []*entry
}

// entry holds the sums over some pixels, of which the first is given, for the channels from first on.
type entry struct {
	pixel, pixels, first int
	sums, products       []float32
	// center, if not nil, was taken off the values, and the products are their squares.
	center []float32
}

func (t *Team) newLedger(g Grid, byImage bool) *ledger {
	return &ledger{Grid: g, memory: &t.shared, byImage: byImage}
}

func (l *ledger) imageOf(pixel int) int {
	if !l.byImage {
		return 0
	}
	return pixel / (l.Height * l.Width)
}

// enter returns the entry for a run of an area: last, if that can take it, or else a new one.
func (l *ledger) enter(last *entry, a area, r run, centered bool) *entry {
	if last == nil || l.imageOf(last.pixel) != l.imageOf(r.pixel) {
		last = &entry{pixel: r.pixel, first: a.first}
		width := roundUp(a.width, line)
		l.lock.Lock()
		values := l.memory.take(3 * width)
		l.entries = append(l.entries, last)
		l.lock.Unlock()
		clear(values[:2*width])
		if last.sums, last.products = values[:a.width], values[width:][:a.width]; centered {
			last.center = values[2*width:][:a.width]
		}
	}
	last.pixels += r.pixels
	return last
}

// addTo adds the entry's sums, from the index first on, to totals that have no center.
func (e *entry) addTo(totals []moment, first int) {
	sums, products := e.sums[first:][:len(totals)], e.products[first:][:len(totals)]
	if e.center == nil {
		for c := range totals {
			totals[c].add(moment{float64(sums[c]), float64(products[c])}, 1)
		}
		return
	}
	pixels := float64(e.pixels)
	for c, value := range e.center[first:][:len(totals)] {
		center, sum := float64(value), float64(sums[c])
		whole := sum + center*pixels
		totals[c].add(moment{whole, float64(products[c]) + center*(sum+whole)}, 1)
	}
}

// totals returns the job that passes on the sums of each channel. Their index counts channels through the images.
func (l *ledger) totals(use func(index int, total moment)) job {
	slices.SortFunc(l.entries, func(a, b *entry) int { return cmp.Compare(a.pixel, b.pixel) })
	var images [][]*entry
	for start, end := 0, 0; start < len(l.entries); start = end {
		for end < len(l.entries) && l.imageOf(l.entries[end].pixel) == len(images) {
			end++
		}
		images = append(images, l.entries[start:max(end, start)])
	}
	const most = 256
	width := min(most, roundUp(ceilDiv(4096*len(images), len(l.entries)), line))
	groups := ceilDiv(l.Channels, width)
	return job{len(images) * groups, func(_ *worker, task int) {
		var totals [most]moment
		image, first := task/groups, task%groups*width
		for _, e := range images[image] {
			if from, to := max(first, e.first), min(first+width, e.first+len(e.sums)); from < to {
				e.addTo(totals[from-first:to-first], from-e.first)
			}
		}
		for c := first; c < min(first+width, l.Channels); c++ {
			use(image*l.Channels+c, totals[c-first])
		}
	}}
}
