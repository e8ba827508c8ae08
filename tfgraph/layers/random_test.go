package layers_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"gonum.org/v1/gonum/stat"
)

func trainingOutput(t *testing.T, layer string, images []float32, shape ...int) []float32 {
	t.Helper()
	var spec config.Spec
	testkit.Must(t, schema.Unmarshal([]byte(layer), &spec))
	model, err := layers.NewModel("random", shape[1:])
	testkit.Must(t, err)
	_, err = model.Add(spec)
	testkit.Must(t, err)
	net := network.New(model, network.Options{})
	pass := net.Forward(network.Mode{Training: true, Seed: tf.Const(net.Graph, []int64{1, 2}, 2)})
	session, err := net.Start()
	testkit.Must(t, err)
	defer session.Close()
	batch, err := tf.TensorOf(images, shape...)
	testkit.Must(t, err)
	defer batch.Free()
	prediction, err := pass.Predict(session, batch)
	testkit.Must(t, err)
	return prediction.Output
}

func TestRandomLayersWithOneChoiceEqualKeras(t *testing.T) {
	written := []json.RawMessage{
		[]byte(`{"RandomRotation": {"factor": [0.1, 0.1]}}`),
		[]byte(`{"RandomRotation": {"factor": [-0.3, -0.3], "fill_mode": "constant", "fill_value": 7, "interpolation": "nearest"}}`),
		[]byte(`{"RandomZoom": {"height_factor": [0.3, 0.3], "fill_mode": "wrap"}}`),
		[]byte(`{"RandomZoom": {"height_factor": [-0.2, -0.2], "width_factor": [0.4, 0.4]}}`),
		[]byte(`{"RandomTranslation": {"height_factor": [0.2, 0.2], "width_factor": [-0.35, -0.35], "fill_mode": "nearest"}}`),
		[]byte(`{"RandomBrightness": {"factor": [0.25, 0.25]}}`),
		[]byte(`{"RandomBrightness": {"factor": [-0.5, -0.5], "value_range": [10, 200]}}`),
	}
	shape, random := []int{2, 7, 10, 3}, rand.New(rand.NewPCG(1, 1))
	images := make([]float32, layers.Shape(shape).Size())
	for i := range images {
		images[i] = 255 * random.Float32()
	}
	var wanted [][]float32
	testkit.Python(t, "testdata/random_layers.py", map[string]any{"layers": written, "images": images, "shape": shape}, &wanted)
	for i, layer := range written {
		testkit.Close(t, string(layer), trainingOutput(t, string(layer), images, shape...), wanted[i], 1e-4)
	}
}

func TestRandomLayersDrawForEachImage(t *testing.T) {
	const count = 4000
	image := []float32{100, 120, 140, 160} // 2x2
	uniform := func(width float64) float64 { return width / math.Sqrt(12) }
	for layer, want := range map[string]struct{ mean, deviation float64 }{ // of the first pixel
		`{RandomFlip: horizontal}`: {110, 10},
		`{RandomFlip: vertical}`:   {120, 20},
		`RandomFlip`:               {130, math.Sqrt(500)},
		`{RandomBrightness: 0.2}`:  {100, uniform(0.4 * 255)},
		`{RandomContrast: 0.5}`:    {100, uniform(30)},
		`{RandomZoom: [-1, 0]}`:    {115, uniform(30)},
		`{GaussianNoise: 0.5}`:     {100, 0.5},
		`{GaussianDropout: 0.2}`:   {100, 50},
		`{RandomTranslation: {height_factor: [-0.5, 0], width_factor: [-0.5, 0]}}`: {130, math.Hypot(uniform(40), uniform(20))},
	} {
		var first []float64
		for output := range slices.Chunk(trainingOutput(t, layer, slices.Repeat(image, count), count, 2, 2, 1), len(image)) {
			first = append(first, float64(output[0]))
		}
		mean, deviation := stat.MeanStdDev(first, nil)
		if math.Abs(mean-want.mean) > 4*want.deviation/math.Sqrt(count) || math.Abs(deviation/want.deviation-1) > 0.05 {
			t.Errorf("%s: mean %.3f and deviation %.3f, want %+v", layer, mean, deviation, want)
		}
	}
}
