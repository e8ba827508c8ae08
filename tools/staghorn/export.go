package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{Use: "export MODEL|CONFIG OUT", Short: "Write a model as .h5, as .keras, or else as a SavedModel folder", Args: takes(2, 2)}
	var force bool
	forceFlag(command, &force)
	publish := command.Flags().Bool("publish", false, "add the model to the base folder OUT as its next version")
	rawPixels := command.Flags().Bool("raw-pixels", false, "put the normalizing inside the model, which then takes RGB values from 0 to 255")
	command.MarkFlagsMutuallyExclusive("publish", "force")
	options, asJSON := readingFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if !*publish {
			if err := savedmodels.CheckDestination(args[1], force, modelFiles(args[0], *options)...); err != nil {
				return err
			}
		} else if err := savedmodels.CheckName(args[1]); err != nil {
			return err
		}
		saved, loadWeights, err := readModelOrConfig(command.Context(), args[0], *options)
		if err == nil {
			err = loadWeights()
		}
		if err == nil && *rawPixels {
			saved, err = saved.ForRawPixels()
		}
		if err != nil {
			return err
		}
		warn(saved.Warnings)
		path := args[1]
		if *publish {
			path, err = serving.Publish(saved, path)
		} else {
			err = saved.Save(path, force)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(map[string]string{"path": path})
		}
		fmt.Println("Wrote", printable(path))
		return nil
	}
	return command
}
