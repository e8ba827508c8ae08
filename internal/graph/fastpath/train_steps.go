package fastpath

import (
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
)

// linkPass is what the building of a link leaves for its neighbours and for its backward op. The functions of
// Go ops must not refer to a link, as this holds the graph.
type linkPass struct {
	team  *kernels.Team
	pass  *tfbuild.Pass
	graph *tf.Graph
	// statistics are the batch's mean and variance, for each term that is normalized by them.
	statistics [][]tf.Value
	measured   []tf.Value // those of a unit's output
	terms      tf.Value   // complete the gradient of a unit's output
	// means are those of each image of a join.
	means, dMeans tf.Value
}

func (l *link) step(team *kernels.Team) tfbuild.Step {
	return tfbuild.Step{Ops: l.ops, Build: func(p *tfbuild.Pass) (tf.Value, tfbuild.Backward) {
		l.built = linkPass{team: team, pass: p, graph: p.Graph.Scope(l.output().Layer)}
		for _, t := range l.terms {
			l.built.statistics = append(l.built.statistics, l.built.statisticsOf(t))
		}
		if l.unit != nil {
			return l.convolve(), l.convolveBackward
		}
		return l.join(), l.joinBackward
	}}
}

// meanStep hands on the means that a join has found, and takes their gradient back to it.
func (l *link) meanStep() tfbuild.Step {
	return tfbuild.Step{Ops: []*ops.Value{l.mean}, Build: func(*tfbuild.Pass) (tf.Value, tfbuild.Backward) {
		return l.built.means, func(dy tf.Value) { l.built.dMeans = dy }
	}}
}

// statisticsOf returns those of the batch, if a term is normalized by them, and moves its averages.
func (b *linkPass) statisticsOf(t *term) []tf.Value {
	switch {
	case !t.ofBatch():
		return nil
	case t.writer == nil:
		return measure(b.pass, b.team, t.norm, b.pass.Values[t.x])
	}
	measured := t.writer.built.measured
	b.pass.UpdateAverages(t.norm, measured[0], measured[1])
	return measured
}

// addTerm adds a term to an op, with its x only if that is needed, and returns how to get it when the op runs.
func (l *link) addTerm(o *operands, index int, act kernels.Activation, needsX bool) func([][]float32) kernels.Deferred {
	t, values := l.terms[index], l.built.pass.Values
	var x operand
	if needsX || t.norm != nil || t.gates != nil || act != kernels.Linear {
		x = o.add(values[t.x])
	}
	gates := o.add(values[t.gates])
	var norm func([][]float32) kernels.Norm
	if t.norm != nil {
		norm = addNorm(o, values, t.norm, l.built.statistics[index])
	}
	return func(in [][]float32) kernels.Deferred {
		d := kernels.Deferred{X: x.of(in), Activation: act, Gates: gates.of(in)}
		if norm != nil {
			d.Norm = new(norm(in))
		}
		return d
	}
}

func (l *link) addUnit(o *operands, needsX bool) func([][]float32) *kernels.Unit {
	block, input := l.unit.Block, l.addTerm(o, 0, l.act, needsX)
	kernel, bias := o.add(l.built.pass.Values[l.unit.kernel]), o.add(l.built.pass.Values[l.unit.bias])
	return func(in [][]float32) *kernels.Unit {
		return &kernels.Unit{Block: block, In: input(in), Kernel: kernel.of(in), Bias: bias.of(in)}
	}
}

func (l *link) convolve() tf.Value {
	var o operands
	team, unit, shape, measures := l.built.team, l.addUnit(&o, true), l.output().Shape, l.reader.ofBatch()
	outputs := l.built.graph.GoOp("unit", 3, func(in [][]float32, allocate tf.Allocate) error {
		u := unit(in)
		out, err := allocate(batchOf(len(u.In.X)/u.Input.Size(), shape), shapeIf(measures, u.Filters), shapeIf(measures, u.Filters))
		if err == nil {
			team.Convolve(u, out[0], out[1], out[2])
		}
		return err
	}, o.values...)
	l.built.measured = outputs[1:]
	return outputs[0]
}

// termOutputs is how many outputs of a backward op belong to a term: gamma's and beta's gradients, the
// terms that complete its own, and the gradient of its gates.
const termOutputs = 4

// gradientShapes returns how to get the shapes of a term's outputs.
func (t *term) gradientShapes(flow ops.Flow) func(count int) [][]int {
	channels, normalized, gated := gridOf(t.x).Channels, t.norm != nil, t.gates != nil
	trains := normalized && (flow[t.norm.Inputs[1]] || flow[biasOf(t.norm)])
	return func(count int) [][]int {
		return [][]int{shapeIf(trains, channels), shapeIf(trains, channels), shapeIf(normalized, 3, channels), shapeIf(gated, count, 1, 1, channels)}
	}
}

func deferredGradients(out [][]float32) kernels.DeferredGradients {
	return kernels.DeferredGradients{DGamma: out[0], DBeta: out[1], Terms: out[2], DGates: out[3]}
}

// handOn passes a term's gradients to what came before it. Where no unit will complete dx, an op does.
func (b *linkPass) handOn(t *term, dx tf.Value, outputs []tf.Value) {
	b.pass.AddGradient(t.gates, outputs[3])
	if t.norm != nil {
		b.pass.AddGradient(t.norm.Inputs[1], outputs[0])
		b.pass.AddGradient(biasOf(t.norm), outputs[1])
	}
	if t.writer != nil {
		t.writer.built.terms = outputs[2]
	} else if t.norm != nil && b.pass.Flow[t.x] {
		team, grid, shape := b.team, gridOf(t.x), t.x.Shape
		dx = b.graph.GoOp("settle", 1, func(in [][]float32, allocate tf.Allocate) error {
			out, err := allocate(batchOf(len(in[0])/grid.Size(), shape))
			if err == nil {
				team.Settle(grid, kernels.Upstream{DY: in[0], Y: in[1], Terms: in[2]}, out[0])
			}
			return err
		}, dx, b.pass.Values[t.x], outputs[2])[0]
	}
	b.pass.AddGradient(t.x, dx)
}

func (l *link) convolveBackward(gradient tf.Value) {
	var o operands
	b, s, t := &l.built, l.unit, l.terms[0]
	flow, team := b.pass.Flow, b.team
	trains, trainsBias, deferred := flow[s.kernel] || flow[s.bias], flow[s.bias], t.norm != nil || l.act != kernels.Linear
	unit, dy, terms, termShapes := l.addUnit(&o, trains), o.add(gradient), o.add(b.terms), t.gradientShapes(flow)
	var y, addend operand
	if l.reader.ofBatch() || s.Low != kernels.Linear.Low {
		y = o.add(b.pass.Values[l.output()])
	}
	if !deferred {
		addend = o.add(b.pass.TakeGradient(t.x))
	}
	inputWanted, inputShape, kernelShape := flow[t.x] || deferred || t.gates != nil, t.x.Shape, s.kernel.Shape
	outputs := b.graph.GoOp("unit_gradients", 3+termOutputs, func(in [][]float32, allocate tf.Allocate) error {
		u := unit(in)
		count := len(dy.of(in)) / u.Output().Size()
		out, err := allocate(append(termShapes(count),
			shapeIf(inputWanted, batchOf(count, inputShape)...), shapeIf(trains, kernelShape...), shapeIf(trainsBias, u.Filters))...)
		if err != nil {
			return err
		}
		g := kernels.UnitGradients{In: deferredGradients(out), DKernel: out[termOutputs+1], DBias: out[termOutputs+2]}
		g.In.DX, g.In.Addend = out[termOutputs], addend.of(in)
		team.ConvolveBackward(u, kernels.Upstream{DY: dy.of(in), Y: y.of(in), Terms: terms.of(in)}, g)
		return nil
	}, o.values...)
	b.handOn(t, outputs[termOutputs], outputs)
	b.pass.AddGradient(s.kernel, outputs[termOutputs+1])
	b.pass.AddGradient(s.bias, outputs[termOutputs+2])
}

func (l *link) addJoin(o *operands, needsX bool) func([][]float32) *kernels.Join {
	var terms []func([][]float32) kernels.Deferred
	for i := range l.terms {
		terms = append(terms, l.addTerm(o, i, kernels.Linear, needsX))
	}
	grid, act := gridOf(l.output()), l.act
	return func(in [][]float32) *kernels.Join {
		j := &kernels.Join{Grid: grid, Activation: act}
		for _, term := range terms {
			j.Terms = append(j.Terms, term(in))
		}
		return j
	}
}

func (l *link) join() tf.Value {
	var o operands
	team, join, shape, mean := l.built.team, l.addJoin(&o, true), l.output().Shape, l.mean
	outputs := l.built.graph.GoOp("join", 2, func(in [][]float32, allocate tf.Allocate) error {
		j, meanShape := join(in), []int{0}
		count := len(j.Terms[0].X) / j.Size()
		if mean != nil {
			meanShape = batchOf(count, mean.Shape)
		}
		out, err := allocate(batchOf(count, shape), meanShape)
		if err == nil {
			team.Join(j, out[0], out[1])
		}
		return err
	}, o.values...)
	l.built.means = outputs[1]
	return outputs[0]
}

func (l *link) joinBackward(gradient tf.Value) {
	var o operands
	b := &l.built
	team, join, dy, dMeans, shape := b.team, l.addJoin(&o, false), o.add(gradient), o.add(b.dMeans), l.output().Shape
	var y operand
	if len(l.terms) > 1 && l.act != kernels.Linear {
		y = o.add(b.pass.Values[l.output()])
	}
	var termShapes []func(int) [][]int
	for _, t := range l.terms {
		termShapes = append(termShapes, t.gradientShapes(b.pass.Flow))
	}
	changes := l.act != kernels.Linear || b.dMeans.Valid()
	outputs := b.graph.GoOp("join_gradients", 1+len(l.terms)*termOutputs, func(in [][]float32, allocate tf.Allocate) error {
		j := join(in)
		count := len(dy.of(in)) / j.Size()
		shapes := [][]int{shapeIf(changes, batchOf(count, shape)...)}
		for _, of := range termShapes {
			shapes = append(shapes, of(count)...)
		}
		out, err := allocate(shapes...)
		if err != nil {
			return err
		}
		g := kernels.JoinGradients{Y: y.of(in), DY: dy.of(in), DMeans: dMeans.of(in), DSum: out[0]}
		for i := range j.Terms {
			g.Terms = append(g.Terms, deferredGradients(out[1+i*termOutputs:]))
		}
		team.JoinBackward(j, g)
		return nil
	}, o.values...)
	if changes {
		gradient = outputs[0]
	}
	for i, t := range l.terms {
		b.handOn(t, gradient, outputs[1+i*termOutputs:])
	}
}
