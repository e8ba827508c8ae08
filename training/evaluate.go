package training

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/sheet"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/internal/scoring"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// EvaluateOptions say how [Evaluate] works. The zero value is usable.
type EvaluateOptions struct {
	// Dir, if given, receives metrics.json, predictions.csv and the report. Force replaces those of an
	// earlier evaluation.
	Dir   string
	Force bool
	// Data says how the source is read, as in a config: its layout, its columns, or what to exclude.
	// Its sources and classes are not used.
	Data     config.Data
	Threads  int
	Notify   func(message string) // is told the source's layout
	Progress func(task string, done, total int)
}

// Evaluate scores a classifier on a folder, an archive or a table; of one that has test images, on those.
// Labels map to the model's classes by name. If the model was read from a run folder, images that
// share a scene with that run's training images mark the score as optimistic.
func Evaluate(ctx context.Context, classifier *savedmodels.Classifier, source string, options EvaluateOptions) (*Evaluation, error) {
	if classifier == nil {
		return nil, errors.New("a classifier is needed, got nil")
	}
	folder := wholefile.Open(options.Dir, wholefile.Evaluation)
	if options.Dir != "" {
		if err := folder.Check(options.Force, []string{source}, wholefile.Evaluation.Names()...); err != nil {
			return nil, err
		}
	}
	stated := options.Data
	stated.Classes, stated.ClassMode, stated.Validation, stated.Test = classifier.Classes, "", "", ""
	if !classifier.Task().Exclusive() {
		stated.ClassMode = config.MultiLabel
	}
	listing, err := dataset.ListForModel(ctx, source, stated)
	if err != nil {
		return nil, err
	}
	for _, line := range listing.Layout {
		Options{Notify: options.Notify}.notify("%s", line)
	}
	if outputs := classifier.Task().Classes(); len(listing.Classes) != outputs {
		return nil, fmt.Errorf("the model tells %d classes apart and stores no names for them, and %s has %d; "+
			"state all of them, in the order of its outputs, as data.classes", outputs, source, len(listing.Classes))
	}
	progressOf := Options{Progress: options.Progress}.progressOf
	data, err := dataset.Open(ctx, listing, classifier.Recipe, dataset.Options{Threads: options.Threads, TrainedOn: classifier.TrainedOn,
		Run: runOf(&classifier.Description), Progress: progressOf("Reading the images")})
	if err != nil {
		return nil, err
	}
	defer data.Close()
	evaluation, err := evaluateSplit(ctx, classifier, scoring.Images(classifier, data.Test), data, data.Test, nil, progressOf("Scoring the images"))
	if err != nil {
		return nil, err
	}
	evaluation.Warnings = append(evaluation.Warnings, assumedOrder(classifier, listing.Classes)...)
	if options.Dir == "" {
		return evaluation, nil
	}
	if err := evaluation.write(folder); err != nil {
		return nil, err
	}
	return evaluation, evaluation.writeReport(options.Dir, &report.Run{Name: "Evaluation on " + source, Data: data}, options.Threads)
}

// assumedOrder returns the warning, if any, for scoring a model without class names on images with these labels.
func assumedOrder(classifier *savedmodels.Classifier, labels []string) []string {
	if len(classifier.Classes) > 0 {
		return nil
	}
	return []string{fmt.Sprintf("the model stores no class names, so its outputs are assumed to be in "+
		"the sorted order of the labels (%s); if they are not, state data.classes, or put a labels.txt beside the model",
		strings.Join(labels[:min(5, len(labels))], ", "))}
}

// runOf finds the run in whose folder, or in a subfolder of which, a model lies.
func runOf(model *savedmodels.Description) dataset.RunFiles {
	if path, err := filepath.EvalSymlinks(model.Path); err == nil && model.Path != "" && len(model.TrainedOn) > 0 {
		for _, dir := range []string{filepath.Join(path, ".."), filepath.Join(path, "..", "..")} {
			if _, err := runfolder.FormatOf(dir); err == nil {
				return dataset.RunFiles{Signatures: filepath.Join(dir, runfolder.SignaturesFile), Splits: filepath.Join(dir, runfolder.SplitsFile)}
			}
		}
	}
	return dataset.RunFiles{}
}

func (e *Evaluation) write(folder *wholefile.Folder) error {
	scores, err := json.MarshalIndent(e.Scores, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(folder.Write(runfolder.PredictionsFile, e.predictionsCSV()),
		folder.Write(runfolder.MetricsFile, append(scores, '\n')))
}

// Evaluation is how a model did on some labelled images.
type Evaluation struct {
	Scores      *metrics.Scores
	Predictions []metrics.Prediction
	Warnings    []string       // about the model and the images
	Folds       *metrics.Folds // nil unless a run was cross-validated
}

// evaluateSplit scores a classifier on one split of the data. All ranks get the same result.
func evaluateSplit(ctx context.Context, classifier *savedmodels.Classifier, source scoring.Source, data *dataset.Dataset, split *dataset.Split,
	ranks *cluster.Group, progress func(done, total int)) (*Evaluation, error) {
	predictions, loss, err := scoring.Predict(ctx, classifier, source, split, ranks, progress)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{Predictions: predictions, Warnings: slices.Concat(classifier.Warnings, data.Warnings)}
	if e.Scores, err = metrics.Score(data.Labels(), data.Classes, predictions); err != nil {
		return nil, err
	}
	e.Scores.Split, e.Scores.Skipped, e.Scores.Loss = split.Name, len(data.Skipped), loss
	if e.Scores.MultiLabel != nil {
		e.Scores.Thresholds = classifier.Thresholds
	}
	switch split {
	case data.Train:
		e.Scores.MarkOptimistic("the model was trained on these images, as none were held out")
	case data.Validation:
		e.Scores.MarkOptimistic("these are the validation images, which steered the training, as there are no test images")
	}
	if split.Optimistic != "" {
		e.Scores.MarkOptimistic(split.Optimistic)
		e.Warnings = append(e.Warnings, split.Optimistic)
	}
	return e, nil
}

func (e *Evaluation) predictionsCSV() []byte {
	rows := [][]string{{"filepath", "true_label", "predicted_label", "confidence"}}
	classes, multiLabel := e.Scores.Classes, e.Scores.MultiLabel != nil
	if multiLabel {
		rows[0] = append(rows[0], sheet.ProbabilityHeaders(classes)...)
	}
	for _, p := range e.Predictions {
		row := []string{sheet.Text(p.Path), "", "", strconv.FormatFloat(p.Confidence(), 'f', 6, 64)}
		if multiLabel {
			row[1], row[2] = sheet.Text(task.ListCell(p.TrueClasses, classes)), sheet.Text(task.ListCell(p.PredictedClasses, classes))
			row = append(row, sheet.ProbabilityCells(p.Probabilities)...)
		} else {
			row[1], row[2] = sheet.Text(classes[p.True]), sheet.Text(classes[p.Predicted])
		}
		rows = append(rows, row)
	}
	return sheet.Encode(rows)
}
