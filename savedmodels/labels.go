package savedmodels

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// labelsFile is where Teachable Machine, among others, lists a model's classes.
const labelsFile = "labels.txt"

// findLabels takes the class names from a labels.txt in or beside the model, if it fits the outputs.
func (d *Description) findLabels(source string) {
	for _, dir := range []string{source, filepath.Join(source, "assets"), filepath.Join(source, "..")} {
		if !exists(dir, labelsFile) {
			continue
		}
		path, named := filepath.Join(dir, labelsFile), *d
		named.Thresholds = nil // a mistake in those is no fault of the file
		var err error
		if named.Classes, err = readLabels(path); err == nil {
			err = named.checkClasses(cmp.Or(d.knownOutputs(), len(named.Classes)))
		}
		if err != nil {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%s is not used: %v", path, err))
			continue
		}
		d.Classes = named.Classes
		d.Warnings = append(d.Warnings, "the model stores no class names, so they are taken from "+path)
		return
	}
}

// knownOutputs returns the length of the output, or 0 where only a trial can tell.
func (d *Description) knownOutputs() int {
	if d.Model != nil {
		return d.Model.Output().Shape.Size()
	}
	return d.opaque.signature.Outputs
}

func readLabels(path string) ([]string, error) {
	text, err := bounded.ReadFile(path, schema.MaxBytes)
	if err != nil {
		return nil, err
	}
	return parseLabels(string(text))
}

var numberedLabel = regexp.MustCompile(`^(\d+)[\s:,]+(.+)$`)

// parseLabels reads a name on each line. Where the lines begin with the numbers from 0 up, in any
// order, those are the names' places.
func parseLabels(text string) ([]string, error) {
	var lines []string
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\uFEFF"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 || !utf8.ValidString(text) {
		return nil, errors.New("a list of classes must be UTF-8 text with a name on each line")
	}
	names := make([]string, len(lines))
	for _, line := range lines {
		parts := numberedLabel.FindStringSubmatch(line)
		if parts == nil {
			return lines, nil
		}
		index, err := strconv.Atoi(parts[1])
		if err != nil || index >= len(names) || names[index] != "" {
			return lines, nil
		}
		names[index] = parts[2]
	}
	return names, nil
}

// checkClasses reports class names or thresholds that do not match the outputs.
func (d *Description) checkClasses(outputs int) error {
	if err := d.checkThresholds(outputs); err != nil {
		return err
	}
	if want := task.ForOutputs(outputs).Classes(); len(d.Classes) > 0 && len(d.Classes) != want {
		return fmt.Errorf("data.classes must have %d names for a model with %d outputs, got %d", want, outputs, len(d.Classes))
	}
	seen := map[string]bool{}
	for _, name := range d.Classes {
		if seen[name] {
			return fmt.Errorf("data.classes must not have a name twice, got %q", name)
		}
		seen[name] = true
	}
	return nil
}
