package learner

import (
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// BenchmarkWholeBases times one step of Adam on all the layers of a base.
func BenchmarkWholeBases(b *testing.B) {
	for _, base := range []struct {
		name        string
		side, count int
	}{{"ResNet50", 128, 24}, {"MobileNetV2", 160, 24}, {"EfficientNetB0", 160, 24}, {"MobileNetV3Large", 160, 24}, {"ConvNeXtTiny", 128, 24}, {"DINOv2", 224, 8}} {
		b.Run(base.name, func(b *testing.B) {
			model, err := applications.New(base.name, layers.Shape{base.side, base.side, 3}, applications.Options{Classes: 10, Timm: base.name != "MobileNetV2"})
			testkit.Must(b, err)
			model.Initialize(1)
			benchmarkLearner(b, model, "Adam", base.count, network.Options{})
		})
	}
}
