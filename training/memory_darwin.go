package training

import "golang.org/x/sys/unix"

// machineMemory returns the size of the machine's memory in bytes.
func machineMemory() (uint64, error) { return unix.SysctlUint64("hw.memsize") }
