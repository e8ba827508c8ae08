package engine

import (
	"slices"
	"unsafe"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/kernels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// operands collects the inputs of a Go op.
type operands struct{ values []tfgraph.Value }

// operand finds one input when the op runs. The zero operand is absent.
type operand int

func (o *operands) add(value tfgraph.Value) operand {
	if !value.Valid() {
		return 0
	}
	o.values = append(o.values, value)
	return operand(len(o.values))
}

func (o operand) of(inputs [][]float32) []float32 {
	if o == 0 {
		return nil
	}
	return inputs[o-1]
}

// read returns the value of a weight, and the zero Value for nil.
func (p *Pass) read(weight *layers.Weight) tfgraph.Value {
	if weight == nil {
		return tfgraph.Value{}
	}
	return p.network.Variables[weight].Read
}

// asBytes views a float32 tensor that carries routes.
func asBytes(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

func batchOf(count int, shape []int) []int { return append([]int{count}, shape...) }

// shapeIf returns the shape of an output, which is empty unless it is wanted.
func shapeIf(wanted bool, shape ...int) []int {
	if wanted {
		return shape
	}
	return []int{0}
}

func (f *fusion) step() step {
	inputs := f.nodes[0].Inputs
	if f.addend != nil {
		inputs = []*layers.Node{inputs[0], f.addend}
	}
	return step{inputs: inputs, nodes: f.nodes, forward: f.forward}
}

// fusedPass is a fusion in one pass, with what its backward op needs.
type fusedPass struct {
	*fusion
	pass      *Pass
	graph     *tfgraph.Graph
	x, routes tfgraph.Value
	norms     map[*layers.Node]norm
}

func (f *fusion) forward(p *Pass, inputs []tfgraph.Value) (tfgraph.Value, backward) {
	fp := &fusedPass{fusion: f, pass: p, graph: p.graph.Scope(f.output().Name), x: inputs[0], norms: map[*layers.Node]norm{}}
	for _, s := range f.stages {
		if s.norm != nil {
			fp.norms[s.norm] = p.newNorm(s.norm, fp.x)
		}
	}
	if f.woven() && !f.wovenInput {
		fp.x = fp.weave(fp.x, f.nodes[0].Inputs[0].Shape)
	}
	// Light stages run as one chain. Each of the others needs the whole batch to repay its weights.
	z := fp.x
	for stages := f.stages; len(stages) > 0; {
		length := slices.IndexFunc(stages, func(s stage) bool { return !s.Light() })
		if length < 0 {
			length = len(stages)
		}
		chain := stages[:max(1, length)]
		if stages = stages[len(chain):]; len(stages) == 0 && f.addend != nil {
			z = fp.forwardOp(chain, z, inputs[1])
		} else {
			z = fp.forwardOp(chain, z, tfgraph.Value{})
		}
	}
	y := z
	if f.after != "" {
		y = f.after.Apply(fp.graph, z)
	}
	output := y
	if f.woven() && !f.wovenOutput {
		output = fp.unweave(y, f.output().Shape)
	}
	return output, func(dy tfgraph.Value, wanted []bool) []tfgraph.Value {
		if output != y {
			dy = fp.weave(dy, f.output().Shape)
		}
		if y != z {
			dy = fp.graph.Gradients(y, dy, z)[0]
		}
		dx := fp.backward(dy, wanted[0])
		if wanted[0] && fp.x != inputs[0] {
			dx = fp.unweave(dx, f.nodes[0].Inputs[0].Shape)
		}
		return []tfgraph.Value{dx}
	}
}

func (fp *fusedPass) weave(plain tfgraph.Value, shape layers.Shape) tfgraph.Value {
	team := fp.pass.network.team
	return fp.graph.GoOp("weave", 1, func(in [][]float32, allocate tfgraph.Allocate) error {
		out, err := allocate(batchOf(kernels.WovenCount(len(in[0])/shape.Size()), shape))
		if err == nil {
			team.Weave(out[0], in[0], shape.Size())
		}
		return err
	}, plain)[0]
}

// unweave takes the number of images, which weaving may have raised, from the network's input.
func (fp *fusedPass) unweave(woven tfgraph.Value, shape layers.Shape) tfgraph.Value {
	network := fp.pass.network
	team, inputSize := network.team, network.Model.Input().Shape.Size()
	return fp.graph.GoOp("unweave", 1, func(in [][]float32, allocate tfgraph.Allocate) error {
		out, err := allocate(batchOf(len(in[1])/inputSize, shape))
		if err == nil {
			team.Unweave(out[0], in[0], shape.Size())
		}
		return err
	}, woven, network.Input)[0]
}

// addWeights adds a stage's weights to an op, and returns how to get them when it runs.
func (fp *fusedPass) addWeights(o *operands, s stage) func([][]float32) kernels.Weights {
	kernel, bias := o.add(fp.pass.read(s.kernel)), o.add(fp.pass.read(s.bias))
	plain := func(in [][]float32) kernels.Weights {
		return kernels.Weights{Kernel: kernel.of(in), Shift: bias.of(in)}
	}
	if s.norm == nil {
		return plain
	}
	norm := fp.norms[s.norm].addTo(o)
	return func(in [][]float32) kernels.Weights { return norm(in).Fold(plain(in)) }
}

func (fp *fusedPass) forwardOp(stages []stage, input, addendInput tfgraph.Value) tfgraph.Value {
	var o operands
	var blocks []kernels.Block
	var getters []func([][]float32) kernels.Weights
	x, addend := o.add(input), o.add(addendInput)
	for _, s := range stages {
		blocks, getters = append(blocks, s.Block), append(getters, fp.addWeights(&o, s))
	}
	f, team, grid := fp.fusion, fp.pass.network.team, blocks[len(blocks)-1].Output()
	shape := []int{grid.Height, grid.Width, grid.Channels}
	if f.kind == dense {
		shape = shape[2:]
	}
	outputs := fp.graph.GoOp("fused", 2, func(in [][]float32, allocate tfgraph.Allocate) error {
		count := len(x.of(in)) / blocks[0].Input.Size()
		out, err := allocate(batchOf(count, shape), shapeIf(f.gradient, count*team.RouteBytes(&blocks[0])/4+1))
		if err != nil {
			return err
		}
		weights := make([]kernels.Weights, len(blocks))
		for i, get := range getters {
			weights[i] = get(in)
		}
		activations := kernels.Activations{X: x.of(in), Addend: addend.of(in), Y: out[0], Routes: asBytes(out[1])}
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

func (fp *fusedPass) backward(gradient tfgraph.Value, inputWanted bool) tfgraph.Value {
	var o operands
	s, team, input := fp.last(), fp.pass.network.team, fp.nodes[0].Inputs[0].Shape
	dy, routes, kernel := o.add(gradient), o.add(fp.routes), o.add(fp.pass.read(s.kernel))
	// factor and shift are the weights of the kernels' DKernel and DShift.
	factor, shift, factorShape := s.kernel, s.bias, []int{s.Input.Channels}
	compute := team.Backward
	var norm func([][]float32) kernels.Norm
	switch fp.kind {
	case dense:
		compute = team.DenseBackward
	case normalized:
		factor, shift, norm = weightNamed(s.norm, "gamma"), weightNamed(s.norm, "beta"), fp.norms[s.norm].addTo(&o)
	}
	if s.kernel != nil {
		factorShape = s.kernel.Shape
	}
	trains := slices.ContainsFunc(fp.nodes, func(node *layers.Node) bool { return len(node.TrainedWeights()) > 0 })
	var x operand
	if trains || norm != nil { // otherwise the input can be freed after the forward pass
		x = o.add(fp.x)
	}
	ofBatch := fp.norms[s.norm].ofBatch
	outputs := fp.graph.GoOp("fused_gradients", 3, func(in [][]float32, allocate tfgraph.Allocate) error {
		count := len(dy.of(in)) / s.Output().Size()
		out, err := allocate(shapeIf(inputWanted, batchOf(count, input)...), shapeIf(trains, factorShape...), shapeIf(trains, s.Output().Channels))
		if err != nil {
			return err
		}
		g := kernels.Gradients{X: x.of(in), Kernel: kernel.of(in), Routes: asBytes(routes.of(in)), DY: dy.of(in), DX: out[0], DKernel: out[1], DShift: out[2]}
		if norm != nil {
			team.NormBackward(&s.Block, norm(in), ofBatch, g)
		} else {
			compute(&s.Block, g)
		}
		return nil
	}, o.values...)
	for i, weight := range []*layers.Weight{factor, shift} {
		if trains && weight != nil {
			fp.pass.addWeightGradient(weight, outputs[1+i])
		}
	}
	return outputs[0]
}

func weightNamed(node *layers.Node, name string) *layers.Weight {
	if i := slices.IndexFunc(node.Weights, func(weight *layers.Weight) bool { return weight.Name == name }); i >= 0 {
		return node.Weights[i]
	}
	return nil
}

// norm is the values of a BatchNormalization in one pass.
type norm struct {
	gamma, beta, mean, variance tfgraph.Value
	epsilon                     float64
	ofBatch                     bool
}

// newNorm reads a node's stored statistics or, where it learns, measures its input x and updates them.
func (p *Pass) newNorm(node *layers.Node, x tfgraph.Value) norm {
	layer, call, team, grid := node.Layer.(*layers.BatchNormalization), p.call(node), p.network.team, gridOf(node.Shape)
	statistics := call.Weights[len(call.Weights)-2:]
	n := norm{epsilon: layer.Epsilon, ofBatch: p.mode.Training && node.Trainable && !node.Inference}
	if n.ofBatch {
		statistics = call.GoOp("statistics", 2, func(in [][]float32, allocate tfgraph.Allocate) error {
			out, err := allocate([]int{grid.Channels}, []int{grid.Channels})
			if err == nil {
				team.Statistics(grid, in[0], out[0], out[1])
			}
			return err
		}, x)
		layer.UpdateAverages(call, statistics[0], statistics[1])
	}
	n.gamma, n.beta = layer.GammaAndBeta(call, grid.Channels)
	n.mean, n.variance = statistics[0], statistics[1]
	return n
}

// addTo adds the values to an op, and returns how to get them when it runs.
func (n norm) addTo(o *operands) func([][]float32) kernels.Norm {
	gamma, beta, mean, variance, epsilon := o.add(n.gamma), o.add(n.beta), o.add(n.mean), o.add(n.variance), n.epsilon
	return func(in [][]float32) kernels.Norm {
		return kernels.Norm{Gamma: gamma.of(in), Beta: beta.of(in), Mean: mean.of(in), Variance: variance.of(in), Epsilon: epsilon}
	}
}
