package memory

import (
	"fmt"
	"os"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// Limit is how much more memory a process may take.
type Limit struct {
	Bytes int
	Of    string // what sets the limit, as in "this machine's memory"
}

// reservedPerProcessor is the address space that the threads of a job reserve and mostly never touch:
// about four for each processor, each with a stack and an arena of malloc.
const reservedPerProcessor = 4 * 72 << 20

// Available returns the tightest of the machine's, the container's and the process's limits, less what
// the process holds. The first two are divided among so many processes.
func Available(processes int) (Limit, error) {
	machine, err := memlimit.FromSystem()
	if err != nil {
		return Limit{}, fmt.Errorf("cannot tell the size of this machine's memory: %w", err)
	}
	var mapped, resident, ofFiles, unused, data int // in pages; outside Linux they stay 0
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), &mapped, &resident, &ofFiles, &unused, &unused, &data)
	}
	page := os.Getpagesize()
	held := (resident - ofFiles) * page
	tightest := Limit{int(machine)/processes - held, "this machine's memory"}
	consider := func(limit uint64, taken int, of string) {
		if left := max(0, int(min(limit, 1<<62))-taken); left < tightest.Bytes {
			tightest = Limit{left, of}
		}
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		consider(container/uint64(processes), held, "the memory limit of this container or job")
	}
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &own) == nil {
		consider(own.Cur, mapped*page+runtime.GOMAXPROCS(0)*reservedPerProcessor, "this process's limit on its address space (ulimit -v)")
	}
	if unix.Getrlimit(unix.RLIMIT_DATA, &own) == nil {
		consider(own.Cur, data*page, "this process's limit on its data (ulimit -d)")
	}
	return tightest, nil
}
