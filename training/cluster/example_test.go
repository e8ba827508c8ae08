package cluster_test

import (
	"fmt"
	"log"

	"github.com/staghorn-ml/staghorn/training/cluster"
)

// Under mpirun or srun, each process is one rank. Started alone, the program is the only one.
// To train on all ranks, pass the group as training.Options.Ranks.
func Example() {
	ranks, err := cluster.Join()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rank %d of %d, which writes the run: %v\n", ranks.Rank(), ranks.Size(), ranks.Leads())
	if err := ranks.Leave(); err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1, which writes the run: true
}
