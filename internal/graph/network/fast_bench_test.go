package network

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// BenchmarkApplications times the prediction of 32 images and of one, with the fast path and with stock ops.
func BenchmarkApplications(b *testing.B) {
	for _, name := range []string{"DINOv2", "ConvNeXtTiny", "EfficientNetB0", "MobileNetV3Large", "MobileNetV2", "ResNet50", "Xception", "VGG19"} {
		for _, path := range []string{"fast", "stock"} {
			for _, count := range []int{32, 1} {
				b.Run(fmt.Sprintf("%s/%s/batch%d", name, path, count), func(b *testing.B) {
					_, predict := newPrediction(b, name, Options{StockOps: path == "stock"}, count)
					timeImages(b, count, predict)
				})
			}
		}
	}
}

func newPrediction(b *testing.B, name string, options Options, count int) (*Predictor, func() error) {
	side := 224
	if name == "Xception" {
		side = 299
	}
	model, err := applications.New(name, layers.Shape{side, side, 3}, applications.Options{Classes: 10, Timm: true})
	must(b, err)
	model.Initialize(1)
	predictor, err := NewPredictor(model, options)
	must(b, err)
	b.Cleanup(func() { predictor.Close() })
	x := uniformBatch(b, count, side, side, 3)
	return predictor, func() error {
		_, err := predictor.Predict(x)
		return err
	}
}

// BenchmarkSixteenThreads projects from one thread what sixteen would gain, if a round cost them 3 µs.
func BenchmarkSixteenThreads(b *testing.B) {
	for _, name := range []string{"ResNet50", "MobileNetV2", "MobileNetV3Large", "EfficientNetB0", "DINOv2", "ConvNeXtTiny"} {
		for _, count := range []int{16, 1} {
			b.Run(fmt.Sprintf("%s/batch%d", name, count), func(b *testing.B) {
				predictor, predict := newPrediction(b, name, Options{Threads: 1}, count)
				projection := predictor.pass.network.team.Project(16)
				must(b, predict())
				*projection = kernels.Projection{}
				for b.Loop() {
					must(b, predict())
				}
				serial := b.Elapsed() - projection.Shared
				b.ReportMetric(100*serial.Seconds()/b.Elapsed().Seconds(), "%serial")
				b.ReportMetric(b.Elapsed().Seconds()/((serial+projection.Span).Seconds()+3e-6*float64(projection.Rounds)), "speed-up")
			})
		}
	}
}

// BenchmarkTransformerGradients times both passes of 16 images through one block of DINOv2-small.
func BenchmarkTransformerGradients(b *testing.B) {
	const count, tokens, width = 16, 257, 384
	model := modelOf(b, layers.Shape{tokens, width}, `{Identity: {name: x}}, LayerNormalization, {MultiHeadAttention: {num_heads: 6, key_dim: 64}},
		{EinsumDense: {equation: "abc,c->abc", output_shape: [null, 384], name: a}}, {Add: {inputs: [x, a], name: y}},
		LayerNormalization, {Dense: {units: 1536, activation: gelu}}, {Dense: 384},
		{EinsumDense: {equation: "abc,c->abc", output_shape: [null, 384], name: m}}, {Add: {inputs: [y, m]}}`)
	for _, path := range []string{"fast", "stock"} {
		b.Run(path, func(b *testing.B) {
			net := New(model, Options{StockOps: path == "stock"})
			pass := net.Forward(Mode{Training: true, Gradients: true})
			gradients := slices.Collect(maps.Values(pass.Backward(pass.Output).Weights))
			session, err := net.Start()
			must(b, err)
			defer session.Close()
			x := uniformBatch(b, count, tokens, width)
			timeImages(b, count, func() error {
				_, err := session.RunFloats([]tf.Feed{{Input: net.Input, Tensor: x}}, gradients)
				return err
			})
		})
	}
}

func uniformBatch(b *testing.B, shape ...int) *tf.Tensor {
	x, err := tf.NewTensor[float32](shape...)
	must(b, err)
	b.Cleanup(x.Free)
	for i, values := 0, x.Floats(); i < len(values); i++ {
		values[i] = rand.Float32()
	}
	return x
}

// timeImages times a run on so many images, after a first one.
func timeImages(b *testing.B, count int, run func() error) {
	must(b, run())
	for b.Loop() {
		must(b, run())
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*count), "ms/image")
}
