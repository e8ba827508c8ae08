package training

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/sheet"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// checkInsideRun holds a callback's output to the run folder, so that no run overwrites another's.
func checkInsideRun(argument, path string) error {
	cleaned := filepath.Clean(path)
	if !filepath.IsLocal(path) || cleaned == "." {
		return fmt.Errorf("%s must be a relative path, which starts at the run folder, got %q", argument, path)
	}
	top, _, _ := strings.Cut(cleaned, "/")
	if top == runfolder.SavedModelDir || top == runfolder.FoldsFolder || wholefile.Reserved(top) || wholefile.Reserved(filepath.Base(cleaned)) || cleaned == runfolder.TensorBoardFolder ||
		slices.ContainsFunc(wholefile.Run.Names(), func(name string) bool {
			return strings.HasPrefix(name+"/", cleaned+"/") || strings.HasPrefix(cleaned, name+"/")
		}) {
		return fmt.Errorf("%s must not be a name that the run folder itself uses, got %q", argument, path)
	}
	return nil
}

type modelCheckpoint struct {
	Filepath        string `yaml:"filepath"`
	watch           `yaml:",inline"`
	SaveBestOnly    bool     `yaml:"save_best_only"`
	SaveWeightsOnly bool     `yaml:"save_weights_only,omitempty"` // accepted; a whole model serves as its weights
	SaveFreq        string   `yaml:"save_freq" choices:"epoch"`
	Threshold       *float64 `yaml:"initial_value_threshold,omitempty"`
}

// placeholder matches Python's {epoch:02d} and {val_loss:.2f}.
var placeholder = regexp.MustCompile(`\{(\w+)(?::(\d{0,2}(?:\.\d{1,2})?[dfeg]))?\}`)

func (s *modelCheckpoint) callback(j *job) (Callback, error) {
	if err := checkInsideRun("filepath", s.Filepath); err != nil {
		return Callback{}, err
	}
	if strings.HasSuffix(s.Filepath, ".weights.h5") {
		return Callback{}, fmt.Errorf("saves the whole model, so filepath must end in .h5 or .keras without .weights, got %q", s.Filepath)
	}
	if err := savedmodels.CheckName(s.pathAt(1, nil)); err != nil {
		return Callback{}, fmt.Errorf("filepath: %w", err)
	}
	for _, match := range placeholder.FindAllStringSubmatch(s.Filepath, -1) {
		if names := append(logNames(j.metrics, true), "epoch"); !slices.Contains(names, match[1]) {
			return Callback{}, fmt.Errorf("filepath can hold %s, got %s", strings.Join(names, ", "), match[0])
		}
	}
	epochEnd := func(f *Fit) error {
		if s.SaveBestOnly && !s.lastIsBest(f.History()) {
			return nil
		}
		if err := f.storeWeights(); err != nil {
			return err
		}
		return f.export(f.describe(), s.pathAt(f.Epoch(), f.Logs()))
	}
	if !s.SaveBestOnly {
		return Callback{EpochEnd: epochEnd}, nil
	}
	return Callback{EpochEnd: epochEnd}, s.check(j)
}

// lastIsBest looks at the whole history, so the best so far holds across stages and resumes.
func (s *modelCheckpoint) lastIsBest(history metrics.History) (isBest bool) {
	best := s.Threshold
	for _, logs := range history {
		if isBest = s.improves(logs[s.Monitor], best, 0); isBest {
			best = new(logs[s.Monitor])
		}
	}
	return isBest
}

func (s *modelCheckpoint) pathAt(epoch int, logs metrics.Logs) string {
	return placeholder.ReplaceAllStringFunc(s.Filepath, func(text string) string {
		match := placeholder.FindStringSubmatch(text)
		value, format := logs[match[1]], match[2]
		if match[1] == "epoch" {
			value = float64(epoch)
		}
		switch {
		case format == "":
			return fmt.Sprint(float32(value))
		case strings.HasSuffix(format, "d"):
			return fmt.Sprintf("%"+format, int(value))
		default:
			return fmt.Sprintf("%"+format, value)
		}
	})
}

// csvLogger writes Keras' layout: epochs from 0, then the figures in the order of their names.
type csvLogger struct {
	Filename  string `yaml:"filename" required:"true"`
	Separator string `yaml:"separator"`
	Append    bool   `yaml:"append,omitempty"` // accepted; the file always holds the whole run
}

func (s *csvLogger) callback(*job) (Callback, error) {
	if len(s.Separator) != 1 || !strings.Contains(",;\t| ", s.Separator) {
		return Callback{}, fmt.Errorf("separator must be a comma, a semicolon, a tab, a space or |, got %q", s.Separator)
	}
	return Callback{EpochEnd: onLeader(func(f *Fit) error {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Logs())), func(name string) bool { return name == "seconds" })
		rows := [][]string{{"epoch"}}
		for _, name := range names {
			rows[0] = append(rows[0], sheet.Text(name))
		}
		for epoch, logs := range f.History() {
			row := []string{strconv.Itoa(epoch)}
			for _, name := range names {
				row = append(row, fmt.Sprint(float32(logs[name])))
			}
			rows = append(rows, row)
		}
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma = rune(s.Separator[0])
		if err := writer.WriteAll(rows); err != nil {
			return err
		}
		return f.folder.Write(s.Filename, file.Bytes())
	})}, checkInsideRun("filename", s.Filename)
}
