package network

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// BenchmarkApplications times the prediction of 32 images and of one, with the fast path and with stock ops.
func BenchmarkApplications(b *testing.B) {
	for _, name := range []string{"DINOv2", "MobileNetV2", "ResNet50", "Xception", "VGG19"} {
		for _, path := range []string{"fast", "stock"} {
			for _, count := range []int{32, 1} {
				b.Run(fmt.Sprintf("%s/%s/batch%d", name, path, count), func(b *testing.B) {
					benchmarkPrediction(b, name, Options{StockOps: path == "stock"}, count)
				})
			}
		}
	}
}

func benchmarkPrediction(b *testing.B, name string, options Options, count int) {
	side := 224
	if name == "Xception" {
		side = 299
	}
	model, err := applications.New(name, layers.Shape{side, side, 3}, applications.Options{})
	must(b, err)
	model.Initialize(1)
	predictor, err := NewPredictor(model, options)
	must(b, err)
	defer predictor.Close()
	x, err := tf.NewTensor[float32](count, side, side, 3)
	must(b, err)
	defer x.Free()
	for i, values := 0, x.Floats(); i < len(values); i++ {
		values[i] = rand.Float32()
	}
	_, err = predictor.Predict(x)
	for err == nil && b.Loop() {
		_, err = predictor.Predict(x)
	}
	must(b, err)
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*count), "ms/image")
}
