package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/tools/internal/search"
	"github.com/staghorn-ml/staghorn/training"
)

func tuneCommand() *cobra.Command {
	command := &cobra.Command{Use: "tune CONFIG", Short: "Try the settings of a config's tune section, and write the best config", Args: takes(1, 1)}
	var options search.Options
	var overrides []string
	command.Flags().StringVarP(&options.Dir, "output", "o", "", "the search's folder (default runs/<name>-tune)")
	command.Flags().BoolVar(&options.Resume, "resume", false, "continue the search, or extend it to more trials")
	forceFlag(command, &options.Force)
	setFlag(command, &overrides)
	deviceFlag(command, &options.Device)
	threadsFlag(command, &options.Threads)
	asJSON := jsonFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		if dataset.IsSource(args[0]) {
			return fmt.Errorf("tune takes a config with a tune section, got the images %s; `staghorn init %s` prints a config to start from", args[0], shellWord(args[0]))
		}
		cfg, err := config.Load(args[0], overrides...)
		if err != nil {
			return err
		}
		options.Device = deviceFor(command, cfg.Device)
		bar := newProgress()
		defer bar.clear()
		options.Options = watched(options.Options, cfg, bar)
		result, err := search.Tune(command.Context(), cfg, options)
		if interrupted, ok := errors.AsType[*training.Interrupted](err); ok {
			words := "staghorn tune " + shellWord(args[0]) + " -o " + shellWord(interrupted.Dir)
			for _, override := range overrides {
				words += " --set " + shellWord(override)
			}
			return fmt.Errorf("%w; continue it with `%s --resume`%s", err, words, wholefile.Open(interrupted.Dir, wholefile.Search).Unfinished())
		}
		if errors.Is(err, search.ErrBegun) {
			return fmt.Errorf("%w; --resume continues the search", err)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(result)
		}
		return printTrials(result)
	}
	return command
}

func printTrials(result *search.Result) error {
	rows := [][]any{{"trial", result.Objective, "epochs"}}
	for _, setting := range result.Trials[0].Settings {
		rows[0] = append(rows[0], setting.Key)
	}
	for _, trial := range result.Trials {
		row := []any{trial.Number, "failed", "-"}
		if trial.Score != nil {
			row[1], row[2] = fmt.Sprintf("%.4f", *trial.Score), trial.Epochs
		}
		for _, setting := range trial.Settings {
			row = append(row, setting.Value)
		}
		rows = append(rows, row)
	}
	if err := printTable(os.Stdout, rows); err != nil {
		return err
	}
	fmt.Printf("\nTrial %d is the best. Its score is optimistic, as it was chosen by it; `staghorn train %s` scores it on the test images.\n",
		result.Best, printable(shellWord(filepath.Join(result.Dir, search.BestFile))))
	return nil
}
