// Command staghorn takes a folder of images to a trained, checked and exported classifier.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

const interruptedStatus = 130

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	root := &cobra.Command{
		Use:           "staghorn",
		Short:         "Train, check, export and serve image classifiers",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		trainCommand(),
		predictCommand(),
		evaluateCommand(),
		explainCommand(),
		compareCommand(),
		tuneCommand(),
		summaryCommand(),
		exportCommand(),
		inspectCommand(),
		initCommand(),
		portCommand(),
		serveCommand(),
		doctorCommand(),
		envCommand(),
	)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, fs.ErrExist) && command.Flags().Lookup("force") != nil {
		err = fmt.Errorf("%w; choose another name, or replace it with --force", err)
	}
	fmt.Fprintln(os.Stderr, "staghorn:", printableLines(err.Error()))
	if errors.Is(err, context.Canceled) {
		return interruptedStatus
	}
	return 1
}
