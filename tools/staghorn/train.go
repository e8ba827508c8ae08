package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/starter"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/training"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

func trainCommand() *cobra.Command {
	command := &cobra.Command{Use: "train CONFIG|DIR", Short: "Train a model, score it and export it into a run folder", Args: takes(1, 1)}
	var options training.Options
	var choices starter.Options
	command.Flags().StringVarP(&options.Dir, "output", "o", "", "the run folder (default runs/<name>)")
	command.Flags().BoolVar(&options.Resume, "resume", false, "continue the run, or extend it to more epochs")
	forceFlag(command, &options.Force)
	command.Flags().StringVar(&choices.Base, "base", "", "for DIR: the pretrained base, such as ConvNeXtTiny, EfficientNetB0 or ResNet50 (default DINOv2)")
	command.Flags().BoolVar(&choices.FineTune, "fine-tune", false, "for DIR: go on to train the base, and keep that if it raises the validation accuracy")
	setFlag(command, &choices.Overrides)
	deviceFlag(command, &options.Device)
	threadsFlag(command, &options.Threads)
	asJSON := jsonFlag(command)

	runOnRanks(command, func(args []string, ranks *cluster.Group) error {
		options.Ranks = ranks
		path := args[0]
		if wholefile.IsRun(path) {
			run := wholefile.Open(path, wholefile.Run)
			if options.Resume {
				options.Dir, run = cmp.Or(options.Dir, path), run.Pending(runfolder.ConfigFile)
			} else if err := checkNotAlsoData(path); err != nil {
				return err
			}
			path = run.Path(runfolder.ConfigFile)
		}
		if ranks.Leads() {
			choices.Notify = notify
		}
		cfg, err := loadOrChoose(command.Context(), path, choices, options)
		if err != nil {
			return err
		}
		options.Device = deviceFor(command, cfg.Device)
		bar := newProgress()
		defer bar.clear()
		result, err := training.Train(command.Context(), cfg, watched(options, cfg, bar))
		if interrupted, ok := errors.AsType[*training.Interrupted](err); ok {
			return fmt.Errorf("%w; continue it with `staghorn train %s --resume`%s", err, shellWord(interrupted.Dir),
				wholefile.Open(interrupted.Dir, wholefile.Run).Unfinished())
		}
		if err != nil || !ranks.Leads() {
			return err
		}
		if *asJSON {
			summary := map[string]any{"run": result.Dir, "epochs": len(result.History), "metrics": result.Scores}
			if result.Folds != nil {
				summary["folds"] = result.Folds
			}
			return printJSON(summary)
		}
		if err := printScores(result.Scores, result.Folds); err != nil {
			return err
		}
		fmt.Printf("The report is %s\n", printable(filepath.Join(result.Dir, runfolder.ReportFile)))
		fmt.Printf("The model is in %s and %s\n", printable(filepath.Join(result.Dir, runfolder.H5File)), printable(filepath.Join(result.Dir, runfolder.SavedModelDir)))
		notify(fmt.Sprintf("To use it: `staghorn predict %s PHOTOS` or `staghorn serve %[1]s`", shellWord(result.Dir)))
		return nil
	})
	return command
}

// checkNotAlsoData refuses a run folder that has class folders of images too, since either may be meant.
func checkNotAlsoData(run string) error {
	images, _ := dataset.Files(run) // most runs have none
	folders := map[string]bool{}
	for _, image := range images {
		name, _ := filepath.Rel(run, image)
		if folder, _, inside := strings.Cut(name, "/"); inside {
			folders[folder] = true
		}
	}
	if len(folders) > 1 {
		return fmt.Errorf("%s is a run folder and has folders of images too; name %s for the run, or move the images to a folder of their own",
			run, filepath.Join(run, runfolder.ConfigFile))
	}
	return nil
}

// loadOrChoose reads a config, or chooses one for a folder, archive or table of images.
func loadOrChoose(ctx context.Context, path string, choices starter.Options, run training.Options) (*config.Config, error) {
	if !dataset.IsSource(path) {
		cfg, err := config.Load(path, choices.Overrides...)
		if err == nil && choices.Base != "" {
			return nil, fmt.Errorf("--base is for a folder, zip or CSV file of images, got the config %s; name the base under its model.layers", path)
		}
		if err == nil && choices.FineTune {
			return nil, fmt.Errorf("--fine-tune is for a folder, zip or CSV file of images, got the config %s; add a stage under its fit.stages", path)
		}
		return cfg, err
	}
	if run.Resume {
		if cfg, err := starter.Begun(ctx, run.Dir, path, choices); cfg != nil || err != nil {
			return cfg, err
		}
	}
	return starter.Transfer(ctx, path, choices)
}

// watched has a run report to the terminal.
func watched(options training.Options, cfg *config.Config, bar *progress) training.Options {
	options.Notify = func(message string) {
		bar.clear()
		notify(message)
	}
	options.Progress, options.Opened = bar.update, printSplits
	if options.Ranks.Leads() {
		options.Callbacks = []training.Callback{bar.epochs(cfg.Fit.Verbose)}
	}
	return options
}

func printSplits(data *dataset.Dataset) {
	rows := countsTable(data.Audit)
	if len(data.Classes) > metrics.MaxDenseClasses { // only the heading and the totals
		rows = [][]any{rows[0], rows[len(rows)-1]}
	}
	_ = printTable(os.Stderr, rows) // progress that cannot be shown stops nothing
	warn(data.Warnings)
}
