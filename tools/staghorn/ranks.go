package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/training/cluster"
)

const joinsRanks = "joins ranks"

// runOnRanks gives a command a body that all the ranks of mpirun or srun run together. An error on any
// is printed once, by rank 0, whose exit status becomes the job's: had another rank failed too, the
// launcher would kill rank 0 before it could speak.
func runOnRanks(command *cobra.Command, body func(args []string, ranks *cluster.Group) error) {
	command.Annotations = map[string]string{joinsRanks: "true"}
	command.RunE = func(_ *cobra.Command, args []string) error {
		ranks, err := cluster.Join()
		if err != nil {
			return err
		}
		if err := ranks.Settle(body(args, ranks)); err != nil && ranks.Leads() {
			return errors.Join(err, ranks.Leave())
		}
		return ranks.Exit()
	}
}

// refuseRanks stops the other commands from doing the same work, into the same files, on every rank.
func refuseRanks(command *cobra.Command) error {
	if ranks := cluster.Launched(); ranks > 1 && command.Annotations[joinsRanks] == "" {
		return fmt.Errorf("%s runs as one process, got %d ranks; start it without mpirun or with `srun -n 1`, "+
			"or set STAGHORN_ALONE=1 if each rank has work of its own", command.Name(), ranks)
	}
	return nil
}
