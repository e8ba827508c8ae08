package savedmodels

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestResults(t *testing.T) {
	ln3 := float32(math.Log(3))
	for _, c := range []struct {
		head       string
		scores     []float32
		label      string
		confidence float64
	}{
		{`{Dense: {units: 2, activation: softmax}}`, []float32{0.25, 0.75}, "1", 0.75},
		{`{Dense: {units: 2, activation: softmax}}, {Reshape: [1, 2]}, Flatten`, []float32{0.25, 0.75}, "1", 0.75},
		{`{Dense: 2}`, []float32{500 + ln3, 500}, "0", 0.75},
		{`{Dense: {units: 2, activation: sigmoid}}`, []float32{0.9, 0.8}, "0", 0.9},
		{`{Dense: {units: 1, activation: sigmoid}}`, []float32{0.25}, "0", 0.75},
		{`{Dense: {units: 1, activation: sigmoid}}`, []float32{0.5}, "0", 0.5},
		{`{Dense: {units: 1, activation: sigmoid}}, {Dropout: 0.1}`, []float32{0.6}, "1", 0.6},
		{`{Dense: 1}`, []float32{0.1}, "1", 0.52498},
		{`{Dense: 1}`, []float32{-ln3}, "0", 0.75},
	} {
		result := start(t, describe(newModel(t, "[Flatten, "+c.head+"]", 2, 2, 3))).Result(c.scores)
		if result.Label != c.label || math.Abs(result.Confidence-c.confidence) > 1e-4 {
			t.Errorf("%s with %v: got %+v, want %s at %v", c.head, c.scores, result, c.label, c.confidence)
		}
	}
}

func TestAModelWithoutARecipeNeedsItsScaling(t *testing.T) {
	for first, known := range map[string]bool{
		`Identity`:           false,
		`{Rescaling: 1/255}`: true,
		`{Rescaling: {scale: 1/127.5, offset: -1}}`:                         true,
		`{Resizing: {height: 3, width: 3}}, RandomFlip, {Rescaling: 1/255}`: true,
		`{Rescaling: {scale: 1, offset: 255}}`:                              false,
		`{Dense: 3}, {Rescaling: 1/255}`:                                    false,
	} {
		path := filepath.Join(t.TempDir(), "model.h5")
		testkit.Must(t, (&Description{Model: newModel(t, "["+first+", Flatten, {Dense: 2}]", 4, 4, 1)}).Save(path, false))
		for _, set := range [][]string{nil, {"preprocess.interpolation=bilinear", "data.classes=[a, b]"}} {
			c, err := Load(path, Options{Set: set})
			if err == nil {
				testkit.Must(t, c.Close())
			}
			if known && err != nil || !known && !errors.Is(err, ErrScalingUnknown) {
				t.Errorf("%s with %q: got error %v", first, set, err)
			}
		}
		if recipe := load(t, path, rawPixels).Recipe; recipe.Shape() != [3]int{4, 4, 1} {
			t.Errorf("%s: the recipe gives %v", first, recipe.Shape())
		}
	}
}

func TestOverrides(t *testing.T) {
	d := smallClassifier(t)
	for override, words := range map[string]string{
		"fit.epochs=3":                       "only preprocess.*",
		"preprocess.rescal=1":                `did you mean "rescale"`,
		"preprocess.target_size=9":           "[8 8 3]",
		"data.classes=[a, b]":                "3 names",
		"data.classes=[a, b, a]":             "twice",
		"preprocess.featurewise_center=true": "preprocess.mean",
	} {
		_, err := New(d, Options{Set: []string{override}})
		wantError(t, err, words)
	}
	c, err := New(d, Options{Set: []string{"preprocess.rescale=0.5", "data.classes=[x, y, z]"}})
	testkit.Must(t, err)
	defer c.Close()
	if c.Recipe.Rescale != 0.5 || c.Classes[0] != "x" || d.Preprocess.Rescale != 1.0/255 || d.Classes[0] != "a" {
		t.Errorf("the classifier has %v and %q, and its description %v and %q", c.Recipe.Rescale, c.Classes, d.Preprocess.Rescale, d.Classes)
	}
}

func TestInputsWithoutChannelsAreImagesToo(t *testing.T) {
	var outputs [][]float32
	for _, input := range [][]int{{4, 4, 1}, {4, 4}, {16}} {
		result, err := start(t, describe(newModel(t, `[Flatten, {Dense: 3}]`, input...))).ClassifyImage(t.Context(), plainImage(9))
		testkit.Must(t, err)
		outputs = append(outputs, result.Scores)
		testkit.Close(t, fmt.Sprint(input), result.Scores, outputs[0], 1e-6)
	}
}

func TestPredictSplitsAndChecksBatches(t *testing.T) {
	c := start(t, describe(newModel(t, `[Flatten, {Dense: {units: 3, activation: softmax, activity_regularizer: l2}}]`, 2, 2, 3)))
	images := noise(7*12, 1)
	whole := predict(t, c, images)
	c.runner.maxBatch = 3
	split := predict(t, c, images)
	testkit.Close(t, "split", slices.Concat(split.Output, split.Logits), slices.Concat(whole.Output, whole.Logits), 1e-6)
	testkit.Close(t, "penalty", []float32{split.Penalty}, []float32{whole.Penalty}, 1e-6)
	if empty := predict(t, c, nil); len(empty.Output) != 0 {
		t.Errorf("no images gave %v", empty.Output)
	}
	wrong, err := tf.NewTensor[float32](1, 2, 6)
	testkit.Must(t, err)
	_, err = c.Predict(wrong)
	wantError(t, err, "(None, 2, 2, 3)")
	wrong.Free()
	_, err = c.Predict(wrong)
	wantError(t, err, "freed")
}

func TestClassifyFiles(t *testing.T) {
	c, folder := start(t, smallClassifier(t)), t.TempDir()
	paths := make([]string, 3*filesAtOnce+1)
	for i := range paths {
		paths[i] = filepath.Join(folder, strconv.Itoa(i))
		if file := pngFile(t, i); i%10 != 5 {
			testkit.Must(t, os.WriteFile(paths[i], file[:len(file)/max(1, 2-i%10)], 0o666)) // some are missing, and some cut in half
		}
	}
	results := slices.Collect(c.ClassifyFiles(t.Context(), paths))
	if len(results) != len(paths) {
		t.Fatalf("got %d results for %d files", len(results), len(paths))
	}
	for i, result := range results {
		if result.Path != paths[i] || (result.Err != nil) != (i%5 == 0) {
			t.Fatalf("result %d is %+v", i, result)
		}
		if want, _ := c.ClassifyImage(t.Context(), plainImage(i)); result.Err == nil {
			testkit.Close(t, result.Path, result.Scores, want.Scores, 1e-5)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results = nil
	for result := range c.ClassifyFiles(ctx, paths) {
		if results = append(results, result); len(results) == 3 {
			cancel()
		}
	}
	if len(results) != 4 || !errors.Is(results[3].Err, context.Canceled) {
		t.Errorf("cancelling after 3 results gave %+v", results)
	}
	if _, err := c.Classify(ctx, pngFile(t, 0)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Classify gave %v", err)
	}
}

func TestScoresThatAreNotNumbersAreAnError(t *testing.T) {
	d := smallClassifier(t)
	d.Model.Output().Weights[1].Values[0] = float32(math.NaN())
	_, err := start(t, d).Classify(t.Context(), pngFile(t, 1))
	wantError(t, err, "not finite")
}

func TestManyGoroutinesLoadClassifyAndClose(t *testing.T) {
	folder := saveAll(t, smallClassifier(t))
	c := load(t, folder, Options{Threads: 2})
	var group sync.WaitGroup
	for shade := range 16 {
		file := pngFile(t, 15*shade)
		want, err := c.Classify(t.Context(), file)
		testkit.Must(t, err)
		group.Go(func() {
			if _, err := Read(filepath.Join(folder, formats[shade%len(formats)]), Options{}); err != nil {
				t.Error(err)
			}
			for range 30 {
				if got, err := c.Classify(t.Context(), file); err != nil || got.Label != want.Label || !slices.Equal(got.Scores, want.Scores) {
					t.Errorf("got %+v and %v, want %+v", got, err, want)
				}
			}
		})
	}
	group.Wait()
	for range 8 {
		group.Go(func() {
			for err := error(nil); err == nil; { // until the classifier says that it is closed
				_, err = c.ClassifyImage(t.Context(), plainImage(1))
			}
		})
	}
	testkit.Must(t, c.Close())
	group.Wait()
}

func TestReloadingKeepsMemoryFlat(t *testing.T) {
	// The weights take 1.2 MB, so keeping them would cost 240 MB.
	folder := saveAll(t, describe(newModel(t, `[{Conv2D: {filters: 8, kernel_size: 3}}, Flatten, {Dense: 128}, {Dense: 3}]`, 19, 19, 3)))
	opaque := filepath.Join(saveAll(t, &load(t, folder, Options{}).Description), "saved_model")
	testkit.Must(t, os.Remove(filepath.Join(opaque, architectureFile)))
	paths := []string{folder, filepath.Join(folder, "model.keras"), filepath.Join(folder, "saved_model"), opaque}
	reload := func(times int) float64 {
		for i := range times {
			c, err := Load(paths[i%len(paths)], Options{})
			testkit.Must(t, err)
			_, err = c.ClassifyImage(t.Context(), plainImage(i))
			testkit.Must(t, errors.Join(err, c.Close()))
		}
		return testkit.ResidentMB(t)
	}
	before, after := reload(40), reload(200)
	t.Logf("resident memory went from %.0f to %.0f MB", before, after)
	if after-before > 30 {
		t.Error("that is more than 30 MB of growth")
	}
}
