// Command staghorn takes a folder of images to a trained, checked and exported classifier.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

const interruptedStatus = 130

func main() { os.Exit(run()) }

func run() int {
	// The handlers stay until the exit, so that a late signal does not end a command that has succeeded.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)         // a second Ctrl-C ends the process at once
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup. A terminal that closes may send it twice
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a reader that leaves fails the writes, and ends no work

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
		cacheCommand(),
		envCommand(),
	)
	useSettings(root)
	command, err := root.ExecuteContextC(ctx)
	if unlessUnread(err) == nil {
		return 0
	}
	if errors.Is(err, wholefile.ErrReplaceable) && command.Flags().Lookup("force") != nil {
		err = fmt.Errorf("%w; choose another name, or replace it with --force", err)
	}
	message := strings.ReplaceAll(withAdvice(command, err).Error(), context.Canceled.Error(), "interrupted")
	fmt.Fprintln(os.Stderr, "staghorn:", printableLines(message))
	if errors.Is(err, context.Canceled) {
		return interruptedStatus
	}
	return 1
}
