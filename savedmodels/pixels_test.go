package savedmodels

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

func TestPixelsGiveTheScoresOfFloats(t *testing.T) {
	d, path := smallClassifier(t), filepath.Join(t.TempDir(), "photo.png")
	d.Preprocess.PreprocessInput = "caffe"
	testkit.Must(t, os.WriteFile(path, pngFile(t, 70), 0o666))
	c, err := New(d, Options{Device: config.DeviceCPU, StockOps: true, pixels: true})
	testkit.Must(t, err)
	defer c.Close()

	results := slices.Collect(c.ClassifyFiles(t.Context(), []string{path + "-absent", path}))
	want, err := c.Classify(t.Context(), pngFile(t, 70))
	testkit.Must(t, err)
	if testkit.Close(t, "a file", results[1].Scores, want.Scores, 1e-6); !c.TakesPixels() || results[0].Err == nil {
		t.Errorf("takes pixels: %v; an absent file gave %v", c.TakesPixels(), results[0].Err)
	}

	const images = 5
	c.runner.maxBatch = 2
	var pixels []uint8
	for _, level := range noise(images*8*8*3, 256) {
		pixels = append(pixels, uint8(level))
	}
	inputs := make([]float32, len(pixels))
	c.Recipe.Normalize(inputs, &preprocessing.Pixels{Height: images * 8, Width: 8, Channels: 3, Data: pixels})
	batch, err := tf.TensorOf(pixels, images, 8, 8, 3)
	testkit.Must(t, err)
	defer batch.Free()
	got, err := c.Predict(batch)
	testkit.Must(t, err)
	testkit.Close(t, "a batch in parts", got.Logits, predict(t, c, inputs).Logits, 0)
}
