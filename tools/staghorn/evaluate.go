package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/config"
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
		source, err := takeDataKeys(&model.Set)
		if err != nil {
			return err
		}
		classifier, err := savedmodels.Load(args[0], *model)
		if err != nil {
			return err
		}
		defer classifier.Close()
		bar := newProgress()
		defer bar.clear()
		options.Data, options.Threads, options.Notify, options.Progress = source, model.Threads, notify, bar.update
		evaluation, err := training.Evaluate(command.Context(), classifier, cmp.Or(source.Test, source.Train, args[1]), options)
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

// takeDataKeys removes from a model's overrides those that say how the images are read, and returns them as a data section.
func takeDataKeys(overrides *[]string) (config.Data, error) {
	var ofData, ofModel []string
	for _, override := range *overrides {
		key, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(override)), "=")
		if strings.HasPrefix(key, "data.") && key != "data.classes" && key != "data.class_mode" {
			ofData = append(ofData, override)
		} else {
			ofModel = append(ofModel, override)
		}
	}
	*overrides = ofModel
	cfg := config.Default()
	err := cfg.Set(ofData...)
	return cfg.Data, err
}
