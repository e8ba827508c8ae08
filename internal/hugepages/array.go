package hugepages

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Array is memory outside Go's heap: only what is written counts as used, and the garbage collector
// does not set twice as much aside for it. Values is valid while the Array is reachable and not freed.
type Array struct {
	Values  []float32 // starts a page
	mapping []byte
	cleanup runtime.Cleanup
}

// New returns an array of n zeros.
func New(n int) *Array {
	mapping, err := unix.Mmap(-1, 0, 4*n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return &Array{Values: make([]float32, n)} // out of memory is then Go's to report
	}
	a := &Array{Values: unsafe.Slice((*float32)(unsafe.Pointer(&mapping[0])), n), mapping: mapping}
	a.cleanup = runtime.AddCleanup(a, unmap, mapping)
	Advise(a.Values)
	return a
}

// Free gives the memory back at once.
func (a *Array) Free() {
	a.cleanup.Stop()
	unmap(a.mapping)
}

func unmap(mapping []byte) { _ = unix.Munmap(mapping) }
