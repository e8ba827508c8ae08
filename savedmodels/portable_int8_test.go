package savedmodels

import (
	"math"
	"os"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// roundKernels quantizes a model whose products and convolutions read values from -2 to 2.
func roundKernels(model *layers.Model) quantized.Kernels {
	kernels := quantized.Kernels{}
	for _, site := range quantized.Sites(model.Lower(false)) {
		weights, filters := slices.Clone(site.Kernel.Values), site.Filters()
		k := &quantized.Kernel{Scales: make([]float32, filters), Values: make([]int8, len(weights))}
		if site.TakesRounded() && site.Layer != "in_float" {
			k.Input = &ops.Quantize{}
			for c := range site.Channels() {
				k.Input.Factors, k.Input.Zeros = append(k.Input.Factors, float32(40+c%17)), append(k.Input.Zeros, uint8(120+c%13))
			}
			for i := range weights {
				weights[i] /= k.Input.Factors[i/filters%site.Channels()]
			}
		}
		for i, weight := range weights {
			k.Scales[i%filters] = max(k.Scales[i%filters], weight/127, -weight/127)
		}
		for i, weight := range weights {
			k.Values[i] = int8(math.Round(float64(weight / k.Scales[i%filters])))
		}
		kernels[site.Kernel], site.Kernel.Values = k, k.Floats()
	}
	return kernels
}

// int8Cases compare with float32 on the rounded weights, since each runtime rounds the inputs in its own way.
func int8Cases(t *testing.T) []portableCase {
	model := newModel(t, `[ZeroPadding2D, {Conv2D: {filters: 96, kernel_size: 3, strides: 2}}, {BatchNormalization: {name: norm}}, {ReLU: {max_value: 2}},
		{DepthwiseConv2D: {kernel_size: 3, padding: same}}, {Conv2D: {filters: 96, kernel_size: 3, groups: 96, padding: same}},
		{Conv2D: {filters: 96, kernel_size: 3, padding: same, name: in_float}}, {Conv2D: {filters: 96, kernel_size: 1, use_bias: false}},
		{Activation: tanh}, {Reshape: {target_shape: [-1, 96]}}, {MultiHeadAttention: {num_heads: 2, key_dim: 48}},
		{Dense: {units: 96, activation: relu, name: last}}]`, 9, 8, 4)
	gamma := model.Node("norm").Weights[0].Values
	gamma[0], gamma[1] = -gamma[0], 0
	inFloat := bareCase(t, "float32", model, nil).inBothFormats(t, bareWriter(model.Lower(false)))
	kernels := roundKernels(model)
	c := bareCase(t, "int8", model, nil)
	c.tolerance = 0.04
	cases := c.inBothFormats(t, bareWriter(kernels.Lower(model)))
	size := func(c portableCase) int64 {
		info, err := os.Stat(c.Path)
		testkit.Must(t, err)
		return info.Size()
	}
	for i := range cases {
		if 3*size(cases[i]) > size(inFloat[i]) {
			t.Errorf("%s has %d bytes, want under a third of %d", cases[i].Path, size(cases[i]), size(inFloat[i]))
		}
	}

	// Only a product in ONNX rounds as Staghorn does, here with many inputs beyond the range.
	dense := newModel(t, `[{Rescaling: {scale: 4}}, {Dense: 5}, BatchNormalization]`, 3, 40)
	kernels = roundKernels(dense)
	return append(cases, bareCase(t, "int8-product", dense, kernels).inBothFormats(t, bareWriter(kernels.Lower(dense)))[0])
}
