package tfgraph

import "github.com/staghorn-ml/staghorn/internal/memory"

// ReleaseMemory is [memory.Release].
func ReleaseMemory() { memory.Release() }
