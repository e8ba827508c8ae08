package tfbuild

import (
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

func (p *Pass) batchNorm(g *tf.Graph, value *ops.Value, in []tf.Value) tf.Value {
	op, x, channels := value.Op.(ops.BatchNorm), in[0], value.Inputs[1].Size()
	positions, isImage := value.Size()/channels, len(value.Shape) == 4
	if !isImage {
		x = g.Reshape(x, -1, positions, 1, channels)
	}
	y := g.Op("FusedBatchNormV3", tf.Attrs{"epsilon": op.Epsilon, "is_training": op.OfBatch}, x, in[1], in[2], in[3], in[4])
	if op.OfBatch {
		// The op's variance has Bessel's correction, which is taken out. For a count of 1 a GPU gives
		// NaN, and MulNoNan then gives 0 whatever its first input is.
		count := g.Scale(g.Cast(g.BatchSize(x), tf.Float), float64(positions))
		p.UpdateAverages(value, y.Sibling(1), g.Op("MulNoNan", nil, y.Sibling(2), g.Div(g.Sub(count, g.Scalar(1)), count)))
	}
	if !isImage {
		y = g.Reshape(y, value.Shape...)
	}
	return y
}

// UpdateAverages moves the statistics of an [ops.BatchNorm] towards a batch's mean and uncorrected variance.
func (p *Pass) UpdateAverages(norm *ops.Value, mean, variance tf.Value) {
	g, momentum := p.Graph.Scope(norm.Layer), norm.Op.(ops.BatchNorm).Momentum
	for i, statistic := range []tf.Value{mean, variance} {
		moving := norm.Inputs[3+i]
		p.Updates[moving] = g.Add(g.Scale(p.Values[moving], momentum), g.Scale(statistic, 1-momentum))
	}
}

func layerNorm(g *tf.Graph, op ops.LayerNorm, x tf.Value, axis int) tf.Value {
	mean := func(x tf.Value) tf.Value {
		return g.Op("Mean", tf.Attrs{"keep_dims": true}, x, g.Ints(axis))
	}
	centred := g.Sub(x, mean(x))
	return g.Mul(centred, g.Op("Rsqrt", nil, g.Add(mean(g.Op("Square", nil, centred)), g.Scalar(op.Epsilon))))
}
