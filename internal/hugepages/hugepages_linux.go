// Package hugepages provides large arrays with huge pages.
package hugepages

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Advise saves a large, fresh array most of its page faults. A system may ignore it.
func Advise[T byte | float32](values []T) {
	const worthwhile = 4 << 20
	if bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), int(unsafe.Sizeof(values[0]))*len(values)); len(bytes) >= worthwhile {
		_ = unix.Madvise(bytes[-uintptr(unsafe.Pointer(&bytes[0]))%uintptr(os.Getpagesize()):], unix.MADV_HUGEPAGE)
	}
}
