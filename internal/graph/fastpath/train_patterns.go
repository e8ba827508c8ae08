package fastpath

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
)

// link is a run of ops with a gradient that a [kernels.Unit] or a [kernels.Join] computes.
type link struct {
	ops   []*ops.Value
	terms []*term            // one, or the two of a sum
	act   kernels.Activation // of the terms
	// unit is the convolution that follows. Without one, the link is a join.
	unit *stage
	// mean is an op that averages each image of a join, which the join then does.
	mean *ops.Value
	// reader is the term that alone reads a unit's output, if that is normalized.
	reader *term

	built linkPass
}

// term is an input of a link, and what is done to it first. Either of norm and gates may be set.
type term struct {
	x     *ops.Value
	norm  *ops.Value // a BatchNorm, or a product with a vector
	gates *ops.Value
	// writer is the unit that computes x for this term alone, and takes its gradient unfinished.
	writer *link
}

func (l *link) output() *ops.Value { return l.ops[len(l.ops)-1] }

// ofBatch reports whether the term is normalized by the batch's own statistics.
func (t *term) ofBatch() bool {
	if t == nil || t.norm == nil {
		return false
	}
	op, ok := t.norm.Op.(ops.BatchNorm)
	return ok && op.OfBatch
}

// links finds the links of a graph, takes their ops, and returns their steps by their outputs.
func (m *matcher) links(graph *ops.Graph, team *kernels.Team) map[*ops.Value]tfbuild.Step {
	steps, units, terms := map[*ops.Value]tfbuild.Step{}, map[*ops.Value]*link{}, []*term{}
	for _, value := range graph.Values {
		if m.taken[value] || len(value.Inputs) == 0 || !value.Inputs[0].Batched() || len(value.Shape) < 3 {
			continue
		}
		l := m.unitAt(value)
		if l != nil {
			units[l.output()] = l
		} else if l = m.joinAt(value); l == nil {
			continue
		}
		for _, op := range l.ops {
			m.taken[op] = true
		}
		if steps[l.output()], terms = l.step(team), append(terms, l.terms...); l.mean != nil {
			steps[l.mean], m.taken[l.mean] = l.meanStep(), true
		}
	}
	for _, t := range terms {
		if writer := units[t.x]; writer != nil && t.norm != nil && m.takenOnly(t.x, 1) {
			t.writer, writer.reader = writer, t
		}
	}
	return steps
}

// wholeVectors reports whether the channels of a value suit the kernels of links.
func wholeVectors(value *ops.Value) bool { return gridOf(value).Channels%simd.AVX2.Lanes == 0 }

// defers reports whether a value is a normalization or a scale that a link applies. Before a pooling
// that a block takes, it is better left to that block.
func (m *matcher) defers(value *ops.Value) bool {
	if value == nil || !m.flow.Passes(value) || len(value.Shape) < 3 || !value.Inputs[0].Batched() || !wholeVectors(value) {
		return false
	}
	_, normalizes := value.Op.(ops.BatchNorm)
	scales := value.Op == ops.Multiply && slices.Equal(value.Inputs[0].Shape, value.Shape) && slices.Equal(value.Inputs[1].Shape, []int{gridOf(value).Channels})
	return (normalizes || scales) && !m.pooled(value)
}

// pooled reports whether a block would take a pooling after a value, and any limit between.
func (m *matcher) pooled(value *ops.Value) bool {
	next, f := m.next(value), &fusion{stages: []stage{{}}}
	for next != nil && limit(f, next) {
		next = m.next(next)
	}
	return next != nil && pooling(f, next)
}

// activationOf returns the activation that a value applies, or the linear one.
func activationOf(value *ops.Value) kernels.Activation {
	f := &fusion{stages: []stage{{Block: kernels.NewBlock(kernels.Grid{})}}}
	if value == nil {
		return kernels.Linear
	}
	if op, ok := value.Op.(ops.Activation); ok && !limit(f, value) {
		f.last().Curve = curves[op]
	}
	return kernels.Activation{Low: f.last().Low, High: f.last().High, Curve: f.last().Curve}
}

// unitAt returns the unit that starts at a value, or nil.
func (m *matcher) unitAt(value *ops.Value) *link {
	in := &term{x: value.Inputs[0]}
	l := &link{terms: []*term{in}, act: kernels.Linear, unit: &stage{Block: kernels.NewBlock(gridOf(in.x))}}
	take := func() { l.ops, value = append(l.ops, value), m.next(value) }
	if gates(value) && m.flow.Passes(value) {
		in.gates = value.Inputs[1]
		take()
	} else {
		if m.defers(value) {
			in.norm = value
			take()
		}
		// A limit with nothing before it belongs to the convolution that it follows.
		if act := activationOf(value); act != kernels.Linear && m.flow.Passes(value) && (in.norm != nil || act.Curve != 0) {
			l.act = act
			take()
		}
	}
	deferred := len(l.ops) > 0
	if value != nil {
		if op, ok := value.Op.(ops.Pad); ok {
			l.unit.Pads = op.Pads
			take()
		}
	}
	if value == nil || !m.flow.Passes(value) || !l.unit.convolve(value) || len(l.ops) > 0 && value.Inputs[0] != l.output() {
		return nil
	}
	convolution := value
	if take(); activationOf(value) != kernels.Linear && activationOf(value).Curve == 0 {
		l.unit.Low, l.unit.High = activationOf(value).Low, activationOf(value).High
		take()
	}
	s := l.unit
	if out := s.Output(); out.Height*out.Width == 1 { // any longer stride does the same, and spares the backward pass its zeros
		s.Strides = [2]int{max(s.Strides[0], s.Size[0]), max(s.Strides[1], s.Size[1])}
	}
	strided, single := s.Strides != [2]int{1, 1} && m.flow[in.x], s.Input.Height*s.Input.Width == 1
	suits := single || wholeVectors(convolution) && (wholeVectors(in.x) || !m.flow[in.x]) && !s.Thin()
	// Elsewhere a block does as well, and stores less.
	gains := deferred || m.defers(value) || (strided || s.Size == [2]int{1, 1}) && !m.pooled(convolution)
	if s.Depthwise || suits && gains {
		return l
	}
	return nil
}

// joinAt returns the join that starts at a value, or nil.
func (m *matcher) joinAt(value *ops.Value) *link {
	l := &link{terms: []*term{{x: value.Inputs[0]}}, act: kernels.Linear}
	take := func() { l.ops, value = append(l.ops, value), m.next(value) }
	first := value.Inputs[0]
	if m.defers(value) {
		first, l.terms[0].norm = value, value
		take()
	}
	if value != nil && value.Op == ops.Add && m.flow.Passes(value) && wholeVectors(value) && slices.Equal(value.Inputs[0].Shape, value.Inputs[1].Shape) {
		second := &term{x: value.Inputs[1-slices.Index(value.Inputs, first)]}
		if norm := second.x; len(norm.Inputs) > 0 && !m.taken[norm] && m.next(norm) == value && m.defers(norm) {
			second.x, second.norm, l.ops = norm.Inputs[0], norm, append(l.ops, norm)
		}
		l.terms = append(l.terms, second)
		take()
	}
	if len(l.ops) == 0 {
		return nil
	}
	if act := activationOf(value); act != kernels.Linear && (act.Curve == 0 || len(l.terms) == 1) {
		l.act = act
		take()
	}
	// A squeeze and excitation has another use of the images, through which their gradient arrives. That of
	// the means goes straight to the join, so nothing else may look at the images' gradient.
	if uses := m.uses[l.output()]; slices.ContainsFunc(uses, gates) && m.takenOnly(l.output(), len(uses)) {
		for _, use := range uses {
			if op, ok := use.Op.(ops.Reduce); ok && op.By == ops.Mean && slices.Equal(op.Axes, []int{1, 2}) {
				l.mean = use
			}
		}
	}
	return l
}
