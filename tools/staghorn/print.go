package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// printable keeps a user's text from steering the terminal or breaking a table.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord returns a user's text as one word of a command that is printed to be run.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

func notify(message string) { fmt.Fprintln(os.Stderr, printableLines(message)) }

func warn(warnings []string) {
	for _, warning := range warnings {
		notify("Warning: " + warning)
	}
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printTable(out io.Writer, rows [][]any) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(fmt.Sprint(cell))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// printScores prints the classification report, and last the accuracy, with that over any folds.
func printScores(scores *metrics.Scores, folds *metrics.Folds) error {
	if err := printClassScores(scores); err != nil {
		return err
	}
	fmt.Println()
	switch {
	case folds == nil, scores.Split == metrics.FoldsSplit:
		printAccuracy(scores)
	case report.LeadsWithFolds(scores):
		printAccuracy(folds.Pooled)
		printAccuracy(scores)
	case scores.CrossValidated != nil, scores.MultiLabel != nil:
		printAccuracy(scores)
		printAccuracy(folds.Pooled)
	default:
		printAccuracy(scores)
		fmt.Printf("Cross-validated accuracy: %s ± %.1f points over %d folds, on %s\n",
			report.Percent(folds.Mean), 100*folds.Deviation, len(folds.Accuracies), scoredImages(folds.Pooled))
		printOptimism(folds.Pooled)
	}
	return nil
}

func printClassScores(scores *metrics.Scores) error {
	rows := [][]any{{"class", "precision", "recall", "f1", "support"}}
	row := func(name string, s metrics.ClassScores) {
		rows = append(rows, []any{name, fmt.Sprintf("%.3f", s.Precision), fmt.Sprintf("%.3f", s.Recall), fmt.Sprintf("%.3f", s.F1), s.Support})
	}
	present := 0
	for _, class := range scores.PerClass {
		row(class.Class, class)
		present += min(class.Support, 1)
	}
	if m := scores.MultiLabel; m != nil {
		addLabelColumns(rows, scores)
		row("micro avg", metrics.ClassScores{Precision: m.MicroPrecision, Recall: m.MicroRecall, F1: m.MicroF1, Support: scores.MacroAverage.Support})
	}
	row("macro avg", scores.MacroAverage)
	row("weighted avg", scores.WeightedAverage)
	if err := printTable(os.Stdout, rows); err != nil {
		return err
	}
	if present < len(scores.PerClass) {
		fmt.Printf("The averages are over the classes that have images: %d of %d.\n", present, len(scores.PerClass))
	}
	return nil
}

// addLabelColumns adds to a header and a row for each class what only a multi-label model has.
func addLabelColumns(rows [][]any, scores *metrics.Scores) {
	rows[0] = append(rows[0], "average precision", "threshold")
	for class, own := range scores.PerClass {
		cells := []any{"-", "-"}
		if own.AveragePrecision != nil {
			cells[0] = fmt.Sprintf("%.3f", *own.AveragePrecision)
		}
		if scores.Thresholds != nil {
			cells[1] = fmt.Sprintf("%.3f", scores.Thresholds[class])
		}
		rows[class+1] = append(rows[class+1], cells...)
	}
}

func printAccuracy(scores *metrics.Scores) {
	title := strings.ToUpper(scores.Split[:1]) + scores.Split[1:]
	if scores.Split == metrics.FoldsSplit {
		title = "Cross-validated"
	}
	defer printOptimism(scores)
	if m := scores.MultiLabel; m != nil {
		fmt.Printf("%s mean average precision: %.3f on %s (chance gives %.3f); micro F1 %.3f, macro F1 %.3f, all labels right on %s, loss %.4f\n",
			title, m.MeanAveragePrecision, scoredImages(scores), report.ChancePrecision(scores), m.MicroF1, m.MacroF1, report.Percent(scores.Accuracy), scores.Loss)
		return
	}
	fmt.Printf("%s accuracy: %s on %s (95%% interval %s to %s; always naming the largest class gives %s), loss %.4f\n",
		title, report.Percent(scores.Accuracy), scoredImages(scores),
		report.Percent(scores.AccuracyInterval[0]), report.Percent(scores.AccuracyInterval[1]), report.Percent(scores.Baseline), scores.Loss)
}

// scoredImages counts the images, and their scenes if those are fewer.
func scoredImages(scores *metrics.Scores) string {
	switch scores.Scenes {
	case scores.Images:
		return fmt.Sprintf("%d images", scores.Images)
	case 1:
		return fmt.Sprintf("%d images of one scene", scores.Images)
	}
	return fmt.Sprintf("%d images of %d scenes", scores.Images, scores.Scenes)
}

func printOptimism(scores *metrics.Scores) {
	if scores.Optimistic {
		fmt.Printf("These figures are optimistic: %s. Only test images of scenes that training never saw give a fair score.\n", printable(scores.OptimisticReason))
	}
}
