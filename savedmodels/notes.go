package savedmodels

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// formatVersion is the latest version of the notes that Staghorn stores in a model. A file with a later
// one is refused. Version 2 added outputs, and version 3 thresholds, class_mode and the recipe's value_range
// and background. Notes are written in the first version that has all their keys.
const formatVersion = 3

// notes is the JSON that holds what Keras' formats have no place for.
type notes struct {
	FormatVersion int             `json:"format_version"`
	Preprocess    json.RawMessage `json:"preprocess,omitempty"`
	Classes       []string        `json:"classes,omitempty"`
	Outputs       outputKind      `json:"outputs,omitempty"`
	Thresholds    []float64       `json:"thresholds,omitempty"`
	ClassMode     string          `json:"class_mode,omitempty"` // oneClassMode, where that was stated
	Compile       json.RawMessage `json:"compile,omitempty"`
	TrainedOn     []byte          `json:"trained_on,omitempty"` // the fingerprints, joined
}

func (d *Description) notes() ([]byte, error) {
	stored := notes{FormatVersion: 1, Classes: d.Classes, Outputs: d.outputKind, Thresholds: d.Thresholds}
	if d.namesOneClass && d.Thresholds == nil {
		stored.ClassMode = oneClassMode
	}
	switch {
	case stored.Thresholds != nil || stored.ClassMode != "", d.Preprocess != nil && (len(d.Preprocess.ValueRange) > 0 || d.Preprocess.Background != ""):
		stored.FormatVersion = 3
	case stored.Outputs != "":
		stored.FormatVersion = 2
	}
	var err error
	if d.Preprocess != nil {
		if stored.Preprocess, err = schema.MarshalJSON(d.Preprocess.WithDefaults()); err != nil {
			return nil, err
		}
	}
	if d.Compile != nil {
		if stored.Compile, err = schema.MarshalJSON(d.Compile); err != nil {
			return nil, err
		}
	}
	for _, fingerprint := range d.TrainedOn {
		stored.TrainedOn = append(stored.TrainedOn, fingerprint[:]...)
	}
	return json.Marshal(stored)
}

func (d *Description) readNotes(text []byte) error {
	var stored notes
	err := json.Unmarshal(text, &stored) // a later format may give a key another type; the version is still read
	if stored.FormatVersion > formatVersion {
		return fmt.Errorf("was written by a newer Staghorn, in format version %d; this one reads up to version %d, so update it",
			stored.FormatVersion, formatVersion)
	}
	const fingerprintBytes = len(dataset.Fingerprint{})
	if err == nil && (stored.FormatVersion < 1 || len(stored.TrainedOn)%fingerprintBytes != 0) {
		err = fmt.Errorf("format_version is %d and trained_on has %d bytes", stored.FormatVersion, len(stored.TrainedOn))
	}
	if err == nil && !slices.Contains([]outputKind{"", probabilities, logits, otherLoss}, stored.Outputs) {
		err = fmt.Errorf("outputs is %q", stored.Outputs)
	}
	if err == nil && stored.Thresholds != nil && !areThresholds(stored.Thresholds) {
		err = fmt.Errorf("thresholds is %.3g", stored.Thresholds)
	}
	if err == nil && stored.Preprocess != nil {
		d.Preprocess = new(config.Preprocess{}.WithDefaults())
		err = schema.Unmarshal(stored.Preprocess, d.Preprocess)
	}
	if err == nil && stored.Compile != nil {
		d.Compile = &config.Compile{}
		err = schema.Unmarshal(stored.Compile, d.Compile)
	}
	if err != nil {
		return fmt.Errorf("the stored recipe is damaged: %w", err)
	}
	d.Classes, d.outputKind = stored.Classes, stored.Outputs
	d.Thresholds, d.namesOneClass = stored.Thresholds, stored.ClassMode == oneClassMode
	for fingerprint := range slices.Chunk(stored.TrainedOn, fingerprintBytes) {
		d.TrainedOn = append(d.TrainedOn, dataset.Fingerprint(fingerprint))
	}
	return nil
}
