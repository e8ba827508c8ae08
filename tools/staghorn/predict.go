package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/sheet"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

const uncertainLabel = "uncertain"

// mostInFigure is the number of photos that the figure shows.
const mostInFigure = 48

// answer is one line of predict's output.
type answer struct {
	Path       string    `json:"path"`
	Label      string    `json:"label,omitempty"`
	Confidence float64   `json:"confidence,omitempty"`
	Labels     []string  `json:"labels,omitzero"` // nil unless the model is multi-label
	Scores     []float32 `json:"scores,omitempty"`
	Top        []guess   `json:"top,omitempty"`
	Error      string    `json:"error,omitempty"`

	given         []savedmodels.Result // for each of Labels
	uncertain     bool                 // --min-confidence has taken all of those away
	probabilities []float64            // of a multi-label model, for the CSV file
}

type guess struct {
	Label      string  `json:"label"`
	Confidence float64 `json:"confidence"`
}

type predictFlags struct {
	csv, figure   string
	top           int
	minConfidence float64
	counts, force bool
}

func predictCommand() *cobra.Command {
	command := &cobra.Command{Use: "predict MODEL FILE|DIR...", Short: "Classify images", Args: takes(2, -1)}
	var flags predictFlags
	command.Flags().StringVarP(&flags.csv, "output", "o", "", "also write the answers to this CSV file")
	command.Flags().StringVar(&flags.figure, "figure", "", "also draw the first photos with their labels into this .png, .jpg or .svg file")
	command.Flags().IntVar(&flags.top, "top", 0, "also give so many of the most probable classes")
	command.Flags().Float64Var(&flags.minConfidence, "min-confidence", 0, `label an image "uncertain" under this confidence, 0 to 1`)
	command.Flags().BoolVar(&flags.counts, "counts", false, "print the number of images of each label, in place of a line for each image")
	forceFlag(command, &flags.force)
	model, asJSON := runningFlags(command), jsonFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		if err := flags.check(); err != nil {
			return err
		}
		paths, err := dataset.Files(args[1:]...)
		if err != nil {
			return err
		}
		if err := wholefile.CheckNamed(flags.force, slices.Concat(args[1:], paths, modelFiles(args[0], *model)), flags.csv, flags.figure); err != nil {
			return err
		}
		classifier, err := savedmodels.Load(args[0], *model)
		if err != nil {
			return err
		}
		defer classifier.Close()
		warn(classifier.Warnings)
		var answers []answer
		writesFiles := flags.csv != "" || flags.figure != ""
		for result := range classifier.ClassifyFiles(command.Context(), paths) {
			if err := command.Context().Err(); err != nil {
				return err
			}
			a := flags.answer(classifier, result)
			if !flags.counts {
				if err := a.print(*asJSON); unlessUnread(err) != nil || err != nil && !writesFiles {
					return err
				}
			}
			a.Scores = nil
			answers = append(answers, a)
		}
		return flags.conclude(classifier, answers, model.Threads, *asJSON)
	}
	return command
}

func (f predictFlags) check() error {
	if f.top < 0 {
		return fmt.Errorf("--top must be at least 0, got %d", f.top)
	}
	if !(f.minConfidence >= 0 && f.minConfidence <= 1) {
		return fmt.Errorf("--min-confidence must be 0 to 1, got %v", f.minConfidence)
	}
	if f.figure != "" && filepath.Clean(f.figure) == filepath.Clean(f.csv) {
		return fmt.Errorf("--output and --figure must be two files, got %q for both", f.csv)
	}
	if f.figure != "" {
		return report.CheckFigureName(f.figure)
	}
	return nil
}

func (f predictFlags) answer(classifier *savedmodels.Classifier, result savedmodels.FileResult) answer {
	if result.Err != nil {
		return answer{Path: result.Path, Error: result.Err.Error()}
	}
	a := answer{Path: result.Path, Label: result.Label, Confidence: result.Confidence, Scores: result.Scores}
	if a.Confidence < f.minConfidence {
		a.Label = uncertainLabel
	}
	if result.Labels != nil {
		f.addLabels(&a, classifier, result.Result)
	}
	for _, ranked := range classifier.Top(result.Scores, f.top) {
		a.Top = append(a.Top, guess{ranked.Label, ranked.Confidence})
	}
	return a
}

func (a answer) print(asJSON bool) error {
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(a)
	}
	cells := []string{printable(a.Path), printable(a.Label), report.Percent(a.Confidence)}
	if a.Error != "" {
		cells = []string{cells[0], "error", printable(a.Error)}
	} else if a.Labels != nil {
		cells = []string{cells[0], printable(a.labelsText())}
	}
	for _, g := range a.Top {
		cells = append(cells, printable(g.Label)+" "+report.Percent(g.Confidence))
	}
	_, err := fmt.Println(strings.Join(cells, "\t"))
	return err
}

// conclude writes what needs all the answers, and fails if any image did.
func (f predictFlags) conclude(classifier *savedmodels.Classifier, answers []answer, threads int, asJSON bool) error {
	if f.csv != "" {
		if err := wholefile.Create(f.csv, f.force, wholefile.Bytes(answersCSV(classifier, answers))); err != nil {
			return err
		}
	}
	counts := map[string]int{}
	var photos []report.Photo
	for _, a := range answers {
		if a.Error != "" {
			continue
		}
		for _, label := range a.counted() {
			counts[label]++
		}
		photo := report.Photo{Path: a.Path, Label: a.Label, Confidence: a.Confidence}
		if a.Labels != nil {
			photo = report.Photo{Path: a.Path, Label: report.LabelList(a.counted())}
		}
		photos = append(photos, photo)
	}
	if f.figure != "" && len(photos) > 0 {
		if err := f.draw(photos, classifier.Recipe, threads); err != nil {
			return err
		}
	}
	if f.counts {
		if err := unlessUnread(printCounts(counts, asJSON)); err != nil {
			return err
		}
	}
	return failures(answers)
}

func (f predictFlags) draw(photos []report.Photo, recipe *preprocessing.Recipe, threads int) error {
	title := "Predictions"
	if len(photos) > mostInFigure {
		title, photos = fmt.Sprintf("The first %d of %d predictions", mostInFigure, len(photos)), photos[:mostInFigure]
	}
	figure, err := report.PhotoFigure(f.figure, title, photos, recipe, threads)
	if err != nil {
		return err
	}
	return wholefile.Create(f.figure, f.force, wholefile.Bytes(figure.Content))
}

// failures returns an error if any image has one.
func failures(answers []answer) error {
	if failed := slices.DeleteFunc(slices.Clone(answers), func(a answer) bool { return a.Error == "" }); len(failed) > 0 {
		return fmt.Errorf("%d of %d files could not be classified; the first is %s: %s", len(failed), len(answers), failed[0].Path, failed[0].Error)
	}
	return nil
}

func printCounts(counts map[string]int, asJSON bool) error {
	if asJSON {
		return printJSON(counts)
	}
	rows := [][]any{{"label", "images"}}
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []any{label, counts[label]})
	}
	return printTable(os.Stdout, rows)
}

func answersCSV(classifier *savedmodels.Classifier, answers []answer) []byte {
	ranks := 0
	for _, a := range answers {
		ranks = max(ranks, len(a.Top))
	}
	header, classes := []string{"filepath", "predicted_label", "confidence"}, classNames(classifier)
	if !classifier.Task().Exclusive() {
		header = append(header[:2], sheet.ProbabilityHeaders(classes)...)
	}
	for rank := 1; rank <= ranks; rank++ {
		header = append(header, fmt.Sprint("label_", rank), fmt.Sprint("confidence_", rank))
	}
	rows := [][]string{append(header, "error")}
	for _, a := range answers {
		row, guesses := []string{sheet.Text(a.Path)}, a.Top
		if a.Labels != nil {
			row = append(append(row, sheet.Text(a.labelsCell(classes))), sheet.ProbabilityCells(a.probabilities)...)
		} else if a.Error == "" {
			guesses = append([]guess{{a.Label, a.Confidence}}, guesses...)
		}
		for _, g := range guesses {
			row = append(row, sheet.Text(g.Label), strconv.FormatFloat(g.Confidence, 'f', 6, 64))
		}
		rows = append(rows, slices.Concat(row, make([]string, len(header)-len(row)), []string{sheet.Text(a.Error)}))
	}
	return sheet.Encode(rows)
}
