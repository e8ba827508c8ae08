package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/tools/internal/port"
)

func portCommand() *cobra.Command {
	command := &cobra.Command{Use: "port FILE [-- SCRIPT_ARGUMENT...]", Short: "Print the config of a Keras script, notebook or saved model, without running it", Args: takes(1, -1)}
	var options port.Options
	command.Flags().StringVar(&options.Model, "model", "", "the name or number of the model to port (default: the last one trained)")
	command.Flags().StringVar(&options.Data, "data", "", "the training images, in place of the script's path")

	command.RunE = func(command *cobra.Command, args []string) error {
		if options.Arguments = args[1:]; len(args) > 1 && command.ArgsLenAtDash() != 1 {
			return takes(1, 1)(command, args)
		}
		result, err := port.File(command.Context(), args[0], options)
		if err != nil {
			return err
		}
		if _, err := os.Stdout.Write(result.Config); err != nil || len(result.Problems) == 0 {
			return err
		}
		for _, problem := range result.Problems {
			fmt.Fprintln(os.Stderr, problem)
		}
		return fmt.Errorf("the config is not complete: settle its TO DO lines, %d in all", len(result.Problems))
	}
	return command
}
