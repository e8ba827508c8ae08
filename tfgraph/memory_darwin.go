package tfgraph

import "runtime/debug"

// ReleaseMemory hands Go's free memory back to the system. Call it between the phases of a long job.
func ReleaseMemory() { debug.FreeOSMemory() }
