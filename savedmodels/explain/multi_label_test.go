package explain

import (
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Red and green both lie on the left, so a comparison with rivals would leave neither its heat there.
func TestALabelIsExplainedWithoutRivals(t *testing.T) {
	model, err := layers.NewModel("colours", layers.Shape{4, 4, 3})
	testkit.Must(t, err)
	for _, written := range []string{"Conv2D: {filters: 3, kernel_size: 1}", "GlobalAveragePooling2D", "Dense: {units: 3, activation: sigmoid}"} {
		_, err := model.Add(spec(t, written))
		testkit.Must(t, err)
	}
	identity := []float32{1, 0, 0, 0, 1, 0, 0, 0, 1}
	for i, values := range [][]float32{identity, {0, 0, 0}, identity, {-0.2, -0.2, -0.2}} {
		model.Weights()[i].Values = values
	}
	classifier, err := savedmodels.New(&savedmodels.Description{Model: model, Classes: []string{"red", "green", "blue"}, Thresholds: []float64{0.5, 0.5, 0.5},
		Preprocess: new(config.Preprocess{TargetSize: [2]int{4, 4}, Rescale: 1.0 / 255}.WithDefaults())}, savedmodels.Options{})
	testkit.Must(t, err)
	defer classifier.Close()
	photo := image.NewRGBA(image.Rect(0, 0, 4, 4))
	for i := range 16 {
		level := uint8(255 * (1 - i%4/2))
		photo.SetRGBA(i%4, i/4, color.RGBA{level, level, 0, 255})
	}
	e := start(t, classifier, "")
	for class, name := range classifier.Classes {
		got, err := e.Explain(t.Context(), pngOf(t, photo), class)
		testkit.Must(t, err)
		shown := name != "blue"
		if got.Result.Label != name || !slices.Equal(got.Result.Labels, []string{"red", "green"}) || (leftShare(got.Heat) == 1) != shown {
			t.Errorf("%s: got %+v with the heat %v", name, got.Result, got.Heat.Values)
		}
	}
}
