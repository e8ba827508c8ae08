package keras_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training"
)

// savedApplication is a classifier that one Keras saved in every format, in files whose names begin with Stem.
type savedApplication struct {
	Name, Stem   string
	ScalesItself bool
	Outputs      []float32
	images       []float32
}

func TestSavedApplications(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, shapes.Draw(filepath.Join(dir, "images"), 2, 8, 1))
	var made struct {
		Images []float32
		Saved  []savedApplication
	}
	testkit.Python(t, "testdata/applications.py", map[string]any{"Dir": dir}, &made)
	exported := map[string][]float32{}
	for i, saved := range made.Saved {
		t.Run(saved.Stem, func(t *testing.T) {
			saved.Stem, saved.images = filepath.Join(dir, saved.Stem), made.Images
			saved.testReading(t)
			saved.testAsWeights(t)
			// The two Keras versions take turns, and give the same layers.
			if i%2 == i/2%2 {
				exported[saved.Stem+"_tuned"] = saved.tuneAndExport(t, filepath.Join(dir, "images"))
			}
		})
	}
	var inKeras map[string][][]float32
	testkit.Python(t, "testdata/applications.py", map[string]any{"Dir": dir, "Exports": slices.AppendSeq([]string{}, maps.Keys(exported))}, &inKeras)
	for stem, want := range exported {
		for i, loader := range []string{"Keras 3 on .keras", "Keras 3 on .h5", "Keras 2 on .h5"} {
			testkit.Close(t, filepath.Base(stem)+", "+loader, inKeras[stem][i], want, 1e-4)
		}
	}
}

func (s savedApplication) outputsOf(t *testing.T, model *layers.Model) []float32 {
	predictor, err := network.NewPredictor(model, network.Options{})
	testkit.Must(t, err)
	defer predictor.Close()
	batch, err := tf.TensorOf(s.images, append([]int{2}, model.Input().Shape...)...)
	testkit.Must(t, err)
	defer batch.Free()
	prediction, err := predictor.Predict(batch)
	testkit.Must(t, err)
	return prediction.Output
}

var savedEndings = []string{".h5", ".keras", "_nested.h5", "_nested.keras", ".weights.h5"}

func (s savedApplication) testReading(t *testing.T) {
	if dependence := testkit.RelativeError(s.Outputs[:4], s.Outputs[4:]); dependence < 0.01 {
		t.Errorf("another image changes the outputs by only %.2g; choose other random weights", dependence)
	}
	for _, ending := range savedEndings {
		var options savedmodels.Options
		if ending == ".weights.h5" {
			options.Architecture = s.Stem + ".json"
		}
		read, err := savedmodels.Read(s.Stem+ending, options)
		testkit.Must(t, err)
		testkit.Close(t, ending, s.outputsOf(t, read.Model), s.Outputs, 1e-4)
	}
	classifier, err := savedmodels.Load(s.Stem+"_nested.keras", savedmodels.Options{})
	if err == nil {
		classifier.Close()
	}
	if (err == nil) != s.ScalesItself {
		t.Errorf("with no scaling stated, got the error %v", err)
	}
	_, err = savedmodels.Read(s.Stem+"_nested.keras", savedmodels.Options{Set: []string{"preprocess.rescale=1/255"}})
	if twice := err != nil && strings.Contains(err.Error(), "twice"); twice != s.ScalesItself {
		t.Errorf("with a rescale, got the error %v", err)
	}
}

// testAsWeights loads each file into a model without nesting, as `weights:` does.
func (s savedApplication) testAsWeights(t *testing.T) {
	read, err := savedmodels.Read(s.Stem+".h5", savedmodels.Options{})
	testkit.Must(t, err)
	want := read.Model.Weights()
	for _, ending := range savedEndings {
		var model *layers.Model
		if slices.Contains(applications.Names(), s.Name) {
			cfg, err := config.Parse(fmt.Appendf(nil, "{preprocess: {target_size: 75}, model: {layers: [%s: {weights: %q, include_top: false}]}}", s.Name, s.Stem+ending))
			testkit.Must(t, err)
			built, err := savedmodels.Build(t.Context(), cfg)
			testkit.Must(t, err)
			testkit.Must(t, built.LoadWeights(t.Context(), func(string) {}))
			model = built.Model
		} else {
			again, err := savedmodels.Read(s.Stem+".h5", savedmodels.Options{})
			testkit.Must(t, err)
			model = again.Model.Until(again.Model.Output().Inputs[0])
			for _, weight := range model.Weights() {
				weight.Values = nil
			}
			testkit.Must(t, savedmodels.LoadWeights(model, s.Stem+ending))
		}
		if !slices.EqualFunc(model.Weights(), want[:len(want)-2], func(a, b *layers.Weight) bool { return slices.Equal(a.Values, b.Values) }) {
			t.Errorf("%s gives a base other weights", ending)
		}
	}
}

// tuneAndExport trains for one step, and returns the outputs that the exports must give.
func (s savedApplication) tuneAndExport(t *testing.T, images string) []float32 {
	cfg, err := config.Parse(fmt.Appendf(nil, "model: {from: %q, train_batch_norm: false, layers: [Softmax]}", s.Stem+"_nested.keras"),
		"data.train="+images, "preprocess.rescale=1", "fit.epochs=1", "compile.optimizer={Adam: 1e-5}")
	testkit.Must(t, err)
	result, err := training.Train(t.Context(), cfg, training.Options{Dir: t.TempDir()})
	testkit.Must(t, err)
	tuned, err := savedmodels.Read(result.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	before, err := savedmodels.Read(s.Stem+"_nested.keras", savedmodels.Options{})
	testkit.Must(t, err)
	first := before.Model.Nodes[slices.IndexFunc(before.Model.Nodes, func(node *layers.Node) bool { return node.Class == "Conv2D" })]
	if slices.Equal(tuned.Model.Node(first.Name).Weights[0].Values, first.Weights[0].Values) {
		t.Errorf("training has not changed %s", first.Name)
	}
	tuned.Model = tuned.Model.Until(tuned.Model.Output().Inputs[0]) // a saturated softmax would hide a difference
	for _, ending := range []string{".h5", ".keras"} {
		testkit.Must(t, tuned.Save(s.Stem+"_tuned"+ending, false))
	}
	return s.outputsOf(t, tuned.Model)
}
