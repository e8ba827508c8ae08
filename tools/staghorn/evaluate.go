package main

import (
	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training"
)

func evaluateCommand() *cobra.Command {
	command := &cobra.Command{Use: "evaluate MODEL DIR", Short: "Score a model on labelled images", Args: takes(2, 2)}
	var options training.EvaluateOptions
	command.Flags().StringVarP(&options.Dir, "output", "o", "", "a folder for metrics.json, predictions.csv and the report")
	forceFlag(command, &options.Force)
	model, asJSON := runningFlags(command), jsonFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		classifier, err := savedmodels.Load(args[0], *model)
		if err != nil {
			return err
		}
		defer classifier.Close()
		bar := newProgress()
		defer bar.clear()
		options.Threads, options.Progress = model.Threads, bar.update
		evaluation, err := training.Evaluate(command.Context(), classifier, args[1], options)
		if err != nil {
			return err
		}
		warn(evaluation.Warnings)
		if *asJSON {
			return printJSON(evaluation.Scores)
		}
		return printScores(evaluation.Scores, nil)
	}
	return command
}
