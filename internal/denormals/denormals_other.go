//go:build !amd64

package denormals

// Flush calls work. The fast path, which needs the mode, runs on x86-64 only.
func Flush(work func()) { work() }
