package tfbuild

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

func quantize(g *tf.Graph, op ops.Quantize, x tf.Value) tf.Value {
	channels := len(op.Factors)
	lows, highs := make([]float32, channels), make([]float32, channels)
	for c, zero := range op.Zeros {
		lows[c], highs[c] = -float32(zero), math.MaxUint8-float32(zero)
	}
	levels := g.Op("Rint", nil, g.Mul(x, tf.Const(g, op.Factors, channels)))
	return g.Op("Maximum", nil, g.Op("Minimum", nil, levels, tf.Const(g, highs, channels)), tf.Const(g, lows, channels))
}
