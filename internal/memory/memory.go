// Package memory tells how much memory a process may take, and hands back what it no longer uses.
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
