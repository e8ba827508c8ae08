package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/fastpath"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// quantizeAtRandom gives each op that can have one a kernel of values up to a magnitude, and each other weight noise.
// Only ops of the layer q round their input.
func quantizeAtRandom(model *layers.Model, magnitude int, random *rand.Rand) quantized.Kernels {
	for _, weight := range model.Weights() {
		for i := range weight.Values {
			weight.Values[i] = 0.5 + random.Float32()
		}
	}
	all, roundings := quantized.Kernels{}, map[*ops.Value]*ops.Quantize{}
	for _, site := range quantized.Sites(model.Lower(false)) {
		k, x := &quantized.Kernel{}, site.Inputs[0]
		for range site.Kernel.Values {
			k.Values = append(k.Values, int8(random.IntN(2*magnitude+1)-magnitude))
		}
		for range site.Filters() {
			k.Scales, k.Correction = append(k.Scales, (1+random.Float32())/5000), append(k.Correction, normal(random))
		}
		if site.Layer == "q" && site.Kernel.Name != "attention_output/kernel" {
			if roundings[x] == nil {
				roundings[x] = &ops.Quantize{}
				for range site.Channels() {
					roundings[x].Factors = append(roundings[x].Factors, 20+40*random.Float32())
					roundings[x].Zeros = append(roundings[x].Zeros, uint8(random.IntN(256)))
				}
			}
			k.Input = roundings[x]
		}
		all[site.Kernel] = k
	}
	return all
}

func TestInt8OnTheFastPathEqualsStockOps(t *testing.T) {
	image, tokens := layers.Shape{9, 7, 24}, layers.Shape{11, 32}
	for _, c := range []struct {
		input     layers.Shape
		list      string
		magnitude int
		fused     bool
	}{
		{image, "Conv2D: {name: q, filters: 20, kernel_size: 3, padding: same}, BatchNormalization, ReLU, MaxPooling2D", 16, true},
		{image, "ZeroPadding2D, Conv2D: {name: q, filters: 32, kernel_size: 3, strides: 2, use_bias: false, activation: swish}, DepthwiseConv2D: {kernel_size: 3}", 16, true},
		{image, "Conv2D: {name: q, filters: 24, kernel_size: 1}, BatchNormalization: {name: b}, Add: {inputs: [b, input_layer]}, ReLU", 16, true},
		{image, "Conv2D: {name: q, filters: 16, kernel_size: 1, strides: 2, activation: tanh}", 16, true},
		{image, "Flatten, Dense: {name: q, units: 17, activation: relu}, Dense: {units: 3}", 16, true},
		{tokens, "Dense: {name: q, units: 48, activation: gelu}", 16, true},
		{tokens, "MultiHeadAttention: {name: q, num_heads: 2, key_dim: 12}", 16, true},
		{tokens, "Dense: {name: q, units: 48}", 127, false}, // its sums would overflow
		{image, "Conv2D: {name: q, filters: 16, kernel_size: 3, dilation_rate: 2}", 16, false},
		{image, "Conv2D: {name: q, filters: 8, kernel_size: 3}", 16, false},
	} {
		model, random := modelOf(t, c.input, c.list), rand.New(rand.NewPCG(1, 2))
		options := Options{Int8: quantizeAtRandom(model, c.magnitude, random)}
		graph := newPlan(model, Mode{int8: options.Int8}, kernels.NewTeam(simd.AVX2)).Graph
		if stock := slices.ContainsFunc(graph.Values, func(v *ops.Value) bool { _, is := v.Op.(ops.Quantize); return is }); stock == c.fused {
			t.Errorf("%s: computes in integers: %v", c.list, !stock)
		}
		x, err := tf.NewTensor[float32](append([]int{5}, c.input...)...)
		must(t, err)
		defer x.Free()
		for i := range x.Floats() {
			x.Floats()[i] = normal(random)
		}
		var outputs [2][]float32
		for i := range outputs {
			options.StockOps = i == 1
			predictor, err := NewPredictor(model, options)
			must(t, err)
			prediction, err := predictor.Predict(x)
			must(t, err)
			outputs[i] = prediction.Output
			if kept := x.Floats()[7]; i == 0 {
				x.Floats()[7] = float32(math.NaN())
				if _, err := predictor.Predict(x); err == nil {
					t.Errorf("%s: a NaN was swallowed", c.list)
				}
				x.Floats()[7] = kept
			}
			must(t, predictor.Close())
		}
		testkit.Close(t, c.list, outputs[0], outputs[1], 1e-4)
	}
}

func TestBasesComputeInIntegersWhereverTheyCan(t *testing.T) {
	models := knownModels(t)
	for _, name := range []string{"timm ResNet50", "DINOv2", "MobileNetV3Large", "ConvNeXtTiny"} {
		all := quantized.Kernels{}
		for _, site := range quantized.Sites(models[name].Lower(false)) {
			if fastpath.TakesIntegers(site.Value) {
				all[site.Kernel] = &quantized.Kernel{Values: make([]int8, site.Kernel.Shape.Size()), Scales: make([]float32, site.Filters()),
					Input: &ops.Quantize{Factors: make([]float32, site.Channels()), Zeros: make([]uint8, site.Channels())}}
			}
		}
		team := kernels.NewTeam(simd.AVX2)
		stock := func(mode Mode) (count int) {
			for _, step := range newPlan(models[name], mode, team).steps {
				if step.Stock && step.Output().Batched() {
					count++
				}
			}
			return count
		}
		if got, want := stock(Mode{int8: all}), stock(Mode{}); got != want || len(all) < 30 {
			t.Errorf("%s: %d kernels leave %d stock steps, and float32 has %d", name, len(all), got, want)
		}
	}
}
