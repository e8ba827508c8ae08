package engine

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// step computes one node's output from those of earlier nodes. A stock step is one layer; a fused
// one covers several, whose outputs in between never exist.
type step struct {
	inputs []*layers.Node
	nodes  []*layers.Node // the last one gives the output
	// forward adds the step's ops, given one value for each of inputs.
	forward func(p *Pass, inputs []tfgraph.Value) (tfgraph.Value, backward)
}

func (s step) output() *layers.Node { return s.nodes[len(s.nodes)-1] }

// backward adds the ops for a step's gradients, given the gradient dy of its output. It returns one
// for each input that is wanted, and gives those of its nodes' trained weights to [Pass.addWeightGradient].
type backward func(dy tfgraph.Value, wanted []bool) []tfgraph.Value

// plan returns the steps of a model, in an order in which they can run.
func plan(model *layers.Model, mode Mode, fast bool) []step {
	steps := make([]step, 0, len(model.Nodes))
	for _, node := range model.Nodes[1:] {
		steps = append(steps, stockStep(node))
	}
	if fast {
		return rewrite(steps, model, mode)
	}
	return steps
}

// needGradients returns the nodes at whose output a backward pass needs the gradient.
func needGradients(model *layers.Model, mode Mode) map[*layers.Node]bool {
	wanted := map[*layers.Node]bool{model.Input(): mode.InputGradient || slices.Contains(mode.Watch, model.Input())}
	for _, node := range model.Nodes[1:] {
		wanted[node] = slices.Contains(mode.Watch, node) || mode.Gradients && len(node.TrainedWeights()) > 0 || slices.ContainsFunc(node.Inputs, func(input *layers.Node) bool { return wanted[input] })
	}
	return wanted
}

// stockStep runs a layer's own ops, and has TensorFlow differentiate them.
func stockStep(node *layers.Node) step {
	forward := func(p *Pass, inputs []tfgraph.Value) (tfgraph.Value, backward) {
		call := p.call(node)
		// A copy of each input keeps TensorFlow from following a path from one input to another.
		for _, input := range inputs {
			call.Inputs = append(call.Inputs, call.Op("Identity", nil, input))
		}
		y := node.Layer.Forward(call)
		return y, func(dy tfgraph.Value, wanted []bool) []tfgraph.Value {
			var xs []tfgraph.Value
			for i, x := range call.Inputs {
				if wanted[i] {
					xs = append(xs, x)
				}
			}
			for _, weight := range node.TrainedWeights() {
				xs = append(xs, p.network.Variables[weight].Read)
			}
			gradients := call.Gradients(y, dy, xs...)
			dxs := make([]tfgraph.Value, len(inputs))
			for i := range dxs {
				if wanted[i] {
					dxs[i], gradients = gradients[0], gradients[1:]
				}
			}
			for i, weight := range node.TrainedWeights() {
				p.addWeightGradient(weight, gradients[i])
			}
			return dxs
		}
	}
	return step{inputs: node.Inputs, nodes: []*layers.Node{node}, forward: forward}
}
