package testkit

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
)

// ResidentMB returns the process's memory, C's included, after collecting garbage. It skips the test
// outside Linux.
func ResidentMB(t testing.TB) float64 {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's /proc")
	}
	runtime.GC() // starts the finalizers, whose memory the next collection frees
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	Must(t, err)
	var total, resident float64
	_, err = fmt.Sscan(string(statm), &total, &resident)
	Must(t, err)
	return resident * float64(os.Getpagesize()) / 1e6
}
