package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/tools/internal/search"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

func compareCommand() *cobra.Command {
	command := &cobra.Command{Use: "compare RUN...", Short: "Put runs side by side: their scores, and the settings that differ", Args: takes(1, -1)}
	var figure string
	var force bool
	command.Flags().StringVar(&figure, "figure", "", "also draw their validation accuracy by epoch into this .png, .jpg or .svg file")
	forceFlag(command, &force)
	asJSON := jsonFlag(command)

	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := wholefile.CheckNamed(force, nil, figure); err != nil {
			return err
		}
		comparison, err := search.Compare(args...)
		if err != nil {
			return err
		}
		if figure != "" {
			if err := drawCurves(figure, force, comparison); err != nil {
				return err
			}
		}
		if !comparison.SameImages {
			warn([]string{"the runs were not all scored on the same images, so their scores compare badly"})
		}
		for _, run := range comparison.Runs {
			if run.Optimistic {
				warn([]string{"the score of " + run.Dir + " is optimistic: " + run.OptimisticReason})
			}
		}
		if *asJSON {
			return printJSON(comparison)
		}
		return printComparison(comparison)
	}
	return command
}

func drawCurves(path string, force bool, comparison *search.Comparison) error {
	var names []string
	var histories []metrics.History
	for _, run := range comparison.Runs {
		names, histories = append(names, run.Dir), append(histories, run.History)
	}
	figure, err := report.ValidationFigure(path, names, histories)
	if err != nil {
		return err
	}
	return wholefile.Create(path, force, wholefile.Bytes(figure.Content))
}

func printComparison(c *search.Comparison) error {
	rows := [][]any{{"run", "split", "images", "accuracy", "95% interval", "p", "folds", "macro f1", "loss", "epochs", "seconds"}}
	settings, columns := [][]any{{"setting"}}, len(rows[0])
	for _, run := range c.Runs {
		chance, folds := "-", "-"
		if run.PValue != nil {
			chance = fmt.Sprintf("%.2g", *run.PValue)
		}
		if run.FoldsAccuracy != nil {
			folds = report.Percent(*run.FoldsAccuracy)
		}
		rows = append(rows, []any{run.Dir, run.Split, run.Images, report.Percent(run.Accuracy),
			report.Percent(run.AccuracyInterval[0]) + " to " + report.Percent(run.AccuracyInterval[1]), chance, folds,
			fmt.Sprintf("%.3f", run.MacroF1), fmt.Sprintf("%.4f", run.Loss), run.Epochs, fmt.Sprintf("%.1f", run.Seconds)})
		if m := run.MultiLabel; m != nil {
			rows[0] = append(rows[0][:columns], "mean average precision", "micro f1")
			rows[len(rows)-1] = append(rows[len(rows)-1], fmt.Sprintf("%.3f", m.MeanAveragePrecision), fmt.Sprintf("%.3f", m.MicroF1))
		}
		settings[0] = append(settings[0], run.Dir)
	}
	if err := printTable(os.Stdout, rows); err != nil {
		return err
	}
	if slices.ContainsFunc(c.Runs, func(run *search.Run) bool { return run.PValue != nil }) {
		fmt.Println("\np is how often chance alone gives such a gap to the most accurate run; above 0.05, the images do not tell them apart.")
	}
	if len(c.Differences) == 0 {
		return nil
	}
	for _, difference := range c.Differences {
		row := []any{difference.Key}
		for _, value := range difference.Values {
			row = append(row, cmp.Or(value, "-"))
		}
		settings = append(settings, row)
	}
	fmt.Println()
	return printTable(os.Stdout, settings)
}
