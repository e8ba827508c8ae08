package fastpath

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
)

// attentionOf returns the sizes of an attention without dropout, or nil if the value is anything else.
func attentionOf(value *ops.Value) *kernels.Attention {
	op, ok := value.Op.(ops.Attention)
	if !ok || len(value.Inputs) != 3 {
		return nil
	}
	query, values := value.Inputs[0].Shape, value.Inputs[2].Shape
	return &kernels.Attention{Heads: op.Heads, KeySize: query[2] / op.Heads, ValueSize: values[2] / op.Heads, Queries: query[1], Keys: values[1]}
}

func attention(f *fusion, value *ops.Value) bool {
	if attentionOf(value) != nil {
		f.kind = attending
	}
	return f.kind == attending
}

// selfAttention returns the fusion of an attention without a gradient whose query, key and value are
// products of one input, given one of those products. They become a single product.
func (m *matcher) selfAttention(product *ops.Value) *fusion {
	value, input := m.next(product), product.Inputs[0]
	if value == nil || attentionOf(value) == nil || m.flow.Passes(value) || slices.ContainsFunc(value.Inputs, func(v *ops.Value) bool {
		return v.Op != ops.Product{} || v.Inputs[0] != input || m.taken[v] || m.next(v) != value
	}) {
		return nil
	}
	query := value.Inputs[0]
	project := stage{Block: kernels.NewBlock(gridOf(input)), kernel: query.Inputs[1], bias: biasOf(query), beside: value.Inputs[1:]}
	if project.Filters = 2*gridOf(query).Channels + gridOf(value).Channels; !project.Pointwise() {
		return nil
	}
	if project.Integers, project.scales = integersOf(value.Inputs...); project.Integers == nil && slices.ContainsFunc(value.Inputs, inIntegers) {
		return nil
	}
	attend := stage{Block: kernels.NewBlock(project.Output())}
	attend.Attention = attentionOf(value)
	return &fusion{ops: append(slices.Clone(value.Inputs), value), readers: 3, stages: []stage{project, attend}}
}

// attend builds a fusion whose kind is attending.
func (fp *fusedPass) attend() (tf.Value, tfbuild.Backward) {
	value, team, values := fp.output(), fp.team, fp.pass.Values
	sizes, inputs := *attentionOf(value), []tf.Value{fp.x, values[value.Inputs[1]], values[value.Inputs[2]]}
	tokens := func(x [][]float32) kernels.Tokens { return kernels.Tokens{Query: x[0], Key: x[1], Value: x[2]} }
	like := func(v *ops.Value, in [][]float32) []int { return batchOf(len(in[0])/value.Inputs[0].Size(), v.Shape) }
	y := fp.graph.GoOp("attention", 1, func(in [][]float32, allocate tf.Allocate) error {
		out, err := allocate(like(value, in))
		if err == nil {
			team.Attend(sizes, tokens(in), out[0])
		}
		return err
	}, inputs...)[0]
	return y, func(dy tf.Value) {
		gradients := fp.graph.GoOp("attention_gradients", 3, func(in [][]float32, allocate tf.Allocate) error {
			out, err := allocate(like(value.Inputs[0], in), like(value.Inputs[1], in), like(value.Inputs[2], in))
			if err == nil {
				team.AttendBackward(sizes, tokens(in), in[3], tokens(out))
			}
			return err
		}, append(inputs, dy)...)
		for i, input := range value.Inputs {
			fp.pass.AddGradient(input, gradients[i])
		}
	}
}
