package calibration

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	_ "github.com/staghorn-ml/staghorn/internal/startup"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

func modelOf(t *testing.T, input layers.Shape, list string) *layers.Model {
	parsed, err := config.Parse([]byte("model: {layers: [" + list + "]}"))
	testkit.Must(t, err)
	model, err := layers.NewModel("model", input)
	testkit.Must(t, err)
	for _, spec := range parsed.Model.Layers {
		_, err := model.Add(spec)
		testkit.Must(t, err)
	}
	model.Initialize(1)
	return model
}

// imagesFor returns a batch whose images differ in the means of their channels.
func imagesFor(t *testing.T, model *layers.Model, seed uint64) *tf.Tensor {
	shape, random := model.Input().Shape, rand.New(rand.NewPCG(seed, 0))
	batch, err := tf.NewTensor[float32](append([]int{48}, shape...)...)
	testkit.Must(t, err)
	t.Cleanup(batch.Free)
	for image := range slices.Chunk(batch.Floats(), shape.Size()) {
		for i := range image {
			if image[i] = float32(random.NormFloat64()); i >= shape[len(shape)-1] {
				image[i] += image[i%shape[len(shape)-1]]
			}
		}
	}
	return batch
}

func measure(t *testing.T, model *layers.Model) (*Calibration, error) {
	return Measure(t.Context(), model, network.Options{Threads: 2}, func(yield func(*tf.Tensor, error) bool) { yield(imagesFor(t, model, 1), nil) })
}

func choose(t *testing.T, model *layers.Model) Choice {
	measured, err := measure(t, model)
	testkit.Must(t, err)
	return measured.Choose()
}

// relativeError returns the error of a matrix as a share of its columns' standard deviation.
func relativeError(got, want matrix.Matrix) float64 {
	got, want = got.Clone(), want.Clone()
	got.Add(-1, want)
	center(want)
	return math.Sqrt(mean(got.ColumnSquares()) / mean(want.ColumnSquares()))
}

// errorOf compares the logits for new images with those in float32.
func errorOf(t *testing.T, model *layers.Model, options network.Options) float64 {
	logits := func(options network.Options) matrix.Matrix {
		predictor, err := network.NewPredictor(model, options)
		testkit.Must(t, err)
		defer predictor.Close()
		prediction, err := predictor.Predict(imagesFor(t, model, 2))
		testkit.Must(t, err)
		return matrix.Of(prediction.Logits, 48, len(prediction.Logits)/48)
	}
	return relativeError(logits(options), logits(network.Options{}))
}

func inIntegers(model *layers.Model, choice Choice) (names []string) {
	for _, site := range quantized.Sites(model.Lower(false)) {
		if k := choice.Kernels[site.Kernel]; k != nil && k.Input != nil && kernels.FitIntegers(k.Values, site.Channels(), site.Filters()) {
			names = append(names, site.Layer)
		}
	}
	return slices.Compact(names)
}

func TestInt8ModelsGiveNearlyTheSameLogits(t *testing.T) {
	const head = ", Dense: {units: 20, activation: softmax}"
	for _, c := range []struct {
		input    layers.Shape
		list     string
		integers []string
	}{
		{layers.Shape{8, 8, 3}, "Conv2D: {filters: 24, kernel_size: 3, activation: relu}, Conv2D: {name: a, filters: 32, kernel_size: 3, padding: same}, " +
			"BatchNormalization, ReLU, DepthwiseConv2D: {kernel_size: 3, depth_multiplier: 2}, Conv2D: {filters: 32, kernel_size: 1, groups: 2}, " +
			"SeparableConv2D: {name: b, filters: 16, kernel_size: 1, activation: swish}, GlobalAveragePooling2D" + head, []string{"a", "b"}},
		{layers.Shape{17, 32}, "LayerNormalization, MultiHeadAttention: {name: a, num_heads: 2, key_dim: 16}, Add: {inputs: [a, input_layer]}, " +
			"Dense: {name: b, units: 64, activation: gelu}, EinsumDense: {name: c, equation: 'abc,cde->abde', output_shape: [17, 2, 16]}, Flatten" + head, nil},
	} {
		model := modelOf(t, c.input, c.list)
		choice := choose(t, model)
		integers := inIntegers(model, choice)
		if len(integers) == 0 || c.integers != nil && !slices.Equal(integers, c.integers) {
			t.Errorf("%s: %q compute in integers, and %q would suffer", c.list, integers, choice.Sensitive)
		}
		for _, stock := range []bool{false, true} {
			if got := errorOf(t, model, network.Options{Int8: choice.Kernels, StockOps: stock}); got == 0 || got > 0.04 {
				t.Errorf("%s: the error is %.3g", c.list, got)
			}
		}
		for weight, kernel := range choice.Kernels {
			testkit.Close(t, weight.Name, kernel.Floats(), weight.Values, 0.1)
		}
	}
}

const twoLayers = "Dense: {name: first, units: 32}, Dense: {name: second, units: 32}, GlobalAveragePooling1D, Dense: {units: 4}"

func TestChannelsOfUnequalRangeDoNoHarm(t *testing.T) {
	model := modelOf(t, layers.Shape{30, 32}, twoLayers)
	first, second := model.Node("first").Weights[0].Values, model.Node("second").Weights[0].Values
	for i := range first {
		first[i] *= float32(math.Pow(10, float64(i%32%7-3)))
		second[i] /= float32(math.Pow(10, float64(i/32%7-3)))
	}
	for i := range 32 { // a dead channel, and one that nothing reads
		first[32*i+5], second[32*9+i] = 0, 0
	}
	choice := choose(t, model)
	if got := errorOf(t, model, network.Options{Int8: choice.Kernels}); !slices.Contains(inIntegers(model, choice), "second") || got > 0.03 {
		t.Errorf("the error is %.3g, and %q would suffer", got, choice.Sensitive)
	}
}

func TestALayerThatWouldSufferStaysInFloat(t *testing.T) {
	model := modelOf(t, layers.Shape{30, 32}, twoLayers)
	// The signal that the second layer takes is a ripple on a large offset.
	for i := range 32 {
		model.Node("first").Weights[1].Values[i] = 500
	}
	choice := choose(t, model)
	if got := errorOf(t, model, network.Options{Int8: choice.Kernels}); !slices.Contains(choice.Sensitive, "second") || got > 0.03 {
		t.Errorf("the error is %.3g, and %q would suffer", got, choice.Sensitive)
	}
	model.Node("first").Weights[1].Values[0] = float32(math.NaN())
	if _, err := measure(t, model); err == nil {
		t.Error("a model that computes NaNs was calibrated")
	}
}

func TestRefittingUndoesALinearError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(rows, columns int) matrix.Matrix {
		values := make([]float32, rows*columns)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		return matrix.Of(values, rows, columns)
	}
	const threads = matrix.Threads(2)
	head, float := Head{noise(24, 3), []float32{1, 2, 3}}, noise(300, 24)
	want := head.Logits(threads, float.RowRange(200, 300))
	errors := func(rounded matrix.Matrix) (before, after float64) {
		refitted := head.Refit(threads, float.RowRange(0, 200), rounded.RowRange(0, 200))
		return relativeError(head.Logits(threads, rounded.RowRange(200, 300)), want), relativeError(refitted.Logits(threads, rounded.RowRange(200, 300)), want)
	}
	bent := float.Clone()
	bent.Add(0.02, threads.Product(float.AsIs(), noise(24, 24).AsIs()))
	addToRows(bent, 0.1, noise(1, 24).Row(0))
	if before, after := errors(bent); after > before/10 {
		t.Errorf("a linear error of %.3g became %.3g", before, after)
	}
	noisy := float.Clone()
	noisy.Add(0.05, noise(300, 24))
	if before, after := errors(noisy); after > 1.03*before {
		t.Errorf("noise of %.3g became %.3g", before, after)
	}
	if _, after := errors(float); after > 1e-6 {
		t.Errorf("equal features got an error of %.3g", after)
	}
}

func TestEveryLayerWithAKernelCanBeCalibrated(t *testing.T) {
	for _, c := range testkit.LayerCases {
		if c.Input == nil {
			c.Input = []int{9, 8, 4}
		}
		if len(quantized.Sites(modelOf(t, c.Input, c.Layers).Lower(false))) == 0 {
			continue
		}
		model := modelOf(t, c.Input, c.Layers+", Flatten, {Dense: {units: 3}}")
		if got := errorOf(t, model, network.Options{Int8: choose(t, model).Kernels}); !(got < 0.08) {
			t.Errorf("%s: the error is %.3g", c.Layers, got)
		}
	}
}
