package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/starter"
)

func initCommand() *cobra.Command {
	command := &cobra.Command{Use: "init DIR", Short: "Print a config that fits a folder, archive or table of images", Args: takes(1, 1)}
	options := starter.Options{Notify: notify}
	setFlag(command, &options.Overrides)
	asJSON := jsonFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		text, err := starter.Config(command.Context(), args[0], options)
		if err != nil {
			return err
		}
		if !*asJSON {
			_, err = os.Stdout.Write(text)
			return err
		}
		var keys any
		if err := schema.Unmarshal(text, &keys); err != nil {
			return err
		}
		return printJSON(keys)
	}
	return command
}
