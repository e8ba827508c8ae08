package explain

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func start(t *testing.T, classifier *savedmodels.Classifier, layer string) *Explainer {
	t.Helper()
	e, err := New(classifier, Options{Layer: layer})
	testkit.Must(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func TestEqualsKeras(t *testing.T) {
	dir := t.TempDir()
	var cases []struct {
		Model, Layer, Read string
		Heats              [][]float32
	}
	testkit.Python(t, "testdata/gradcam.py", dir, &cases)
	photo, err := os.ReadFile(filepath.Join(dir, "photo.png"))
	testkit.Must(t, err)
	for _, c := range cases {
		classifier, err := savedmodels.Load(filepath.Join(dir, c.Model+".keras"), savedmodels.Options{})
		testkit.Must(t, err)
		e := start(t, classifier, c.Layer)
		want, err := classifier.Classify(t.Context(), photo)
		testkit.Must(t, errors.Join(err, classifier.Close()))
		if got, err := e.Explain(t.Context(), photo, Predicted); err != nil || got.Result.Index != want.Index || e.Layer != c.Read {
			t.Fatalf("%s: explained %+v at %s (%v), want class %d at %s", c.Model, got, e.Layer, err, want.Index, c.Read)
		}
		if !slices.ContainsFunc(c.Heats, func(heat []float32) bool { return slices.Max(heat) == 1 }) {
			t.Errorf("%s at %s has no heat to compare", c.Model, c.Layer)
		}
		var group sync.WaitGroup
		for class, heat := range c.Heats {
			group.Go(func() {
				got, err := e.Explain(t.Context(), photo, class)
				if err != nil {
					t.Error(err)
					return
				}
				t.Log(c.Model, c.Layer, class, testkit.RelativeError(got.Heat.Values, heat))
				testkit.Close(t, fmt.Sprint(c.Model, " ", c.Layer, " ", class), got.Heat.Values, heat, 1e-3)
			})
		}
		group.Wait()
	}
}

// brightness returns a classifier whose every weight is 1, so that bright pixels speak for class 1.
func brightness(t *testing.T, resizeMode string, specs ...config.Spec) *savedmodels.Classifier {
	t.Helper()
	model, err := layers.NewModel("brightness", layers.Shape{16, 16, 3})
	testkit.Must(t, err)
	for _, spec := range append(specs, spec(t, "Flatten"), spec(t, "Dense: {units: 1, activation: sigmoid}")) {
		_, err := model.Add(spec)
		testkit.Must(t, err)
	}
	for _, weight := range model.Weights() {
		weight.Values = slices.Repeat([]float32{1}, weight.Shape.Size())
	}
	recipe := &config.Preprocess{TargetSize: [2]int{16, 16}, ColorMode: "rgb", Rescale: 1. / 255, ResizeMode: resizeMode}
	classifier, err := savedmodels.New(&savedmodels.Description{Model: model, Preprocess: recipe}, savedmodels.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { classifier.Close() })
	return classifier
}

func spec(t *testing.T, text string) (spec config.Spec) {
	t.Helper()
	testkit.Must(t, schema.Unmarshal([]byte(text), &spec))
	return spec
}

func TestTheHeatLiesOnTheEvidence(t *testing.T) {
	photo := image.NewGray(image.Rect(0, 0, 400, 200))
	draw.Draw(photo, image.Rect(100, 0, 200, 100), image.White, image.Point{}, draw.Src)
	var file bytes.Buffer
	testkit.Must(t, png.Encode(&file, photo))
	convolution := spec(t, "Conv2D: {filters: 2, kernel_size: 1}")
	for name, c := range map[string]struct {
		classifier      *savedmodels.Classifier
		size, hot, cold image.Point
	}{
		"stretch":    {brightness(t, "", convolution), image.Pt(400, 200), image.Pt(150, 50), image.Pt(50, 50)},
		"crop":       {brightness(t, "crop", convolution), image.Pt(400, 400), image.Pt(50, 50), image.Pt(250, 50)},
		"pad":        {brightness(t, "pad", convolution), image.Pt(400, 400), image.Pt(150, 150), image.Pt(150, 50)},
		"dense only": {brightness(t, ""), image.Pt(400, 200), image.Pt(150, 50), image.Pt(50, 50)},
	} {
		got, err := start(t, c.classifier, "").Explain(t.Context(), file.Bytes(), Predicted)
		testkit.Must(t, err)
		at := func(p image.Point) color.RGBA { return got.Overlay.At(p.X, p.Y).(color.RGBA) }
		if hot, cold := at(c.hot), at(c.cold); got.Overlay.Bounds().Size() != c.size || hot.R < 200 || hot.B > 120 || cold.R > 0 || cold.B == 0 {
			t.Errorf("%s: size %v, %v on the evidence and %v beside it", name, got.Overlay.Bounds().Size(), hot, cold)
		}
	}
}

func TestRefusals(t *testing.T) {
	classifier := brightness(t, "", spec(t, "Conv2D: {filters: 2, kernel_size: 1}"))
	for layer, want := range map[string]string{"conv2": "conv2d", "dense": "must give feature maps"} {
		if _, err := New(classifier, Options{Layer: layer}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("layer %s: got %v, want %q", layer, err, want)
		}
	}
	e := start(t, classifier, "")
	if _, err := e.Explain(t.Context(), []byte("text"), Predicted); !errors.Is(err, preprocessing.ErrNotImage) {
		t.Errorf("text: got %v", err)
	}
	if _, err := e.Explain(t.Context(), nil, 2); err == nil || !strings.Contains(err.Error(), "0 to 1, got 2") {
		t.Errorf("class 2: got %v", err)
	}
}
