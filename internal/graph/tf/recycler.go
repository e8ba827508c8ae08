package tf

/*
#include <stdint.h>
#include "customop.h"
*/
import "C"

import (
	"runtime"
	"runtime/cgo"
	"slices"
	"sync"
	"unsafe"

	"github.com/staghorn-ml/staghorn/internal/hugepages"
)

// recycler holds the memory of the large outputs of a graph's Go ops. With malloc, each step would give most
// of it back to the system, and take it again a cleared page at a time.
type recycler struct {
	lock  sync.Mutex
	slabs []*slab
	// sessions counts those that are open. Without any, a slab is freed as soon as it is empty.
	sessions int
}

// In float32 values: the least that is worth recycling, the usual size of a slab, and TensorFlow's alignment.
const leastRecycled, slabSize, alignment = 1 << 14, 1 << 24, 16

type slab struct {
	*hugepages.Array
	used []span // in order
}

type span struct{ start, end int }

// loan is memory that a tensor holds.
type loan struct {
	from  *recycler
	slab  *slab
	start int
	pin   runtime.Pinner // for a slab that had to come from Go's heap
}

// fit takes the first gap that has room, so that the memory in use stays together.
func (s *slab) fit(size int) (start int, found bool) {
	index := 0
	for ; index < len(s.used) && s.used[index].start-start < size; index++ {
		start = s.used[index].end
	}
	if start+size > len(s.Values) {
		return 0, false
	}
	s.used = slices.Insert(s.used, index, span{start, start + size})
	return start, true
}

func (r *recycler) lend(count int) *loan {
	r.lock.Lock()
	defer r.lock.Unlock()
	size, total := (count+alignment-1)/alignment*alignment, 0
	for _, s := range r.slabs {
		if start, found := s.fit(size); found {
			return &loan{from: r, slab: s, start: start}
		}
		total += len(s.Values)
	}
	// Slabs grow with the need, so that a small model takes little. Those that batches have outgrown go.
	r.dropEmpty()
	s := &slab{hugepages.New(max(size, min(max(8*size, total), slabSize))), []span{{0, size}}}
	r.slabs = append(r.slabs, s)
	return &loan{from: r, slab: s}
}

func (l *loan) giveBack() {
	l.pin.Unpin()
	l.from.lock.Lock()
	defer l.from.lock.Unlock()
	l.slab.used = slices.DeleteFunc(l.slab.used, func(s span) bool { return s.start == l.start })
	if l.from.sessions == 0 {
		l.from.dropEmpty()
	}
}

func (r *recycler) dropEmpty() {
	r.slabs = slices.DeleteFunc(r.slabs, func(s *slab) bool {
		if len(s.used) == 0 {
			s.Free()
		}
		return len(s.used) == 0
	})
}

// count notes that a session has been opened (1) or closed (-1).
func (r *recycler) count(sessions int) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.sessions += sessions; r.sessions == 0 {
		r.dropEmpty()
	}
}

// tensor returns a float32 tensor of count values, whose memory comes back once nothing refers to it.
func (r *recycler) tensor(sizes []int64, count int) *C.TF_Tensor {
	l := r.lend(count)
	data := &l.slab.Values[l.start]
	l.pin.Pin(data)
	return C.staghorn_lend((*C.int64_t)(unsafe.SliceData(sizes)), C.int(len(sizes)), unsafe.Pointer(data), C.size_t(4*count), C.uintptr_t(cgo.NewHandle(l)))
}

//export staghorn_give_back
func staghorn_give_back(handle C.uintptr_t) {
	cgo.Handle(handle).Value().(*loan).giveBack()
	cgo.Handle(handle).Delete()
}
