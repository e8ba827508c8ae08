package savedmodels

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var rawPixels = Options{Set: []string{"preprocess.rescale=1"}}

func noise(count int, scale float32) []float32 {
	random := rand.New(rand.NewPCG(uint64(count), 0))
	values := make([]float32, count)
	for i := range values {
		values[i] = scale * random.Float32()
	}
	return values
}

// newModel builds a YAML list of layers, with no weight left at a value that would hide a mix-up.
func newModel(t testing.TB, written string, input ...int) *layers.Model {
	t.Helper()
	var specs []config.Spec
	testkit.Must(t, schema.Unmarshal([]byte(written), &specs))
	model, err := layers.NewModel("my model/1", input)
	testkit.Must(t, err)
	for _, spec := range specs {
		_, err := model.Add(spec)
		testkit.Must(t, err)
	}
	model.Initialize(1)
	random := rand.New(rand.NewPCG(1, 2))
	for _, weight := range model.Weights() {
		for i := range weight.Values {
			if weight.Name != "count" && !strings.HasSuffix(weight.Name, "kernel") {
				weight.Values[i] += 0.3 * random.Float32()
			}
		}
	}
	return model
}

// describe gives a model the recipe of its input's size, with pixels scaled by 1/255.
func describe(model *layers.Model, classes ...string) *Description {
	d := &Description{Model: model, Classes: classes}
	d.Preprocess = new(d.defaultPreprocess())
	d.Preprocess.Rescale = 1.0 / 255
	return d
}

func smallClassifier(t testing.TB) *Description {
	return describe(newModel(t, `[{Conv2D: {filters: 4, kernel_size: 3, activation: relu}}, Flatten, {Dense: {units: 3, activation: softmax}}]`, 8, 8, 3),
		"a", "b", "c")
}

func start(t testing.TB, d *Description) *Classifier {
	t.Helper()
	c, err := New(d, Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func load(t testing.TB, path string, options Options) *Classifier {
	t.Helper()
	c, err := Load(path, options)
	testkit.Must(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func predict(t testing.TB, c *Classifier, images []float32) network.Prediction {
	t.Helper()
	batch, err := tf.TensorOf(images, append([]int{len(images) / c.imageShape().Size()}, c.imageShape()...)...)
	testkit.Must(t, err)
	defer batch.Free()
	prediction, err := c.Predict(batch)
	testkit.Must(t, err)
	return prediction
}

func plainImage(shade int) image.Image {
	img := image.NewRGBA(image.Rect(0, 0, 5, 4))
	for i := range 20 {
		img.Set(i%5, i/5, color.RGBA{uint8(shade), uint8(255 - shade), uint8(shade * i), 255})
	}
	return img
}

func pngFile(t testing.TB, shade int) []byte {
	var file bytes.Buffer
	testkit.Must(t, png.Encode(&file, plainImage(shade)))
	return file.Bytes()
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one with %q", err, word)
		}
	}
}
