package network

import (
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestLayersInInferenceModeTrainAsTheyPredict(t *testing.T) {
	base := modelOf(t, layers.Shape{6, 6, 3}, `{RandomFlip: {training: false}}, {Conv2D: {filters: 4, kernel_size: 3}},
		{BatchNormalization: {training: false}}, {Dropout: {rate: 0.5, training: false}}`)
	model := modelOf(t, layers.Shape{6, 6, 3}, "Identity")
	_, err := model.Append(base)
	must(t, err)
	if slices.ContainsFunc(model.Nodes, (*layers.Node).IsRandom) {
		t.Error("a layer counts as random")
	}
	for _, options := range []Options{{}, {StockOps: true}} {
		got := results(t, model, options, Mode{Training: true, Gradients: true}, 4, normal)
		want := results(t, model, options, Mode{Gradients: true}, 4, normal)
		if len(got) != len(want) || got["gradient of gamma2"] == nil {
			t.Errorf("%+v: %d results, want %d: the gradient of gamma, and no update", options, len(got), len(want))
		}
		for name := range want {
			if testkit.RelativeError(got[name], want[name]) > 1e-6 {
				t.Errorf("%+v: the %s differs", options, name)
			}
		}
	}
}
