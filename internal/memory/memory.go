// Package memory hands unused memory back to the system, in the programs that ask for it.
package memory

import "runtime/debug"

// Trimming turns [Release] on. Only Staghorn's own programs set it, as they start: in anybody else's
// process, when to collect is the host's decision.
var Trimming bool

// Release marks the end of a phase of a long job. With [Trimming], it forces a collection and returns
// what is resident but no longer used.
func Release() {
	if Trimming {
		debug.FreeOSMemory()
		trimC()
	}
}
