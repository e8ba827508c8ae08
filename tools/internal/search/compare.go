package search

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// Comparison is several runs side by side.
type Comparison struct {
	Version int    `json:"version"`
	Runs    []*Run `json:"runs"`
	// SameImages says that all were scored on the same files. If not, their scores compare badly.
	SameImages bool `json:"same_images"`
	// Differences lists the config keys whose values are not the same in all runs that have a config.
	Differences []Difference `json:"differences"`
}

// Run is the outcome of a run folder, or of a folder that an evaluation wrote.
type Run struct {
	Dir              string     `json:"run"`
	Split            string     `json:"split"`
	Optimistic       bool       `json:"optimistic"`
	OptimisticReason string     `json:"optimistic_reason,omitempty"`
	Images           int        `json:"images"`
	Scenes           int        `json:"scenes,omitempty"` // 0 for a run that did not count them
	Accuracy         float64    `json:"accuracy"`
	AccuracyInterval [2]float64 `json:"accuracy_interval"`
	MacroF1          float64    `json:"macro_f1"`
	Loss             float64    `json:"loss"`
	Epochs           int        `json:"epochs"`
	Seconds          float64    `json:"seconds"`
	// MultiLabel is nil where each image has one class. With it, the accuracies count images whose labels are all right.
	*metrics.MultiLabel
	// FoldsAccuracy is the mean over the folds, if the run was cross-validated.
	FoldsAccuracy *float64 `json:"folds_accuracy,omitempty"`
	// PValue is that of McNemar's exact test, by scenes, against the most accurate run: how often
	// chance alone gives such a gap. It is nil for that run, and for one that was scored on other images.
	PValue *float64 `json:"p_value,omitempty"`

	History  metrics.History `json:"-"`
	settings map[string]string
	answers  map[string]answer // by file
}

// answer is how a run did on one image.
type answer struct {
	isRight bool
	scene   int
}

// Difference is a config key, and its value in each run; "" where a run lacks it.
type Difference struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// Compare reads finished runs. It loads no model and no image.
func Compare(dirs ...string) (*Comparison, error) {
	if len(dirs) == 0 {
		return nil, errors.New("a comparison needs at least one run, got none")
	}
	c := &Comparison{Version: Version, SameImages: true}
	for _, dir := range dirs {
		run, err := readRun(dir)
		if err != nil {
			return nil, err
		}
		c.Runs = append(c.Runs, run)
	}
	best := slices.MaxFunc(c.Runs, func(a, b *Run) int { return cmp.Compare(a.Accuracy, b.Accuracy) })
	for _, run := range c.Runs {
		if !maps.EqualFunc(run.answers, best.answers, func(answer, answer) bool { return true }) {
			c.SameImages = false
		} else if run != best {
			run.PValue = new(mcNemar(leadsByScene(run, best)))
		}
	}
	c.Differences = differences(c.Runs)
	return c, nil
}

func readRun(dir string) (*Run, error) {
	var s metrics.Scores
	if err := readJSON(filepath.Join(dir, runfolder.MetricsFile), &s, &s.Version, metrics.MultiLabelVersion); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a finished run: it has no %s", dir, runfolder.MetricsFile)
	} else if err != nil {
		return nil, err
	}
	run := &Run{Dir: dir, Split: s.Split, Optimistic: s.Optimistic, OptimisticReason: s.OptimisticReason, Images: s.Images, Scenes: s.Scenes,
		Accuracy: s.Accuracy, AccuracyInterval: s.AccuracyInterval, MacroF1: s.MacroAverage.F1, Loss: s.Loss, MultiLabel: s.MultiLabel}
	for name, parse := range map[string]func([]byte) error{
		runfolder.PredictionsFile: func(text []byte) error { return run.parsePredictions(text, &s) },
		runfolder.HistoryFile:     run.parseHistory, runfolder.ConfigFile: run.parseConfig,
	} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) && name != runfolder.PredictionsFile {
			continue // an evaluation has neither
		}
		if err != nil {
			return nil, err
		}
		if err := parse(text); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		}
	}
	var folds metrics.Folds
	err := readJSON(filepath.Join(dir, runfolder.FoldsFile), &folds, &folds.Version, metrics.FoldsVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return run, nil
	}
	run.FoldsAccuracy = &folds.Mean
	return run, err
}

func (r *Run) parsePredictions(text []byte, s *metrics.Scores) error {
	reader := csv.NewReader(bytes.NewReader(text))
	if reader.FieldsPerRecord = 4; r.MultiLabel != nil {
		reader.FieldsPerRecord += len(s.Classes)
	}
	scenes := s.ImageScenes
	rows, err := reader.ReadAll()
	if err != nil {
		return err
	}
	if rows = rows[min(1, len(rows)):]; scenes != nil && len(scenes) != len(rows) {
		return fmt.Errorf("must have a row for each of the %d images in %s, got %d", len(scenes), runfolder.MetricsFile, len(rows))
	}
	r.answers = map[string]answer{}
	for i, row := range rows {
		path, err := filepath.Abs(row[0]) // an evaluation keeps its paths as they were typed
		if err != nil {
			return err
		}
		scene := i
		if scenes != nil {
			scene = scenes[i]
		}
		r.answers[path] = answer{row[1] == row[2], scene}
	}
	return nil
}

func (r *Run) parseHistory(text []byte) (err error) {
	r.History, err = metrics.ParseHistory(text)
	for _, logs := range r.History {
		r.Epochs, r.Seconds = r.Epochs+1, r.Seconds+logs["seconds"]
	}
	return err
}

func (r *Run) parseConfig(text []byte) error {
	var tree map[string]any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return err
	}
	delete(tree, "name")
	delete(tree, "tune")
	r.settings = map[string]string{}
	return flatten(r.settings, "", tree)
}

// flatten records each value under its dotted key. A list of plain values is one value.
func flatten(into map[string]string, key string, value any) (err error) {
	hasKeys := func(item any) bool { _, is := item.(map[string]any); return is }
	if mapping, is := value.(map[string]any); is {
		for name, item := range mapping {
			err = errors.Join(err, flatten(into, key+"."+name, item))
		}
		return err
	}
	if list, is := value.([]any); is && slices.ContainsFunc(list, hasKeys) {
		for i, item := range list {
			err = errors.Join(err, flatten(into, key+"."+strconv.Itoa(i), item))
		}
		return err
	}
	setting, err := newSetting(key[1:], value)
	into[setting.Key] = setting.Value
	return err
}

func differences(runs []*Run) []Difference {
	all := map[string]string{}
	for _, run := range runs {
		maps.Copy(all, run.settings)
	}
	found := []Difference{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if slices.ContainsFunc(runs, func(run *Run) bool { return run.settings != nil && run.settings[key] != all[key] }) {
			difference := Difference{Key: key}
			for _, run := range runs {
				difference.Values = append(difference.Values, run.settings[key])
			}
			found = append(found, difference)
		}
	}
	return found
}
