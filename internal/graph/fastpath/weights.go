package fastpath

import (
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// addNorm adds the values of a BatchNorm to an op, and returns how to get them when it runs. It takes
// the batch's statistics if the norm does. A product with a vector counts as a norm with gamma alone.
func addNorm(o *operands, values map[*ops.Value]tf.Value, norm *ops.Value, statistics []tf.Value) func([][]float32) kernels.Norm {
	op, whole := norm.Op.(ops.BatchNorm)
	gamma, beta := o.add(values[norm.Inputs[1]]), o.add(values[biasOf(norm)])
	var mean, variance operand
	if op.OfBatch {
		mean, variance = o.add(statistics[0]), o.add(statistics[1])
	} else if whole {
		mean, variance = o.add(values[norm.Inputs[3]]), o.add(values[norm.Inputs[4]])
	}
	return func(in [][]float32) kernels.Norm {
		return kernels.Norm{Gamma: gamma.of(in), Beta: beta.of(in), Mean: mean.of(in), Variance: variance.of(in), Epsilon: op.Epsilon, OfBatch: op.OfBatch}
	}
}

// addWeights adds a stage's weights to an op, and returns how to get them when it runs.
func (fp *fusedPass) addWeights(o *operands, s stage) func([][]float32) kernels.Weights {
	kernel, bias := o.add(fp.pass.Values[s.kernel]), o.add(fp.pass.Values[s.bias])
	var changes []change
	if s.Integers != nil {
		changes = append(changes, fp.addIntegers(o, s))
	} else {
		for _, product := range s.beside {
			changes = append(changes, fp.addBeside(o, product))
		}
	}
	for _, value := range s.folded {
		changes = append(changes, fp.addFolded(o, value))
	}
	return func(in [][]float32) kernels.Weights {
		weights := kernels.Weights{Kernel: kernel.of(in), Shift: bias.of(in)}
		for _, change := range changes {
			weights = change(weights, in)
		}
		return weights
	}
}

// change returns weights that compute one more op.
type change func(weights kernels.Weights, in [][]float32) kernels.Weights

func (fp *fusedPass) addBeside(o *operands, product *ops.Value) change {
	kernel, bias := o.add(fp.pass.Values[product.Inputs[1]]), o.add(fp.pass.Values[biasOf(product)])
	channels := product.Inputs[1].Shape[0]
	return func(weights kernels.Weights, in [][]float32) kernels.Weights {
		return weights.Widened(channels, kernel.of(in), bias.of(in))
	}
}

func (fp *fusedPass) addFolded(o *operands, value *ops.Value) change {
	if _, ok := value.Op.(ops.BatchNorm); ok {
		norm := addNorm(o, fp.pass.Values, value, fp.statistics)
		return func(weights kernels.Weights, in [][]float32) kernels.Weights { return norm(in).Fold(weights) }
	}
	vector, fold := o.add(fp.pass.Values[value.Inputs[1]]), kernels.Weights.Plus
	if value.Op == ops.Multiply {
		fold = kernels.Weights.Times
	}
	return func(weights kernels.Weights, in [][]float32) kernels.Weights { return fold(weights, vector.of(in)) }
}
