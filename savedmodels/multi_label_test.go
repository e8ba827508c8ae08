package savedmodels

import (
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func withHead(t *testing.T, dense, loss string) *Description {
	t.Helper()
	d := describe(newModel(t, "[Flatten, {Dense: "+dense+"}]", 2, 2, 3))
	if loss != "" {
		d.Compile = new(config.Default().Compile)
		testkit.Must(t, schema.Unmarshal([]byte("loss: "+loss), d.Compile))
	}
	return d
}

func TestThresholdsTravelInEveryFormat(t *testing.T) {
	d := withHead(t, "{units: 3, activation: sigmoid}", "binary_crossentropy")
	d.Classes, d.Thresholds = []string{"sea", "sunset", "trees"}, []float64{0.25, 0.7, 0.5}
	for _, name := range formats {
		path := filepath.Join(t.TempDir(), name)
		testkit.Must(t, d.Save(path, false))
		c := load(t, path, Options{})
		if got := c.Result([]float32{0.25, 0.65, 0.6}); !slices.Equal(got.Labels, []string{"trees", "sea"}) || got.Label != "sunset" || len(c.Warnings) > 0 {
			t.Errorf("%s: got %+v, with the warnings %q", name, got, c.Warnings)
		}
		if got := c.Result([]float32{0, 0, 0}).Labels; got == nil || len(got) > 0 {
			t.Errorf("%s: an image without a label has %#v", name, got)
		}
	}
}

func TestOnlyNotesWithTheNewKeysHaveTheNewVersion(t *testing.T) {
	for version, d := range map[int]*Description{1: {}, 2: {outputKind: logits}, 3: {Thresholds: []float64{0.5, 0.5}}} {
		var stored notes
		text, err := d.notes()
		if testkit.Must(t, err); json.Unmarshal(text, &stored) != nil || stored.FormatVersion != version {
			t.Errorf("want version %d, got %s", version, text)
		}
	}
	wantError(t, new(Description).readNotes([]byte(`{"format_version": 3, "thresholds": [0.5, 7]}`)), "damaged", "thresholds")
}

func TestIndependentOutputsAreNeverReadAsOneClassInSilence(t *testing.T) {
	const sigmoids, binary, binaryLogits = "{units: 3, activation: sigmoid}", "binary_crossentropy", "{binary_crossentropy: {from_logits: true}}"
	for _, c := range []struct {
		dense, loss, set string
		trained          bool // by Staghorn
		multiLabel       bool
		warning          string
	}{
		{dense: sigmoids, loss: binary, multiLabel: true, warning: "every label"},
		{dense: "3", loss: binaryLogits, multiLabel: true, warning: "every label"},
		{dense: sigmoids, warning: "only the largest"},
		{dense: "{units: 2, activation: sigmoid}", loss: binary, warning: "only the largest"},
		{dense: sigmoids + "}, {Rescaling: 0.9", warning: "only the largest"},
		{dense: "2", loss: binaryLogits, warning: "only the largest"},
		{dense: sigmoids, loss: "categorical_crossentropy"},
		{dense: sigmoids, loss: binary, trained: true},
		{dense: "{units: 3, activation: softmax}", loss: binary},
		{dense: "3"},
		{dense: sigmoids, loss: binary, set: "data.class_mode=categorical"},
		{dense: sigmoids, set: "data.class_mode=multi_label", multiLabel: true},
		{dense: "3", set: "thresholds=0.3", multiLabel: true},
	} {
		d, path := withHead(t, c.dense, c.loss), filepath.Join(t.TempDir(), "model.h5")
		if c.trained {
			d.TrainedOn = make([]dataset.Fingerprint, 1)
		}
		testkit.Must(t, d.Save(path, false))
		classifier := load(t, path, Options{Set: strings.Fields(c.set)})
		warned := strings.Join(classifier.Warnings, "\n")
		if classifier.Task().Exclusive() == c.multiLabel || !strings.Contains(warned, c.warning) || (warned == "") != (c.warning == "") {
			t.Errorf("%+v: got the thresholds %v and the warnings %q", c, classifier.Thresholds, warned)
		}
		if got := classifier.Probabilities([]float32{0, 0, 0}); c.dense == "3" && c.multiLabel && math.Abs(got[0]-0.5) > 1e-9 {
			t.Errorf("%+v: logits of 0 give %v", c, got)
		}
		if c.set != "" {
			testkit.Must(t, classifier.Save(path, true))
			if again := load(t, path, Options{}); !slices.Equal(again.Thresholds, classifier.Thresholds) || len(again.Warnings) > 0 {
				t.Errorf("%+v: its export has the thresholds %v and the warnings %q", c, again.Thresholds, again.Warnings)
			}
		}
	}
}

func TestThresholdsThatDoNotFitAreRefused(t *testing.T) {
	for set, words := range map[string]string{
		"thresholds=[0.1,0.2]": "3 numbers",
		"thresholds=1.5":       "from 0 to 1",
		"thresholds=.nan":      "from 0 to 1",
		"thresholds=":          "from 0 to 1",
		"thresholds=0.5 data.class_mode=categorical": "are for",
	} {
		_, err := New(withHead(t, "{units: 3, activation: sigmoid}", ""), Options{Set: strings.Fields(set)})
		wantError(t, err, words)
	}
	for dense, words := range map[string]string{"{units: 3, activation: softmax}": "softmax", "1": "at least 2"} {
		_, err := New(withHead(t, dense, ""), Options{Set: []string{"data.class_mode=multi_label"}})
		wantError(t, err, words)
	}
}
