package fastpath

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// integerKernel is a kernel together with the rounding of its op's input, which the kernels do as they read
// that. So the op matches the patterns of one in float32.
type integerKernel struct {
	ops.Int8Constant
	input ops.Quantize
}

// TakesIntegers reports whether the shapes of an op let it be computed in integers. Its kernel must also keep
// to [kernels.IntegerLoads].
func TakesIntegers(linear *ops.Value) bool {
	convolution, is := linear.Op.(ops.Convolution)
	return (linear.Op == ops.Product{} || is && convolution.Groups == 1 && !convolution.Dilated()) && linear.Batched() &&
		min(gridOf(linear.Inputs[0]).Channels, gridOf(linear).Channels) >= kernels.LeastIntegers
}

// JoinRoundings prepares a graph without gradients for [Steps], after which stock ops can no longer compute it.
// Each op that can be computed in integers takes the input of its [ops.Quantize], and an integerKernel.
func JoinRoundings(graph *ops.Graph) {
	uses, joined := graph.Uses(), map[*ops.Value]bool{}
	for _, rounded := range graph.Values {
		input, is := rounded.Op.(ops.Quantize)
		if !is || slices.ContainsFunc(uses[rounded], func(linear *ops.Value) bool {
			kernel := linear.Inputs[1].Op.(ops.Int8Constant)
			return !TakesIntegers(linear) || !kernels.FitIntegers(kernel.Values, len(input.Factors), len(kernel.Scales))
		}) {
			continue
		}
		for _, linear := range uses[rounded] {
			kernel := linear.Inputs[1]
			linear.Inputs[0], kernel.Op = rounded.Inputs[0], integerKernel{kernel.Op.(ops.Int8Constant), input}
			joined[rounded], joined[kernel] = true, true
		}
	}
	graph.Values = slices.DeleteFunc(graph.Values, func(value *ops.Value) bool { return joined[value] })
}

// integersOf returns the kernels of some ops on one input, side by side, and their scales. It returns nil unless
// all are integerKernels that round the input alike.
func integersOf(linears ...*ops.Value) (integers *kernels.Integers, scales []float32) {
	first, _ := linears[0].Inputs[1].Op.(integerKernel)
	integers = &kernels.Integers{Factors: first.input.Factors, Zeros: first.input.Zeros}
	for _, linear := range linears {
		kernel, is := linear.Inputs[1].Op.(integerKernel)
		if !is || !kernel.input.Equal(first.input) {
			return nil, nil
		}
		integers.Kernels, scales = append(integers.Kernels, kernel.Values), append(scales, kernel.Scales...)
	}
	return integers, scales
}

func inIntegers(linear *ops.Value) bool {
	_, is := linear.Inputs[1].Op.(integerKernel)
	return is
}

// addIntegers gives the weights of a stage with integers the scales of its kernels, and the biases beside its own.
func (fp *fusedPass) addIntegers(o *operands, s stage) change {
	biases, first := map[int]operand{}, s.Filters
	for _, product := range slices.Backward(s.beside) {
		first -= gridOf(product).Channels
		biases[first] = o.add(fp.pass.Values[biasOf(product)])
	}
	return func(weights kernels.Weights, in [][]float32) kernels.Weights {
		shift := make([]float32, s.Filters)
		copy(shift, weights.Shift)
		for first, bias := range biases {
			copy(shift[first:], bias.of(in))
		}
		return kernels.Weights{Scale: s.scales, Shift: shift}
	}
}
