package layers_test

import (
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestHardSwishBecomesOneOp(t *testing.T) {
	const gate = `{Rescaling: {scale: 0.16666666666666666, offset: 0.5}}, {ReLU: {max_value: 1, name: gate}}, `
	for _, c := range []struct {
		list, watched string
		want          bool
	}{
		{list: gate + `{Multiply: {inputs: [input_layer, gate]}}`, want: true},
		{list: gate + `{Multiply: {inputs: [gate, input_layer]}}`, want: true},
		{list: gate + `{Multiply: {inputs: [input_layer, gate]}}`, watched: "gate"},
		{list: gate + `{Multiply: {inputs: [input_layer, gate]}}, {Add: {inputs: [multiply, gate]}}`},
		{list: `{Dense: 3}, ` + gate + `{Multiply: {inputs: [input_layer, gate]}}`},
		{list: `{Rescaling: {scale: 0.2, offset: 0.5}}, {ReLU: {max_value: 1}}, {Multiply: {inputs: [input_layer, re_lu]}}`},
	} {
		model, err := modelOf(layers.Shape{4, 4, 3}, c.list)
		testkit.Must(t, err)
		values := model.Lower(false, model.Node(c.watched)).Graph.Values
		joined := slices.ContainsFunc(values, func(value *ops.Value) bool { return value.Op == ops.HardSwish })
		if joined != c.want || joined && len(values) != 2 {
			t.Errorf("%+v: joined is %v, with %d values", c, joined, len(values))
		}
	}
}
