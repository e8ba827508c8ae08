package config

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

const clean = `name: corals
data:
  train: photos/train
  classes: [ACER, "007", a.b]
preprocess:
  target_size: [20, 30]
  rescale: 1/255
model:
  layers:
    - Conv2D: {filters: 8, kernel_size: [3, 3]}
    - Flatten
fit:
  shuffle: false
  class_weight: {ACER: 2, a.b: 0.5}
`

func resolved(t *testing.T, text string, overrides ...string) string {
	t.Helper()
	c, err := Parse([]byte(text), overrides...)
	testkit.Must(t, err)
	out, err := schema.MarshalYAML(c)
	testkit.Must(t, err)
	return string(out)
}

func TestWaysOfWritingGiveTheSameConfig(t *testing.T) {
	want := resolved(t, clean)
	for name, text := range map[string]string{
		"its own output":   want,
		"byte-order mark":  "\ufeff" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty rows":       "\n\n# A title\n---\n" + strings.ReplaceAll(clean, "\n", "\n\n"),
		"letter case":      strings.NewReplacer("data:", "Data:", "target_size", "Target_Size", "false", "False").Replace(clean),
		"Windows paths":    strings.Replace(clean, "photos/train", `photos\train`, 1),
		"Python's numbers": strings.NewReplacer("1/255", "1./255", "[20, 30]", "(20, 30)", `"007"`, "007").Replace(clean),
		"anchors":          strings.Replace(clean, "  shuffle: false", "  <<: &shared {shuffle: no}", 1),
		"JSON": `{"name": "corals", "data": {"train": "photos/train", "classes": ["ACER", "007", "a.b"]},
	"preprocess": {"target_size": [20, 30], "rescale": "1/255"}, "fit": {"shuffle": false, "class_weight": {"ACER": 2, "a.b": 0.5}},
	"model": {"layers": [{"Conv2D": {"filters": 8, "kernel_size": [3, 3]}}, "Flatten"]}}`,
	} {
		if got := resolved(t, text); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestMistakesGiveTheLineAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"fit:\n  epoch: 3":                            `line 2: fit: unknown key "epoch"; did you mean "epochs"?`,
		"fit:\n  epochs: 2.5":                         `line 2: fit.epochs: must be a whole number, got "2.5"`,
		"fit:\n  epochs: 0":                           `line 2: fit.epochs: must be at least 1, got 0`,
		"fit:\n  epochs: 1\n  Epochs: 2":              `line 3: fit.epochs: is given twice`,
		"fit: {epochs:3}":                             "put a space after the colon: `epochs: 3`",
		"data:\n  test_split: 0,2":                    `must be a number such as 0.2, 1e-4 or 1/255, got "0,2"`,
		"preprocess:\n  color_mode: gray":             `line 2: preprocess.color_mode: unknown value "gray"`,
		"preprocess:\n  rescale: 1/0":                 `must be a number`,
		"preprocess:\n  target_size: [1,2,3]":         `must be one value or a list of 2, got 3 values`,
		"model:\n  layers:\n  - Dense:\n    units: 3": `line 3: model.layers: must hold one name, got "Dense" and "units"`,
		"fit:\n\tepochs: 3":                           "indent with spaces, not tabs",
		`name: "C:\Users"`:                            "without double quotes",
		"name: a\n---\nseed: 1":                       "line 2: a config is one YAML document",
		"a: &a [*a]":                                  "",
		strings.Repeat("#", schema.MaxBytes+1):        "at most 4194304 bytes",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestPathsStartAtTheFileOrTheWorkingFolder(t *testing.T) {
	working := t.TempDir()
	t.Chdir(working)
	testkit.Must(t, os.Mkdir("configs", 0o777))
	testkit.Must(t, os.WriteFile("configs/reef.yaml", []byte("{data: {train: a, test: b}, model: {layers: [Base: {kept: d, set: e}]}}"), 0o666))
	c, err := Load("configs/reef.yaml", "data.test=c", "model.layers.0.set=f", "compile.optimizer.Adam.learning_rate=0.5")
	testkit.Must(t, err)
	if c.Name != "reef" || c.Data.Train != filepath.Join(working, "configs/a") || c.Data.Test != filepath.Join(working, "c") {
		t.Errorf("got name %q and %+v", c.Name, c.Data)
	}
	if base := c.Model.Layers[0]; base.ResolvePath("kept", "d") != filepath.Join(working, "configs/d") || base.ResolvePath("set", "f") != filepath.Join(working, "f") {
		t.Errorf("got the paths %s and %s", base.ResolvePath("kept", "d"), base.ResolvePath("set", "f"))
	}
	if c.Compile.Optimizer.Name != "Adam" || c.Compile.Optimizer.Args["learning_rate"] != 0.5 {
		t.Errorf("got %+v", c.Compile.Optimizer)
	}
}

func TestOverridesReachIntoNamedThings(t *testing.T) {
	for override, want := range map[string]string{
		"compile.optimizer.learning_rate=0.5":      "Adam: {learning_rate: 0.5}",
		"compile.optimizer.adam.learning_rate=0.5": "Adam: {learning_rate: 0.5}",
		"compile.optimizer.SGD.momentum=0.5":       "SGD: {momentum: 0.5}",
		"model.layers.0.filters=5":                 "Conv2D: {filters: 5, kernel_size: [3, 3]}",
		"model.layers.1.Flatten.name=flat":         "Flatten: {name: flat}",
	} {
		if got := resolved(t, clean+"compile: {optimizer: Adam}", override); !strings.Contains(got, want) {
			t.Errorf("%s: got\n%s\nwant %s", override, got, want)
		}
	}
}

func TestSpecDecodesWithTheLinesOfItsArguments(t *testing.T) {
	c, err := Parse([]byte("model:\n  layers:\n    - A: {size: (3, 4), Rate: 1/4}\n    - B: 7\n    - C:\n        size: 1\n        rat: 2"))
	testkit.Must(t, err)
	type settings struct {
		Size [2]int  `yaml:"size"`
		Rate float64 `yaml:"rate"`
	}
	for i, want := range []settings{{[2]int{3, 4}, 0.25}, {[2]int{7, 7}, 1}} {
		got := settings{Rate: 1}
		if err := c.Model.Layers[i].Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("layer %d: got %v, %v", i, got, err)
		}
	}
	if err := c.Model.Layers[2].Decode(&settings{}); err == nil || err.Error() != `line 7: C: unknown key "rat"; did you mean "rate"?` {
		t.Errorf("got %v", err)
	}
}

func TestValidateHoldsGoValuesToTheSameRules(t *testing.T) {
	c := Default()
	c.Fit.BatchSize = 0
	if err := c.Validate(); err == nil || err.Error() != "fit.batch_size: must be at least 1, got 0" {
		t.Errorf("got %v", err)
	}
}

// FuzzParse holds that nothing panics, and that what is read can be written and read again.
func FuzzParse(f *testing.F) {
	f.Add([]byte(clean), "fit.epochs=3")
	f.Add([]byte("model: {layers: [{class_name: A, config: {b: (1, 2)}}]}"), "model.layers.0.A.b=[]")
	f.Fuzz(func(t *testing.T, text []byte, override string) {
		c, err := Parse(text, override)
		if err != nil {
			return
		}
		written, err := schema.MarshalYAML(c.Fit.Stages)
		if err != nil {
			return
		}
		var stages []Stage
		testkit.Must(t, schema.Unmarshal(written, &stages))
		if again, err := schema.MarshalYAML(stages); err != nil || !bytes.Equal(again, written) {
			t.Errorf("wrote %s, then %s, %v", written, again, err)
		}
	})
}

func TestSetReachesIntoListsAndSpecsAsLoadDoes(t *testing.T) {
	text := []byte("model: {layers: [Conv2D: {filters: 8, kernel_size: 3}, Flatten]}\ncompile: {optimizer: Adam}\nfit: {callbacks: [EarlyStopping]}")
	overrides := []string{"model.layers.0.filters=16", "fit.callbacks.0.patience=5", "compile.optimizer.learning_rate=0.01", "model.layers.1=Identity"}
	var written [2][]byte
	for i := range written {
		c, err := Parse(text, overrides[:i*len(overrides)]...)
		if err == nil {
			err = c.Set(overrides[i*len(overrides):]...)
		}
		if err == nil {
			written[i], err = schema.MarshalYAML(c)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(written[0], written[1]) || !bytes.Contains(written[0], []byte("Conv2D: {filters: 16, kernel_size: 3}")) {
		t.Errorf("Set gave\n%s\nand Parse\n%s", written[0], written[1])
	}
}
