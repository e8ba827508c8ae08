package fastpath

import (
	"slices"
	"unsafe"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
)

// asBytes views a float32 tensor that carries routes.
func asBytes(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

// batchOf returns a batched shape for so many samples.
func batchOf(count int, shape []int) []int { return append([]int{count}, shape[1:]...) }

// shapeIf returns the shape of an output, which is empty unless it is wanted.
func shapeIf(wanted bool, shape ...int) []int {
	if wanted {
		return shape
	}
	return []int{0}
}

// Runner is what fused steps run on.
type Runner struct {
	Team *kernels.Team
	// Constant promises that no weight changes once it has its value, so that steps can join in programs.
	Constant bool
}

// step takes the graph's input as batch, for its number of images.
func (f *fusion) step(runner Runner, batch *ops.Value) tfbuild.Step {
	return tfbuild.Step{Ops: f.ops, Build: func(p *tfbuild.Pass) (tf.Value, tfbuild.Backward) {
		fp := &fusedPass{fusion: f, team: runner.Team, pass: p, graph: p.Graph.Scope(f.output().Layer), batch: batch, x: p.Values[f.input()]}
		if f.kind == attending {
			return fp.attend()
		}
		return fp.forward()
	}}
}

// fusedPass is a fusion in one pass, with what its backward op needs. The functions of its Go ops
// must not refer to it, as it holds the graph.
type fusedPass struct {
	*fusion
	team       *kernels.Team
	pass       *tfbuild.Pass
	graph      *tf.Graph
	batch      *ops.Value
	x, routes  tf.Value
	statistics []tf.Value // the batch's mean and variance, where they are measured
}

func (fp *fusedPass) forward() (tf.Value, tfbuild.Backward) {
	if fp.kind == normalized && fp.norm().Op.(ops.BatchNorm).OfBatch {
		fp.statistics = measure(fp.pass, fp.team, fp.norm(), fp.x)
	}
	weaves, unweaves := fp.woven() && !fp.wovenInput, fp.woven() && !fp.wovenOutput
	if weaves {
		fp.x = fp.weave(fp.x, fp.input())
	}
	// Light stages run as one chain. Each of the others needs the whole batch to repay its weights.
	z := fp.x
	for stages := fp.stages; len(stages) > 0; {
		length := slices.IndexFunc(stages, func(s stage) bool { return !s.Light() })
		if length < 0 {
			length = len(stages)
		}
		chain := stages[:max(1, length)]
		if stages = stages[len(chain):]; len(stages) == 0 {
			z = fp.forwardOp(chain, z, fp.pass.Values[fp.addend], fp.output().Shape)
		} else {
			z = fp.forwardOp(chain, z, tf.Value{}, []int{ops.Batch, chain[len(chain)-1].Output().Size()})
		}
	}
	y := z
	if fp.stockActivation {
		y = fp.pass.Emit(fp.output(), z)
	}
	output := y
	if unweaves {
		output = fp.unweave(y, fp.output())
	}
	return output, func(dy tf.Value) {
		if unweaves {
			dy = fp.weave(dy, fp.output())
		}
		if fp.stockActivation {
			dy = fp.graph.Gradients(y, dy, z)[0]
		}
		dx := fp.backward(dy)
		if weaves && fp.pass.Flow[fp.input()] {
			dx = fp.unweave(dx, fp.input())
		}
		fp.pass.AddGradient(fp.input(), dx)
	}
}

func (fp *fusedPass) weave(plain tf.Value, like *ops.Value) tf.Value {
	team := fp.team
	return fp.graph.GoOp("weave", 1, func(in [][]float32, allocate tf.Allocate) error {
		out, err := allocate(batchOf(kernels.WovenCount(len(in[0])/like.Size()), like.Shape))
		if err == nil {
			team.Weave(out[0], in[0], like.Size())
		}
		return err
	}, plain)[0]
}

// unweave takes the number of images, which weaving may have raised, from the graph's input.
func (fp *fusedPass) unweave(woven tf.Value, like *ops.Value) tf.Value {
	team, inputSize := fp.team, fp.batch.Size()
	return fp.graph.GoOp("unweave", 1, func(in [][]float32, allocate tf.Allocate) error {
		out, err := allocate(batchOf(len(in[1])/inputSize, like.Shape))
		if err == nil {
			team.Unweave(out[0], in[0], like.Size())
		}
		return err
	}, woven, fp.pass.Values[fp.batch])[0]
}

// measure finds the statistics of the batch, and updates the moving ones.
func measure(p *tfbuild.Pass, team *kernels.Team, norm *ops.Value, x tf.Value) []tf.Value {
	grid := gridOf(norm)
	statistics := p.Graph.Scope(norm.Layer).GoOp("statistics", 2, func(in [][]float32, allocate tf.Allocate) error {
		out, err := allocate([]int{grid.Channels}, []int{grid.Channels})
		if err == nil {
			team.Statistics(grid, in[0], out[0], out[1])
		}
		return err
	}, x)
	p.UpdateAverages(norm, statistics[0], statistics[1])
	return statistics
}

func (fp *fusedPass) forwardOp(stages []stage, input, addendInput tf.Value, shape []int) tf.Value {
	var o operands
	var blocks []kernels.Block
	var getters []func([][]float32) kernels.Weights
	x, addend := o.add(input), o.add(addendInput)
	var gates operand
	if stages[0].Gated {
		gates = o.add(fp.pass.Values[fp.gates])
	}
	for _, s := range stages {
		blocks, getters = append(blocks, s.Block), append(getters, fp.addWeights(&o, s))
	}
	f, team := fp.fusion, fp.team
	outputs := fp.graph.GoOp("fused", 2, func(in [][]float32, allocate tf.Allocate) error {
		count := len(x.of(in)) / blocks[0].Input.Size()
		out, err := allocate(batchOf(count, shape), shapeIf(f.gradient, count*team.RouteBytes(&blocks[0])/4+1))
		if err != nil {
			return err
		}
		weights := make([]kernels.Weights, len(blocks))
		for i, get := range getters {
			weights[i] = get(in)
		}
		activations := kernels.Activations{X: x.of(in), Addend: addend.of(in), Gates: gates.of(in), Y: out[0], Routes: asBytes(out[1])}
		if f.kind == dense {
			team.Dense(&blocks[0], weights[0], activations)
		} else {
			team.Forward(blocks, weights, activations)
		}
		return nil
	}, o.values...)
	fp.routes = outputs[1]
	return outputs[0]
}

// backward hands on the gradients of the weights, and returns that of the input.
func (fp *fusedPass) backward(gradient tf.Value) tf.Value {
	var o operands
	s, team, input, flow := fp.last(), fp.team, fp.input(), fp.pass.Flow
	dy, routes, kernel := o.add(gradient), o.add(fp.routes), o.add(fp.pass.Values[s.kernel])
	// factor and shift are the values of the kernels' DKernel and DShift.
	factor, shift, compute := s.kernel, s.bias, team.Backward
	var norm func([][]float32) kernels.Norm
	switch fp.kind {
	case dense:
		compute = team.DenseBackward
	case normalized:
		factor, shift, norm = fp.norm().Inputs[1], fp.norm().Inputs[2], addNorm(&o, fp.pass.Values, fp.norm(), fp.statistics)
	}
	inputWanted, trains, factorShape := flow[input], flow[factor] || flow[shift], []int{0}
	if trains && factor != nil {
		factorShape = factor.Shape
	}
	var x, addend operand
	if s.LayerNorm != nil {
		addend = o.add(fp.pass.TakeGradient(input))
	}
	if trains || norm != nil || s.LayerNorm != nil || s.Curve != 0 { // otherwise the input can be freed after the forward pass
		x = o.add(fp.x)
	}
	outputs := fp.graph.GoOp("fused_gradients", 3, func(in [][]float32, allocate tf.Allocate) error {
		count := len(dy.of(in)) / s.Output().Size()
		out, err := allocate(shapeIf(inputWanted, batchOf(count, input.Shape)...), factorShape, shapeIf(trains, s.Output().Channels))
		if err != nil {
			return err
		}
		g := kernels.Gradients{X: x.of(in), Kernel: kernel.of(in), Routes: asBytes(routes.of(in)), DY: dy.of(in), Addend: addend.of(in),
			DX: out[0], DKernel: out[1], DShift: out[2]}
		if norm != nil {
			team.NormBackward(&s.Block, norm(in), g)
		} else {
			compute(&s.Block, g)
		}
		return nil
	}, o.values...)
	fp.pass.AddGradient(factor, outputs[1])
	fp.pass.AddGradient(shift, outputs[2])
	return outputs[0]
}
