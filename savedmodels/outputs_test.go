package savedmodels

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"golang.org/x/image/tiff"
)

// readAs returns how a classifier takes the output 0.25 of its first class, or "unknown".
func readAs(t *testing.T, c *Classifier, err error) outputKind {
	t.Helper()
	if errors.Is(err, ErrOutputsUnknown) {
		return "unknown"
	}
	testkit.Must(t, err)
	defer c.Close()
	scores := make([]float32, c.Outputs())
	scores[len(scores)-1] = 0.25
	if all := c.Probabilities(scores); all[len(all)-1] == 0.25 {
		return probabilities
	}
	return logits
}

func TestWhatLayersShowOfTheOutputs(t *testing.T) {
	const sigmoid = `{Dense: {units: 1, activation: sigmoid}}`
	const two = `{Dense: {name: a, units: 1, activation: sigmoid}}, {Dense: {name: b, units: 1, activation: sigmoid, inputs: flatten}}`
	for _, c := range []struct {
		head, loss string
		want       outputKind
	}{
		{sigmoid + `, {Activation: linear}`, "", probabilities},
		{sigmoid + `, {Rescaling: {scale: -1, offset: 1}}`, "", probabilities},
		{two + `, {Average: {inputs: [a, b]}}`, "", probabilities},
		{two + `, {Add: {inputs: [a, b]}}, {Rescaling: 0.5}`, "", probabilities},
		{two + `, {Concatenate: {inputs: [a, b]}}`, "", probabilities},
		{two + `, {Add: {inputs: [a, b]}}`, "", "unknown"},
		{`{Dense: {units: 4, activation: sigmoid}}, {Reshape: [2, 2, 1]}, GlobalMaxPooling2D`, "", probabilities},
		{`{Dense: {units: 3, activation: sigmoid}}, {Activation: linear}`, "", probabilities},
		{`{Dense: {units: 3, activation: softmax}}, {Activation: linear}`, "", probabilities},
		{`{Dense: 1}, {Rescaling: {scale: 0.2, offset: 0.5}}, {ReLU: {max_value: 1}}`, "", probabilities},
		{sigmoid, `{binary_crossentropy: {from_logits: true}}`, probabilities},
		{sigmoid + `, {Dense: 1}`, "", logits},
		{`{Dense: 3}, BatchNormalization`, "", logits},
		{`{Dense: 1}`, `{binary_crossentropy: {from_logits: false}}`, probabilities},
		{`{Dense: {units: 1, activation: tanh}}`, "", "unknown"},
		{`{Dense: {units: 3, activation: relu}}`, "", "unknown"},
		{`{Dense: {units: 3, activation: relu}}`, `{categorical_crossentropy: {from_logits: true}}`, logits},
	} {
		d, path := describe(newModel(t, "[Flatten, "+c.head+"]", 2, 2, 3)), filepath.Join(t.TempDir(), "model.h5")
		if c.loss != "" {
			d.Compile = new(config.Default().Compile)
			testkit.Must(t, schema.Unmarshal([]byte("loss: "+c.loss), d.Compile))
		}
		testkit.Must(t, d.Save(path, false))
		classifier, err := Load(path, Options{})
		if got := readAs(t, classifier, err); got != c.want {
			t.Errorf("%s with the loss %q: read as %s, want %s", c.head, c.loss, got, c.want)
		}
	}
}

func TestAStatementOfTheOutputsIsStored(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "tanh.h5")
	testkit.Must(t, describe(newModel(t, `[Flatten, {Dense: {units: 1, activation: tanh}}]`, 2, 2, 3)).Save(path, false))
	for _, kind := range []outputKind{probabilities, logits} {
		d, err := Read(path, Options{Set: []string{"outputs=" + string(kind)}})
		testkit.Must(t, err)
		for _, name := range formats {
			exported := filepath.Join(t.TempDir(), name)
			testkit.Must(t, d.Save(exported, false))
			if c, err := Load(exported, Options{}); readAs(t, c, err) != kind {
				t.Errorf("%s lost outputs=%s", name, kind)
			}
		}
	}
	_, err := New(smallClassifier(t), Options{Set: []string{"outputs=logits"}})
	wantError(t, err, "are probabilities")
	_, err = Read(path, Options{Set: []string{"outputs=odds"}})
	wantError(t, err, "probabilities or logits")
}

func TestUnboundedProbabilitiesKeepTheirOrder(t *testing.T) {
	testkit.Close(t, "one", intoUnit([]float32{1.5}, task.ForOutputs(1)), []float32{1}, 0)
	testkit.Close(t, "several", intoUnit([]float32{-1, 2, 0}, task.ForOutputs(3)), []float32{0, 0.75, 0.25}, 1e-6)
}

func checkHeadsOfSignatures(t *testing.T, folder string) {
	for name, want := range map[string]outputKind{
		"logit": logits, "averaged": probabilities, "sigmoids": probabilities, "log_softmax": logits, "tanh": "unknown", "relu": "unknown",
		"hidden_sigmoid": probabilities, "hidden_sigmoids": probabilities, "hidden_logit": logits, "hidden_tanh": "unknown",
	} {
		c, err := Load(filepath.Join(folder, name), rawPixels)
		if got := readAs(t, c, err); got != want {
			t.Errorf("%s: read as %s, want %s", name, got, want)
		}
	}
}

// checkInputsOfSignatures gives one photo to four models that compute the same from floats, uint8 and files.
func checkInputsOfSignatures(t *testing.T, folder string) {
	var asTIFF bytes.Buffer
	testkit.Must(t, tiff.Encode(&asTIFF, plainImage(40), nil))
	paths := []string{filepath.Join(t.TempDir(), "photo.png"), filepath.Join(t.TempDir(), "photo.tif"), filepath.Join(t.TempDir(), "text.png")}
	for i, content := range [][]byte{pngFile(t, 40), asTIFF.Bytes(), []byte("text")} {
		testkit.Must(t, os.WriteFile(paths[i], content, 0o666))
	}
	// The photo's channels have the means 40, 215 and 124, which write_heads multiplies by its kernel.
	want := task.ForOutputs(3).Probabilities(nil, []float32{-481.0 / 255, 383.0 / 255, 111.0 / 255}, true)
	for _, name := range []string{"rescaling", "uint8", "files", "file"} {
		exported := filepath.Join(t.TempDir(), name)
		testkit.Must(t, load(t, filepath.Join(folder, name), Options{}).Save(exported, false))
		c := load(t, exported, Options{})
		results := slices.Collect(c.ClassifyFiles(t.Context(), paths))
		decoded, err := c.ClassifyImage(t.Context(), plainImage(40))
		testkit.Must(t, errors.Join(err, results[0].Err, results[1].Err))
		for _, result := range []Result{decoded, results[0].Result, results[1].Result} {
			testkit.Close(t, name, result.Scores, []float32{float32(want[0]), float32(want[1]), float32(want[2])}, 1e-5)
		}
		if !errors.Is(results[2].Err, preprocessing.ErrNotImage) {
			t.Errorf("%s: a text file gave %v", name, results[2].Err)
		}
	}
	for name, words := range map[string]string{"rescaling": "twice", "normalization": "twice", "uint8": "uint8"} {
		_, err := Load(filepath.Join(folder, name), Options{Set: []string{"preprocess.rescale=1/255"}})
		wantError(t, err, words)
	}
}
