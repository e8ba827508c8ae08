package tfbuild

import (
	"math"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// A GPU divides the variance of one value by 0. The test feeds that result in place of the CPU's.
func TestMovingVarianceIsFiniteForOneImage(t *testing.T) {
	b := ops.Builder{Graph: ops.NewGraph([]int{ops.Batch, 1, 1, 2}), Layer: "norm"}
	ones := func() *ops.Value { return b.Apply(ops.Constant{Values: []float32{1}, Shape: []int{2}}) }
	variance := ones()
	norm := b.Apply(ops.BatchNorm{Epsilon: 1e-3, OfBatch: true, Momentum: 0.75}, b.Graph.Input(), ones(), ones(), ones(), variance)
	g := tf.NewGraph()
	p := &Pass{Graph: g, Values: map[*ops.Value]tf.Value{b.Graph.Input(): tf.Const(g, []float32{3, 4}, 1, 1, 1, 2)}}
	p.Forward(Steps(b.Graph))
	session, err := tf.NewSession(g, tf.SessionOptions{})
	testkit.Must(t, err)
	defer session.Close()
	corrected, err := tf.TensorOf([]float32{float32(math.NaN()), float32(math.Inf(1))}, 2)
	testkit.Must(t, err)
	defer corrected.Free()
	for _, feeds := range [][]tf.Feed{nil, {{Input: p.Values[norm].Sibling(2), Tensor: corrected}}} {
		got, err := session.RunFloats(feeds, []tf.Value{p.Updates[variance]})
		testkit.Must(t, err)
		if got[0][0] != 0.75 || got[0][1] != 0.75 {
			t.Errorf("got the moving variances %v, want 0.75", got[0])
		}
	}
}
