package savedmodels_test

import (
	"image"
	"path/filepath"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestRawPixelsGetTheScoresOfTheirPhoto(t *testing.T) {
	model, err := layers.NewModel("padded", layers.Shape{6, 6, 3})
	testkit.Must(t, err)
	for _, spec := range []config.Spec{config.Named("Conv2D", config.Args{"filters": 4, "kernel_size": 3, "padding": "same"}),
		config.Named("Flatten", nil), config.Named("Dense", config.Args{"units": 3})} {
		_, err := model.Add(spec)
		testkit.Must(t, err)
	}
	model.Initialize(1)
	photo := image.NewRGBA(image.Rect(0, 0, 6, 6))
	var pixels []float32
	for i := range photo.Pix {
		if photo.Pix[i] = 255; i%4 < 3 {
			photo.Pix[i] = uint8(i * 37)
			pixels = append(pixels, float32(photo.Pix[i]))
		}
	}
	batch, err := tf.TensorOf(pixels, 1, 6, 6, 3)
	testkit.Must(t, err)
	defer batch.Free()
	for ending, recipe := range map[string]config.Preprocess{
		"caffe.h5": {PreprocessInput: "caffe"}, "torch.keras": {PreprocessInput: "torch"}, "tf": {PreprocessInput: "tf"},
		"fitted": {Rescale: 1.0 / 255, Mean: []float64{0.2, 0.4, 0.5}, Std: []float64{0.3}},
	} {
		recipe.TargetSize, recipe.ColorMode, recipe.Interpolation = [2]int{6, 6}, "rgb", "nearest"
		original := &savedmodels.Description{Model: model, Preprocess: &recipe}
		before, err := savedmodels.New(original, savedmodels.Options{})
		testkit.Must(t, err)
		defer before.Close()
		want, err := before.ClassifyImage(t.Context(), photo)
		testkit.Must(t, err)

		raw, err := original.ForRawPixels()
		testkit.Must(t, err)
		path := filepath.Join(t.TempDir(), ending)
		testkit.Must(t, raw.Save(path, false))
		after, err := savedmodels.Load(path, savedmodels.Options{})
		testkit.Must(t, err)
		defer after.Close()
		fromPixels, err := after.Predict(batch)
		testkit.Must(t, err)
		testkit.Close(t, ending+", pixels", fromPixels.Output, want.Scores, 1e-5)
		fromPhoto, err := after.ClassifyImage(t.Context(), photo)
		testkit.Must(t, err)
		testkit.Close(t, ending+", photo", fromPhoto.Scores, want.Scores, 1e-5)

		recipe.SamplewiseCenter = true
		if _, err := original.ForRawPixels(); err == nil || !strings.Contains(err.Error(), "cannot be written as layers") {
			t.Errorf("a sample-wise recipe gave %v", err)
		}
	}
}
