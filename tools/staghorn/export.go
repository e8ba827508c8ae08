package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{Use: "export MODEL OUT", Short: "Write a model as .h5, as .keras, or else as a SavedModel folder", Args: takes(2, 2)}
	var force bool
	forceFlag(command, &force)
	options, asJSON := readingFlags(command), jsonFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		saved, err := savedmodels.Read(args[0], *options)
		if err != nil {
			return err
		}
		if err := saved.Save(args[1], force); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(map[string]string{"path": args[1]})
		}
		fmt.Println("Wrote", printable(args[1]))
		return nil
	}
	return command
}
