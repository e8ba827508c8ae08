//go:build !linux

package hugepages

// Advise does nothing outside Linux.
func Advise[T byte | float32]([]T) {}
