// Package script writes the Python script that classifies image files with one exported model.
package script

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"slices"
	"strings"
	"text/template"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/ends"
)

// Format names the runtime that loads a model.
type Format string

// The formats.
const (
	ONNX       Format = "onnx"
	TFLite     Format = "tflite"
	Keras      Format = "keras"
	SavedModel Format = "savedmodel"
)

// Model is what a script must know.
type Model struct {
	Format Format
	// Path leads from the script's folder to the model.
	Path string
	// Ending is that of Path, in lower case.
	Ending string
	// Notes is the JSON that the model's file holds. The script refuses a model whose notes mean something else.
	Notes  []byte
	Recipe *preprocessing.Recipe
	// Classes has a name for each class, and Thresholds is nil unless an image may have several.
	Classes    []string
	Thresholds []float64

	// Signature, Input and Output name the model's ends, where its format has names for them.
	Signature, Input, Output string
	// Batch is the shape in which the model takes one image. Where its first size is above 1, the image is repeated.
	Batch []int
	// Uint8 says that the model takes bytes, and not float32.
	Uint8 bool

	// Outputs is the number of scores. They are Logits, or else probabilities, which may be Unbounded.
	Outputs           int
	Logits, Unbounded bool
	// Sigmoid says that each output is a probability of its own.
	Sigmoid bool
}

//go:embed *.tmpl
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"py": literal, "assign": assignment}).ParseFS(files, "*.tmpl"))

// view is what the templates read.
type view struct {
	Model
	// Normalizing is nil where the model holds it.
	Normalizing *ends.Steps
	Filters     []config.Spec
	Expected    string // the notes to compare, as Python
}

// Write returns the script. All text of the user's is in string literals.
func Write(model Model) ([]byte, error) {
	v := view{Model: model}
	var err error
	if v.Filters, err = model.Recipe.FilterArguments(); err != nil {
		return nil, err
	}
	if v.Expected, err = expectedNotes(model.Notes); err != nil {
		return nil, err
	}
	if model.Format == Keras || model.Format == SavedModel {
		steps, err := ends.StepsOf(model.Recipe)
		if err != nil {
			return nil, err
		}
		v.Normalizing = &steps
	}
	var script bytes.Buffer
	err = templates.ExecuteTemplate(&script, "script.tmpl", v)
	return script.Bytes(), err
}

// expectedNotes returns a dict of the notes that decide the answers, with None for those that are absent.
func expectedNotes(text []byte) (string, error) {
	var notes map[string]any
	if err := json.Unmarshal(text, &notes); err != nil {
		return "", err
	}
	expected := map[string]any{}
	for _, key := range []string{"class_mode", "classes", "outputs", "preprocess", "thresholds"} {
		if expected[key] = notes[key]; notes[key] != nil && (key == "classes" || key == "thresholds") {
			expected[key] = variable(strings.ToUpper(key))
		}
	}
	return block(expected, ""), nil
}

func (v view) IsH5() bool            { return v.Format == Keras && v.Ending != ".keras" }
func (v view) Height() int           { return v.Recipe.TargetSize[0] }
func (v view) Width() int            { return v.Recipe.TargetSize[1] }
func (v view) Gray() bool            { return v.Recipe.Shape()[2] == 1 }
func (v view) CropFraction() float64 { return cmp.Or(v.Recipe.CropFraction, 1) }
func (v view) OneImage() []int       { return append([]int{1}, v.Batch[1:]...) }
func (v view) Binary() bool          { return v.Outputs < len(v.Classes) }

// PillowFilter returns the name of the interpolation in Pillow, or "" for one that it lacks.
func (v view) PillowFilter() string {
	return map[string]string{"nearest": "NEAREST", "bilinear": "BILINEAR", "bicubic": "BICUBIC"}[v.Recipe.Interpolation]
}

// CropsFirst reports whether the interpolation scales the whole source pixels that a crop keeps.
func (v view) CropsFirst() bool {
	return v.Recipe.Interpolation == "lanczos" || v.Recipe.Interpolation == "mitchell"
}

// Tones reports whether a filter of gray levels treats colour images in this mode.
func (v view) Tones(mode string) bool {
	return slices.ContainsFunc(v.Filters, func(filter config.Spec) bool { return v.ToneMode(filter) == mode })
}

// ToneMode returns luma or per_channel, or "" where OpenCV's function takes the image as it is.
func (v view) ToneMode(filter config.Spec) string {
	mode, has := filter.Args["mode"].(string)
	if !has || v.Gray() {
		return ""
	}
	return cmp.Or(mode, "luma")
}

// Operand returns numbers for each channel as Python, or "" if all of them are neutral.
func (view) Operand(values []float32, neutral float32) string {
	switch {
	case slices.Min(values) != slices.Max(values):
		return literal(values)
	case values[0] != neutral:
		return literal(values[0])
	}
	return ""
}
