package savedmodels

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// branchesBase is the model of that name in write_models.py, without its top and in another order.
const branchesBase = `
- Conv2D: {name: stem, filters: 4, kernel_size: 3, padding: same}
- Conv2D: {filters: 4, kernel_size: 1}
- BatchNormalization
- Conv2D: {name: first, filters: 4, kernel_size: 1, inputs: stem}
- Conv2D: {filters: 4, kernel_size: 1}
- DepthwiseConv2D: {name: depthwise, kernel_size: 3, padding: same}
- Add: {inputs: [depthwise, batch_normalization]}
- GlobalAveragePooling2D
`

func TestFilesThatKerasWrites(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	var cases []struct {
		Path, Architecture     string
		Set                    []string
		Images, Output         []float32
		Base, Opaque, Compiled bool
	}
	testkit.Python(t, "testdata/write_models.py", folder, &cases)
	for _, c := range cases {
		t.Run(c.Path, func(t *testing.T) {
			path, options := filepath.Join(folder, c.Path), Options{Set: slices.Concat(c.Set, rawPixels.Set)}
			if c.Base {
				model := newModel(t, branchesBase, 8, 8, 3)
				testkit.Must(t, LoadWeights(model, path))
				testkit.Close(t, "features", predict(t, start(t, describe(model)), c.Images).Output, c.Output, 1e-5)
				checkMismatchesAreNamed(t, path)
				return
			}
			if c.Architecture != "" {
				options.Architecture = filepath.Join(folder, c.Architecture)
			}
			classifier := load(t, path, options)
			if classifier.Model == nil && !c.Opaque {
				t.Errorf("has no layers: %v", classifier.opaque.noLayers)
			}
			if c.Compiled && (classifier.Compile == nil || classifier.Compile.Loss.Name != "SparseCategoricalCrossentropy" || classifier.Compile.Optimizer.Name != "Adam") {
				t.Errorf("is compiled with %+v", classifier.Compile)
			}
			testkit.Close(t, "output", predict(t, classifier, c.Images).Output, c.Output, 1e-5)
			exported := filepath.Join(t.TempDir(), "again")
			testkit.Must(t, classifier.Save(exported, false))
			testkit.Close(t, "output after export", predict(t, load(t, exported, Options{}), c.Images).Output, c.Output, 1e-5)
		})
	}
	t.Run("refusals", func(t *testing.T) { checkRefusals(t, folder) })
	t.Run("heads", func(t *testing.T) { checkHeadsOfSignatures(t, filepath.Join(folder, "heads")) })
	t.Run("inputs", func(t *testing.T) { checkInputsOfSignatures(t, filepath.Join(folder, "heads")) })
	t.Run("signatures", func(t *testing.T) {
		sigmoid, logits := load(t, filepath.Join(folder, "pairs"), rawPixels), load(t, filepath.Join(folder, "k3_branches"), rawPixels)
		if p, q := sigmoid.Probabilities([]float32{0.25}), logits.Probabilities([]float32{0, 0}); p[1] != 0.25 || q[1] != 0.5 {
			t.Errorf("the probabilities are %v after a sigmoid and %v for logits", p, q)
		}
		wantError(t, logits.Save(filepath.Join(folder, "out.h5"), false), "only as a SavedModel", "no layer graph")
	})
}

func checkMismatchesAreNamed(t *testing.T, path string) {
	wantError(t, LoadWeights(newModel(t, branchesBase, 8, 8, 1), path), "stem/kernel", "[3 3 1 4]", "[3 3 3 4]")
	wantError(t, LoadWeights(newModel(t, branchesBase+"- Dense: {name: top, units: 3}\n- Dense: {name: more, units: 2}", 8, 8, 3), path), "more/kernel", "missing")
	wantError(t, LoadWeights(newModel(t, branchesBase+"- Dense: {name: top, units: 3, use_bias: false}", 8, 8, 3), path), "unused", `"top"`)
	withoutOne := newModel(t, branchesBase, 8, 8, 3)
	withoutOne.Node("depthwise").Weights = []*layers.Weight{}
	if LoadWeights(withoutOne, path) == nil {
		t.Error("a stored layer in the middle of the model was left unused without an error")
	}
}

func checkRefusals(t *testing.T, folder string) {
	for name, words := range map[string][]string{
		"lambda.h5":            {`"doubler"`, "Lambda"},
		"custom.h5":            {`"mine"`, "Mine"},
		"shared.h5":            {`"twice"`, "shared"},
		"outputs.h5":           {`"age"`, `"colour"`},
		"op.h5":                {"math.sqrt"},
		"link.h5":              {"bias:0", "another file"},
		"storage.h5":           {"bias:0", "another file"},
		"virtual.h5":           {"bias:0", "another file"},
		"hollow.h5":            {"bias:0", "damaged"},
		"elsewhere.h5":         {"no Keras weights"},
		"k3_nested.weights.h5": {"no architecture"},
		"writes":               {"refused", "WriteFile"},
		"restores":             {"refused", "RestoreV2"},
		"asset_in_signature":   {"refused", "ReadFile"},
		"asset_link":           {"refused", "InitializeTableFromTextFileV2"},
		"lists":                {"refused", "MatchingFiles"},
	} {
		_, err := Load(filepath.Join(folder, name), rawPixels)
		wantError(t, err, append(words, name)...)
	}
	if _, err := os.Stat(filepath.Join(folder, "written")); err == nil {
		t.Error("a refused model wrote its file")
	}
	squared, err := Read(filepath.Join(folder, "squared.h5"), rawPixels)
	testkit.Must(t, err)
	testkit.Must(t, squared.Save(filepath.Join(folder, "squared.keras"), false))
	for _, name := range []string{"squared.h5", "squared.keras"} {
		if _, err := Load(filepath.Join(folder, name), rawPixels); !errors.Is(err, ErrOutputsUnknown) {
			t.Errorf("%s, a linear output with a squared error: got %v", name, err)
		}
	}
	if _, err := Load(filepath.Join(folder, "k3_ops.h5"), rawPixels); !errors.Is(err, keras.ErrOpenSize) {
		t.Errorf("a model for any size, with none stated: got %v", err)
	}
}
