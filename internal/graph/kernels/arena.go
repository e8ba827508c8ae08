package kernels

import "github.com/staghorn-ml/staghorn/internal/hugepages"

// line is the number of float32 values in a cache line, which is also the widest vector.
const line = 16

// arena is a stack of scratch memory. Setting used back frees what was taken since.
type arena struct {
	memory []float32
	used   int
	arrays []*hugepages.Array // the last holds memory; the others are outgrown
}

// take returns n values of unspecified content that start a cache line.
func (a *arena) take(n int) []float32 {
	start := a.used
	a.used += roundUp(n, line)
	if a.used > len(a.memory) {
		// What was taken before stays valid in the old array.
		grown := hugepages.New(max(2*a.used, 1<<18))
		a.memory, a.arrays = grown.Values, append(a.arrays, grown)
	}
	return a.memory[start : start+n : start+n]
}

// reset frees all that was taken.
func (a *arena) reset() {
	for a.used = 0; len(a.arrays) > 1; a.arrays = a.arrays[1:] {
		a.arrays[0].Free()
	}
}

// free gives all memory back to the system.
func (a *arena) free() {
	for _, array := range a.arrays {
		array.Free()
	}
	*a = arena{}
}

// filled returns n values: those given, and then fill.
func (a *arena) filled(n int, values []float32, fill float32) []float32 {
	taken := a.take(n)
	for i := copy(taken, values); i < n; i++ {
		taken[i] = fill
	}
	return taken
}

func (a *arena) zeros(n int) []float32 {
	taken := a.take(n)
	clear(taken)
	return taken
}

// spaced rounds a long stride up to an odd number of cache lines, so that the places that it
// reaches do not compete for one set of the cache.
func spaced(stride int) int {
	if stride < 4*line {
		return stride
	}
	return (ceilDiv(stride, line) | 1) * line
}
