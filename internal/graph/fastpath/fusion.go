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
	ops     []*ops.Value
	readers int        // how many of the ops take the input
	addend  *ops.Value // the second input, of a residual sum
	gates   *ops.Value // the factors of a first stage that is gated
	stages  []stage
	kind    fusionKind
	// gradient says that a gradient will pass through.
	gradient bool
	// stockActivation says that the last op is an activation that stock ops apply.
	stockActivation bool
	// wovenInput and wovenOutput say that a woven fusion has another before or after it.
	wovenInput, wovenOutput bool
}

type fusionKind int

const (
	spatial    fusionKind = iota // any blocks on images or tokens, with stored statistics folded in
	dense                        // a product of vectors
	normalized                   // a BatchNorm that measures the batch or has a gradient
	attending                    // an attention on its own
)

// stage is a block, and where its weights are. Each of them may be nil.
type stage struct {
	kernels.Block
	kernel, bias *ops.Value
	// beside lists further products of the same input, whose outputs follow those of the kernel.
	beside []*ops.Value
	// scales are those of the kernels of a block with integers.
	scales []float32
	// folded lists the ops that become the block's scale and shift, in order.
	folded []*ops.Value
}

func (f *fusion) input() *ops.Value { return f.ops[0].Inputs[0] }

func (f *fusion) output() *ops.Value { return f.ops[len(f.ops)-1] }

func (f *fusion) last() *stage { return &f.stages[len(f.stages)-1] }

// norm returns the BatchNorm of a fusion whose kind is normalized.
func (f *fusion) norm() *ops.Value { return f.ops[0] }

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
func Steps(graph *ops.Graph, flow ops.Flow, runner Runner) []tfbuild.Step {
	m := matcher{uses: graph.Uses(), outputs: graph.Outputs, flow: flow, taken: map[*ops.Value]bool{}}
	links, endingAt := m.links(graph, runner.Team), map[*ops.Value]*fusion{}
	for _, value := range graph.Values {
		f := m.fuse(value)
		if f == nil {
			continue
		}
		if before := endingAt[f.input()]; before != nil && m.takenOnly(before.output(), f.readers) {
			if before.joins(f) {
				delete(endingAt, before.output())
				f.readers, f.gates = before.readers, before.gates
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
			steps = append(steps, f.step(runner, graph.Input()))
		} else if link, found := links[step.Output()]; found {
			steps = append(steps, link)
		} else if !m.taken[step.Output()] {
			steps = append(steps, step)
		}
	}
	if runner.Constant {
		return m.inPrograms(steps, endingAt, runner)
	}
	return steps
}

// joins reports whether another fusion can continue this one in a chain.
func (f *fusion) joins(next *fusion) bool {
	return f.kind == spatial && next.kind == spatial && !next.gradient && next.gates == nil &&
		f.addend == nil && !f.stockActivation && f.woven() == next.woven()
}

// next returns the one op that takes a value, if nothing else needs that value and no fusion has
// the op yet.
func (m *matcher) next(value *ops.Value) *ops.Value {
	if m.takenOnly(value, 1) && !m.taken[m.uses[value][0]] {
		return m.uses[value][0]
	}
	return nil
}

// takenOnly reports whether so many ops take a value, and nothing else needs it.
func (m *matcher) takenOnly(value *ops.Value, times int) bool {
	return len(m.uses[value]) == times && !slices.Contains(m.outputs, value)
}
