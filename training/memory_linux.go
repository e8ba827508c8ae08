package training

import "golang.org/x/sys/unix"

// machineMemory returns the size of the machine's memory in bytes.
func machineMemory() (uint64, error) {
	var system unix.Sysinfo_t
	err := unix.Sysinfo(&system)
	return system.Totalram * uint64(system.Unit), err
}
