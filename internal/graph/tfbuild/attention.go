package tfbuild

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

func attention(g *tf.Graph, op ops.Attention, value *ops.Value, in []tf.Value) tf.Value {
	swapTokensAndHeads := func(x tf.Value) tf.Value { return g.Op("Transpose", nil, x, g.Ints(0, 2, 1, 3)) }
	byHead := func(input int) tf.Value {
		shape := value.Inputs[input].Shape
		return swapTokensAndHeads(g.Reshape(in[input], -1, shape[1], op.Heads, shape[2]/op.Heads))
	}
	query := g.Scale(byHead(0), 1/math.Sqrt(float64(value.Inputs[0].Shape[2]/op.Heads)))
	scores := g.Op("Softmax", nil, g.Op("BatchMatMulV2", tf.Attrs{"adj_y": true}, query, byHead(1)))
	if len(in) > 3 {
		scores = g.Mul(scores, in[3])
	}
	return g.Reshape(swapTokensAndHeads(g.Op("BatchMatMulV2", nil, scores, byHead(2))), value.Shape...)
}
