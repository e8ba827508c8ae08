package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/starter"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// mostFindings is how many findings of a kind are printed without --json.
const mostFindings = 20

func inspectCommand() *cobra.Command {
	command := &cobra.Command{Use: "inspect CONFIG|DIR", Short: "Audit a data set: counts, damaged files, duplicates and leaks", Args: takes(1, 1)}
	var options report.InspectOptions
	var overrides []string
	command.Flags().StringVarP(&options.Dir, "output", "o", "", "a folder for figures, audit.json and a list for data.exclude")
	forceFlag(command, &options.Force)
	setFlag(command, &overrides)
	threadsFlag(command, &options.Threads)
	asJSON := jsonFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := configOrStarter(command.Context(), args[0], overrides)
		if err != nil {
			return err
		}
		bar := newProgress()
		options.Progress = func(done, total int) { bar.update("Reading the images", done, total) }
		audit, err := report.Inspect(command.Context(), cfg, options)
		bar.clear()
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(audit)
		} else {
			err = printAudit(audit)
		}
		warn(audit.Warnings)
		if options.Dir == "" {
			notify("Add -o FOLDER for figures, and a list of files to exclude.")
		} else {
			notify(fmt.Sprintf("The figures are in %s. To leave damaged files and copies out, name %s under data.exclude.",
				options.Dir, filepath.Join(options.Dir, report.ExcludeFile)))
		}
		return err
	}
	return command
}

// configOrStarter loads a config file or a run's config, or makes one for a folder, archive or table.
func configOrStarter(ctx context.Context, path string, overrides []string) (*config.Config, error) {
	if wholefile.IsRun(path) {
		if err := checkNotAlsoData(path); err != nil {
			return nil, err
		}
		path = filepath.Join(path, runfolder.ConfigFile)
	}
	if !dataset.IsSource(path) {
		return config.Load(path, overrides...)
	}
	return starter.ForAudit(ctx, path, overrides...)
}

// countsTable has a row for each class and a column for each split.
func countsTable(audit *dataset.Audit) [][]any {
	rows := [][]any{{"class"}}
	all := fmt.Sprintf("all %d", len(audit.Classes))
	if audit.MultiLabel { // the columns add up to more
		rows[0][0], all = "label", "all images"
	}
	for _, class := range append(slices.Clone(audit.Classes), all) {
		rows = append(rows, []any{class})
	}
	for _, split := range []string{"train", "validation", "test"} {
		rows[0] = append(rows[0], split)
		for label, count := range audit.Counts[split] {
			rows[label+1] = append(rows[label+1], count)
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], audit.Totals[split])
	}
	return rows
}

func printAudit(audit *dataset.Audit) error {
	for _, line := range audit.Layout {
		fmt.Println(printable(line))
	}
	rows := append(countsTable(audit), nil,
		[]any{"Formats:", tally(audit.Formats)},
		[]any{"Colour modes:", tally(audit.ColorModes)},
		[]any{"Sizes:", describeSizes(audit.Sizes)},
		[]any{"Imbalance:", fmt.Sprintf("the largest training class is %.1f times the smallest", audit.Imbalance)})
	if err := printTable(os.Stdout, rows); err != nil {
		return err
	}
	printFindings("Files that cannot be decoded", describeFiles(audit.Skipped))
	printFindings("Blank images", describeFiles(audit.Blank))
	printFindings("Photos under two labels", describeDuplicates(audit, func(d dataset.Duplicate) bool { return d.TwoLabels }))
	printFindings("Photos in two splits", describeDuplicates(audit, func(d dataset.Duplicate) bool { return d.Leak }))
	printFindings("Other duplicates", describeDuplicates(audit, func(d dataset.Duplicate) bool { return !d.TwoLabels && !d.Leak }))
	printFindings("Scenes of several photos", describeScenes(audit.Scenes))
	printFindings("Images left out", describeFiles(slices.Concat(audit.LeftOut, audit.Excluded)))
	return nil
}

func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s (%d)", name, counts[name]))
	}
	return strings.Join(parts, ", ")
}

func describeSizes(sizes []dataset.SizeCount) string {
	commonest := fmt.Sprintf("%dx%d (%d)", sizes[0].Width, sizes[0].Height, sizes[0].Count)
	if len(sizes) == 1 {
		return commonest
	}
	byArea := func(a, b dataset.SizeCount) int { return a.Width*a.Height - b.Width*b.Height }
	smallest, largest := slices.MinFunc(sizes, byArea), slices.MaxFunc(sizes, byArea)
	return fmt.Sprintf("%d, from %dx%d to %dx%d; the commonest is %s", len(sizes), smallest.Width, smallest.Height, largest.Width, largest.Height, commonest)
}

func describeFiles(files []dataset.Skipped) (lines []string) {
	for _, file := range files {
		lines = append(lines, file.Path+": "+file.Reason)
	}
	return lines
}

func describeScenes(scenes []dataset.Scene) (lines []string) {
	for _, scene := range scenes {
		lines = append(lines, fmt.Sprintf("%d images (%s), such as %s and %s", len(scene.Paths), strings.Join(scene.Splits, ", "), scene.Paths[0], scene.Paths[1]))
	}
	return lines
}

func describeDuplicates(audit *dataset.Audit, wanted func(dataset.Duplicate) bool) (lines []string) {
	for _, duplicate := range audit.Duplicates {
		if !wanted(duplicate) {
			continue
		}
		kind := "near: "
		if duplicate.Exact {
			kind = "exact: "
		}
		var copies []string
		for _, file := range duplicate.Copies {
			copies = append(copies, fmt.Sprintf("%s (%s, %s)", file.Path, file.Class, file.Split))
		}
		lines = append(lines, kind+strings.Join(copies, " = "))
	}
	return lines
}

func printFindings(title string, lines []string) {
	fmt.Printf("\n%s: %d\n", title, len(lines))
	for _, line := range lines[:min(len(lines), mostFindings)] {
		fmt.Println("  " + printable(line))
	}
	if len(lines) > mostFindings {
		fmt.Printf("  and %d more, which --json lists\n", len(lines)-mostFindings)
	}
}
