// Package startup gives a whole process Staghorn's defaults: TensorFlow loads silently and with oneDNN
// on, and memory is trimmed between the phases of a job. Programs and tests import it for that effect.
// Library packages must not: it replaces getenv, and cannot be linked into a shared library.
package startup

// #cgo CFLAGS: -std=gnu23
// #cgo linux LDFLAGS: -ldl
import "C"

import "github.com/staghorn-ml/staghorn/internal/memory"

func init() {
	memory.Trimming = true
	memory.ReserveSparingly()
}
