//go:build !mpi

package cluster

import "errors"

var errNoMPI = errors.New("this Staghorn was built without MPI, so each would train alone; " +
	"put the cluster's mpicc on PATH (as with `module load openmpi`) and run `make build` again")

// Library names the MPI that this program was built with, and is "" if there is none.
func Library() string { return "" }

func start() (rank, size int, err error)      { return 0, 0, errNoMPI }
func stop() error                             { return errNoMPI }
func exit() error                             { return errNoMPI }
func allMax([]int64) error                    { return errNoMPI }
func allSum[T float32 | float64]([]T) error   { return errNoMPI }
func allGather([]byte, int) ([][]byte, error) { return nil, errNoMPI }
