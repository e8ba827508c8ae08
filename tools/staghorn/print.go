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

	"github.com/staghorn-ml/staghorn/training/metrics"
	"github.com/staghorn-ml/staghorn/training/report"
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

// printScores prints the classification report, and the accuracy last.
func printScores(scores *metrics.Scores) error {
	rows := [][]any{{"class", "precision", "recall", "f1", "support"}}
	row := func(name string, s metrics.ClassScores) {
		rows = append(rows, []any{name, fmt.Sprintf("%.3f", s.Precision), fmt.Sprintf("%.3f", s.Recall), fmt.Sprintf("%.3f", s.F1), s.Support})
	}
	for _, class := range scores.PerClass {
		row(class.Class, class)
	}
	row("macro avg", scores.MacroAverage)
	row("weighted avg", scores.WeightedAverage)
	if err := printTable(os.Stdout, rows); err != nil {
		return err
	}
	fmt.Printf("\n%s accuracy: %s on %d images (95%% interval %s to %s; always naming the largest class gives %s), loss %.4f\n",
		strings.ToUpper(scores.Split[:1])+scores.Split[1:], report.Percent(scores.Accuracy), scores.Images,
		report.Percent(scores.AccuracyInterval[0]), report.Percent(scores.AccuracyInterval[1]), report.Percent(scores.Baseline), scores.Loss)
	if scores.Optimistic {
		fmt.Println("These figures are optimistic: some or all of the images took part in training, or in steering it. Hold out a test set for a fair score.")
	}
	return nil
}
