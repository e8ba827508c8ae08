// Package fold simplifies an op graph for prediction, once its weights no longer change.
package fold

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Graph returns a new graph that computes the outputs of g, given the values of its weights. In it:
//
//   - Weights, and arithmetic on weights alone, are constants that hold all their values.
//   - BatchNorm and other arithmetic with a number for each channel are part of the kernel and the bias
//     of the convolution or product before them. Elsewhere a run of them is a Multiply and then an Add.
//   - A convolution with a group for each channel is a depthwise one.
//   - A Reduce keeps its axes where a Reshape would bring them back.
//   - A bicubic Resize is a product along each side.
//   - No op is left that the outputs do not need.
func Graph(g *ops.Graph, weights map[*ops.Value][]float32) *ops.Graph {
	f := &folder{Graph: ops.NewGraph(g.Input().Shape), shared: map[*ops.Value]bool{}}
	g = needed(g)
	uses, folded := g.Uses(), map[*ops.Value]*ops.Value{g.Input(): f.Graph.Input()}
	for _, value := range g.Values[1:] {
		f.Layer = value.Layer
		inputs := make([]*ops.Value, len(value.Inputs))
		for i, input := range value.Inputs {
			inputs[i] = folded[input]
		}
		if values, given := weights[value]; given {
			folded[value] = f.constant(values, value.Shape...)
		} else {
			folded[value] = f.fold(value, inputs)
		}
		if len(uses[value]) > 1 || slices.Contains(g.Outputs, value) {
			f.shared[folded[value]] = true
		}
	}
	for _, output := range g.Outputs {
		f.Graph.Outputs = append(f.Graph.Outputs, folded[output])
	}
	return needed(f.Graph)
}

type folder struct {
	ops.Builder
	// shared holds the new values that are read more than once, and so cannot take in the op after them.
	shared map[*ops.Value]bool
}

// fold adds what computes a value from inputs that are folded already.
func (f *folder) fold(value *ops.Value, in []*ops.Value) *ops.Value {
	if values := evaluate(value, in); values != nil {
		return f.constant(values, value.Shape...)
	}
	if x, step, ok := asAffine(value, in); ok {
		return f.affine(x, step)
	}
	switch op := value.Op.(type) {
	case ops.Reshape:
		x := in[0]
		if _, twice := x.Op.(ops.Reshape); twice {
			x = x.Inputs[0]
			f.shared[x] = f.shared[x] || f.shared[in[0]]
		}
		if slices.Equal(x.Shape, op.Shape) {
			return x
		}
		if pool, is := x.Op.(ops.Reduce); is && !f.shared[x] {
			pool.KeepAxes = true
			if kept := f.Apply(pool, x.Inputs...); slices.Equal(kept.Shape, op.Shape) {
				return kept
			}
		}
		return f.Apply(op, x)
	case ops.Convolution:
		if kernel := in[1].Shape; op.Groups > 1 && kernel[2] == 1 && !isComputed(in[1]) {
			in[1] = f.reshaped(in[1], kernel[0], kernel[1], op.Groups, kernel[3]/op.Groups)
			return f.Apply(ops.DepthwiseConvolution{Window: op.Window}, in...)
		}
	case ops.Resize:
		if op.Interpolation == "bicubic" {
			return f.bicubic(f.bicubic(in[0], 2, op.Width), 1, op.Height)
		}
	}
	return f.Apply(value.Op, in...)
}

// needed returns the graph without the values that no output depends on.
func needed(g *ops.Graph) *ops.Graph {
	live := map[*ops.Value]bool{g.Input(): true}
	for _, value := range slices.Backward(g.Values) {
		if live[value] = live[value] || slices.Contains(g.Outputs, value); live[value] {
			for _, input := range value.Inputs {
				live[input] = true
			}
		}
	}
	return &ops.Graph{Values: slices.DeleteFunc(slices.Clone(g.Values), func(value *ops.Value) bool { return !live[value] }), Outputs: g.Outputs}
}
