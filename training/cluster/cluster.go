// Package cluster lets the processes that mpirun or srun started work as one, through the collectives
// of the cluster's own MPI. It uses MPI only when built with the tag mpi.
package cluster

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"

	"golang.org/x/term"
)

// Group is the ranks of a job, as one of them sees it. A nil Group is a process on its own.
//
// Every rank must make the same calls of [Group.Sum], [Group.SumFloat64], [Group.Any],
// [Group.LeaderFirst] and [Gather] in the same order, never two at once. A rank that cannot go on
// calls [Group.Settle], and the call in which the others wait then returns its error.
type Group struct {
	rank    int
	members []member
	failure error     // which all ranks have heard of, until it is settled
	packed  []float32 // reused by Sum
}

// member is where a rank runs.
type member struct {
	Host string
	CPUs string // those that it is bound to, where the system tells
}

// Launched returns how many ranks the launcher started, this process among them. It is 1 without a
// launcher, or if STAGHORN_ALONE is 1. It does not start MPI.
func Launched() int {
	// mpirun starts its own daemons through srun, so Slurm's count comes last.
	names := []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}
	if os.Getenv("SLURM_PTY_PORT") != "" && term.IsTerminal(int(os.Stderr.Fd())) { // typed into srun's shell, so it runs once
		names = names[:1]
	}
	for _, name := range names {
		if count, err := strconv.Atoi(os.Getenv(name)); err == nil && os.Getenv("STAGHORN_ALONE") != "1" {
			return max(count, 1)
		}
	}
	return 1
}

// Join meets the other ranks, once in a process. It returns nil, and leaves MPI alone, unless the
// launcher started several. The caller must [Group.Exit] or [Group.Leave].
func Join() (*Group, error) {
	launched := Launched()
	if launched == 1 {
		return nil, nil
	}
	rank, size, err := start()
	if err != nil {
		return nil, fmt.Errorf("started as %d ranks, but %w", launched, err)
	}
	g := &Group{rank: rank, members: make([]member, size)}
	if size != launched {
		return nil, errors.Join(fmt.Errorf("started as %d ranks, but MPI sees %d; use the mpirun of the MPI that Staghorn was built with (%s), "+
			"or srun with --mpi=pmix or --mpi=pmi2", launched, size, Library()), g.Leave())
	}
	host, _ := os.Hostname() // without a name, all ranks count as sharing a machine
	status, _ := os.ReadFile("/proc/self/status")
	g.members, err = Gather(g, member{host, string(allowedCPUs.Find(status))})
	return g, err
}

var allowedCPUs = regexp.MustCompile(`Cpus_allowed_list:.*`)

// Leave ends this process's use of MPI. [Group.Exit] is the better end for a job that has succeeded.
func (g *Group) Leave() error {
	if g == nil {
		return nil
	}
	return stop()
}

// Exit leaves, and ends the process with status 0 through C's exit, which Go's skips: MPICH takes leave
// of its launcher only there, and the launcher would otherwise report a failure. Exit returns if leaving
// fails, and for a process on its own.
func (g *Group) Exit() error {
	if err := g.Leave(); err != nil || g == nil {
		return err
	}
	return exit()
}

// Rank returns this process's number, from 0.
func (g *Group) Rank() int {
	if g == nil {
		return 0
	}
	return g.rank
}

// Size returns the number of ranks.
func (g *Group) Size() int {
	if g == nil {
		return 1
	}
	return len(g.members)
}

// Leads reports whether this is rank 0, the one that writes files and speaks to the user.
func (g *Group) Leads() bool { return g.Rank() == 0 }

// Local returns this rank's number among those on its machine, and how many they are.
func (g *Group) Local() (rank, size int) {
	if g == nil {
		return 0, 1
	}
	for other, m := range g.members {
		if other == g.rank {
			rank = size
		}
		if m.Host == g.members[g.rank].Host {
			size++
		}
	}
	return rank, size
}

// Threads returns how many threads this rank should compute on: the processors that it is bound to,
// divided among the ranks that are bound to the same ones.
func (g *Group) Threads() int {
	if g == nil {
		return runtime.GOMAXPROCS(0)
	}
	sharing := 0
	for _, m := range g.members {
		if m == g.members[g.rank] {
			sharing++
		}
	}
	return max(1, min(runtime.GOMAXPROCS(0), runtime.NumCPU()/sharing))
}

// Gather returns every rank's value, in the order of the ranks. Values travel by encoding/gob.
func Gather[T any](g *Group, own T) ([]T, error) {
	if g == nil {
		return []T{own}, nil
	}
	if _, err := g.meet(gathering, false); err != nil {
		return nil, err
	}
	return exchange(g.Size(), own)
}

// exchange is Gather for ranks that have met. One whose value cannot be encoded sends nothing, which
// fails on all.
func exchange[T any](ranks int, own T) ([]T, error) {
	var encoded bytes.Buffer
	encodeErr := gob.NewEncoder(&encoded).Encode(own)
	parts, err := allGather(encoded.Bytes(), ranks)
	values := make([]T, len(parts))
	for i, part := range parts {
		err = errors.Join(err, gob.NewDecoder(bytes.NewReader(part)).Decode(&values[i]))
	}
	return values, errors.Join(encodeErr, err)
}

// Any reports whether flag is set on any rank.
func (g *Group) Any(flag bool) (bool, error) {
	if g == nil {
		return flag, nil
	}
	return g.meet(voting, flag)
}

// LeaderFirst has rank 0 finish work before the others begin it, so that they find what it downloads.
func (g *Group) LeaderFirst(work func() error) error {
	if g.Leads() {
		if err := work(); err != nil {
			return err
		}
	}
	if _, err := g.Any(false); err != nil || g.Leads() {
		return err
	}
	return work()
}
