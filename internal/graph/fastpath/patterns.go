// Package fastpath finds the runs of ops that the Go kernels can compute, and builds steps for them.
// It matches ops and shapes only, so any layer that lowers to such ops is fused.
package fastpath

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
)

// fusion is a run of ops that Go kernels compute. With a gradient, or with batch statistics, it has
// one stage.
type fusion struct {
	ops    []*ops.Value
	addend *ops.Value // the second input, of a residual sum
	stages []stage
	kind   fusionKind
	// gradient says that a gradient will pass through.
	gradient bool
	// stockActivation says that the last op is an activation that stock ops apply.
	stockActivation bool
	// wovenInput and wovenOutput say that a woven fusion has another before or after it.
	wovenInput, wovenOutput bool
}

type fusionKind int

const (
	spatial    fusionKind = iota // any convolutions and pools, with stored statistics folded in
	dense                        // a product
	normalized                   // a BatchNorm that measures the batch or has a gradient
)

// stage is a block, and where its weights are. Each of them may be nil.
type stage struct {
	kernels.Block
	kernel, bias, norm *ops.Value
}

func (f *fusion) input() *ops.Value { return f.ops[0].Inputs[0] }

func (f *fusion) output() *ops.Value { return f.ops[len(f.ops)-1] }

func (f *fusion) last() *stage { return &f.stages[len(f.stages)-1] }

func (f *fusion) woven() bool { return f.last().Woven }

// matcher finds the fusions of a graph.
type matcher struct {
	uses    map[*ops.Value][]*ops.Value
	outputs []*ops.Value
	flow    ops.Flow
	taken   map[*ops.Value]bool
}

// Steps is [tfbuild.Steps] with runs of stock steps replaced by fused ones that compute the same
// function. A fused step takes the place of its last op, where all its inputs exist.
func Steps(graph *ops.Graph, flow ops.Flow, team *kernels.Team) []tfbuild.Step {
	m := matcher{uses: graph.Uses(), outputs: graph.Outputs, flow: flow, taken: map[*ops.Value]bool{}}
	endingAt := map[*ops.Value]*fusion{}
	for _, value := range graph.Values {
		f := m.fuse(value)
		if f == nil {
			continue
		}
		if before := endingAt[f.input()]; before != nil && m.next(before.output()) == value {
			if before.joins(f) {
				delete(endingAt, before.output())
				f.ops, f.stages, f.wovenInput = append(before.ops, f.ops...), append(before.stages, f.stages...), before.wovenInput
			} else if before.woven() && f.woven() {
				before.wovenOutput, f.wovenInput = true, true
			}
		}
		for _, op := range f.ops {
			m.taken[op] = true
		}
		endingAt[f.output()] = f
	}
	var steps []tfbuild.Step
	for _, step := range tfbuild.Steps(graph) {
		if f := endingAt[step.Output()]; f != nil {
			steps = append(steps, f.step(team, graph.Input()))
		} else if !m.taken[step.Output()] {
			steps = append(steps, step)
		}
	}
	return steps
}

// joins reports whether another fusion can continue this one in a chain.
func (f *fusion) joins(next *fusion) bool {
	return f.kind == spatial && next.kind == spatial && !next.gradient && f.addend == nil && !f.stockActivation && f.woven() == next.woven()
}

// next returns the one op that takes a value, if nothing else needs that value and no fusion has
// the op yet.
func (m *matcher) next(value *ops.Value) *ops.Value {
	if takers := m.uses[value]; len(takers) == 1 && !slices.Contains(m.outputs, value) && !m.taken[takers[0]] {
		return takers[0]
	}
	return nil
}

// fuse returns the longest block that starts at an op, or nil.
func (m *matcher) fuse(value *ops.Value) *fusion {
	if m.taken[value] || len(value.Inputs) == 0 {
		return nil
	}
	input := value.Inputs[0]
	isVector := len(input.Shape) == 2
	if !input.Batched() || !isVector && len(input.Shape) != 4 {
		return nil
	}
	f := &fusion{stages: []stage{{Block: kernels.NewBlock(gridOf(input))}}}
	// take adds the op if a pattern accepts it, and moves on to the next.
	take := func(pattern func(*fusion, *ops.Value) bool) bool {
		if value == nil || f.stockActivation || !pattern(f, value) {
			return false
		}
		f.ops, f.gradient, value = append(f.ops, value), m.flow.Passes(value), m.next(value)
		return true
	}
	padded := take(padding)
	if take(m.linear) {
		take(otherActivation)
	} else if padded || isVector {
		return nil
	}
	take(m.normalization)
	take(m.residual)
	for take(limit) {
	}
	take(pooling)
	if len(f.ops) == 0 {
		return nil
	}
	f.last().Woven = f.last().Thin()
	return f
}

func gridOf(value *ops.Value) kernels.Grid {
	if len(value.Shape) == 2 {
		return kernels.Grid{Height: 1, Width: 1, Channels: value.Shape[1]}
	}
	return kernels.Grid{Height: value.Shape[1], Width: value.Shape[2], Channels: value.Shape[3]}
}

func padding(f *fusion, value *ops.Value) bool {
	op, ok := value.Op.(ops.Pad)
	if ok {
		f.last().Pads = op.Pads
	}
	return ok
}

// linear accepts a product or a convolution, with its bias.
func (m *matcher) linear(f *fusion, value *ops.Value) bool {
	s := f.last()
	switch op := value.Op.(type) {
	case ops.Product:
		if len(value.Shape) != 2 {
			return false
		}
		f.kind = dense
	case ops.Convolution:
		// The input gradient of a strided convolution multiplies zeros, which only Winograd's method repays.
		wasteful := m.flow[value.Inputs[0]] && (op.Strides[0]*op.Strides[1] > 4 || op.Strides != [2]int{1, 1} && op.Size[0] < 3)
		if op.Groups != 1 || op.Dilated() || wasteful {
			return false
		}
		s.slide(op.Window, value.Inputs[0])
	case ops.DepthwiseConvolution:
		if m.flow.Passes(value) || op.Dilated() || value.Shape[3] != s.Input.Channels {
			return false
		}
		s.slide(op.Window, value.Inputs[0])
		s.Depthwise = true
	default:
		return false
	}
	s.kernel, s.Filters = value.Inputs[1], gridOf(value).Channels
	if len(value.Inputs) > 2 {
		s.bias = value.Inputs[2]
	}
	return true
}

func (s *stage) slide(window ops.Window, images *ops.Value) {
	s.Size, s.Strides = window.Size, window.Strides
	for axis, pads := range window.Pads(images) {
		s.Pads[axis] = [2]int{s.Pads[axis][0] + pads[0], s.Pads[axis][1] + pads[1]}
	}
}

// otherActivation accepts an activation that the kernels lack. It ends the block, and lets a woven
// batch stay woven.
func otherActivation(f *fusion, value *ops.Value) bool {
	switch op := value.Op.(type) {
	case ops.Activation, ops.LeakyReLU:
		f.stockActivation = op != ops.ReLU && op != ops.ReLU6
	}
	return f.stockActivation
}

// normalization folds stored statistics into the stage, or else starts a fusion of its own.
func (m *matcher) normalization(f *fusion, value *ops.Value) bool {
	op, ok := value.Op.(ops.BatchNorm)
	if !ok {
		return false
	}
	if m.flow.Passes(value) || op.OfBatch {
		if len(f.ops) > 0 {
			return false
		}
		f.kind = normalized
	}
	f.last().norm = value
	return true
}

func (m *matcher) residual(f *fusion, value *ops.Value) bool {
	if value.Op != ops.Add || !slices.Equal(value.Inputs[0].Shape, value.Inputs[1].Shape) ||
		m.flow.Passes(value) || f.kind != spatial || !f.last().Pointwise() {
		return false
	}
	f.addend = value.Inputs[1-slices.Index(value.Inputs, f.output())]
	return true
}

// limit accepts an activation that only limits the range.
func limit(f *fusion, value *ops.Value) bool {
	switch s := f.last(); value.Op {
	case ops.ReLU:
		s.Low = 0
	case ops.ReLU6:
		s.Low, s.High = 0, 6
	default:
		return false
	}
	return true
}

func pooling(f *fusion, value *ops.Value) bool {
	op, ok := value.Op.(ops.Pool)
	if !ok || f.addend != nil || op.Size[0] != op.Size[1] || op.Size[0] > kernels.MaxPool || op.Strides != op.Size ||
		op.Pads(value.Inputs[0]) != [2][2]int{} {
		return false
	}
	f.last().Pool, f.last().Average = op.Size[0], !op.Max
	return true
}
