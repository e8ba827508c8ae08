package memory

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// Limit is a bound on the memory of a process, in bytes.
type Limit struct {
	Total int
	Taken int    // by the process so far, and under a ulimit by the threads that it will start
	Of    string // what sets the limit, as in "this machine's memory"
	// Ulimit is the shell's command that sets the limit, if one does. Such a limit counts what is reserved.
	Ulimit string
}

var containerLimit = memlimit.FromCgroup

// Limits returns the machine's, the container's and the process's limits, for a process that is about
// to start so many threads. The first two are divided among so many processes.
func Limits(processes, threads int) ([]Limit, error) {
	machine, err := memlimit.FromSystem()
	if err != nil {
		return nil, fmt.Errorf("cannot tell the size of this machine's memory: %w", err)
	}
	var mapped, resident, ofFiles, unused, data int // in pages; outside Linux they stay 0
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), &mapped, &resident, &ofFiles, &unused, &unused, &data)
	}
	page := os.Getpagesize()
	held := (resident - ofFiles) * page
	limits := []Limit{{int(machine) / processes, held, "this machine's memory", ""}}
	if container, err := containerLimit(); err == nil && container < machine {
		limits = append(limits, Limit{int(container) / processes, held, "the memory limit of this container or job", ""})
	}
	stacks := threads * cmp.Or(ulimit(unix.RLIMIT_STACK), 2<<20)
	if total := ulimit(unix.RLIMIT_AS); total > 0 {
		limits = append(limits, Limit{total, mapped*page + stacks, "this process's limit on its address space (ulimit -v)", "ulimit -v"})
	}
	if total := ulimit(unix.RLIMIT_DATA); total > 0 {
		limits = append(limits, Limit{total, data*page + stacks, "this process's limit on its data (ulimit -d)", "ulimit -d"})
	}
	return limits, nil
}

// ulimit returns 0 for a resource without a limit.
func ulimit(resource int) int {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil || limit.Cur >= 1<<62 {
		return 0
	}
	return int(limit.Cur)
}

// ReserveSparingly has a process under a ulimit reserve little more than it uses. Otherwise
// Go's heap grows to twice its use, and TensorFlow's pool doubles until
// nothing is left for a thread's stack. Only Staghorn's own programs call it, as they start.
func ReserveSparingly() {
	if ulimit(unix.RLIMIT_AS)+ulimit(unix.RLIMIT_DATA) > 0 {
		_ = os.Setenv("TF_ONEDNN_USE_SYSTEM_ALLOCATOR", "1") // it fails only for an invalid name
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(20)
		}
	}
}
