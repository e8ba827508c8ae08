package engine

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Mode says what a pass is for.
type Mode struct {
	// Training turns on the random layers and BatchNormalization's batch statistics.
	Training bool
	// Seed is an int64 pair, new for each step, from which the random layers draw in training.
	Seed tfgraph.Value
	// Gradients says that [Pass.Backward] will be called.
	Gradients bool
	// InputGradient asks Backward for the gradient of the model's input as well.
	InputGradient bool
	// Watch lists nodes whose outputs the pass keeps, and whose gradients Backward finds. Without
	// Gradients, that is all that Backward computes, and the regularizers add nothing to it.
	Watch []*layers.Node
	// Portion, if valid, is the scalar share of a larger batch that this one is. It scales the
	// regularizers' gradients, so that those of all the portions add up to the whole batch's.
	Portion tfgraph.Value
}

// Pass is one forward computation of a network.
type Pass struct {
	// Output is the model's output, and Logits the same before a final softmax or sigmoid.
	Output, Logits tfgraph.Value
	// Watched holds the output of each node of Mode.Watch.
	Watched []tfgraph.Value
	// Penalty is the scalar that the regularizers add to the loss.
	Penalty tfgraph.Value
	// Updates holds the new values of moving statistics, in training.
	Updates map[*layers.Weight]tfgraph.Value

	network   *Network
	graph     *tfgraph.Graph
	mode      Mode
	body      *layers.Model // the model up to the logits
	steps     []step
	backwards []backward
	values    map[*layers.Node]tfgraph.Value
	gradients Gradients
}

// Gradients are those of a loss, with the regularizers' penalty added to it.
type Gradients struct {
	Weights map[*layers.Weight]tfgraph.Value // of every trained weight
	Watched []tfgraph.Value                  // at the output of each node of Mode.Watch
	Input   tfgraph.Value                    // if Mode.InputGradient is set
}

// Forward adds the ops of one pass over the network's input.
func (n *Network) Forward(mode Mode) *Pass {
	p := &Pass{network: n, graph: n.Graph, mode: mode, body: n.Model.Logits(), Updates: map[*layers.Weight]tfgraph.Value{}}
	p.mode.Watch = nil
	for _, node := range mode.Watch {
		p.mode.Watch = append(p.mode.Watch, p.body.Node(node.Name))
	}
	mode = p.mode
	if mode.Training {
		p.graph = n.Graph.Scope("training")
	}
	if n.Graph.Err() != nil {
		return p
	}
	p.steps = plan(p.body, mode, n.Fast())
	p.values = map[*layers.Node]tfgraph.Value{p.body.Input(): n.Input}
	for _, step := range p.steps {
		inputs := make([]tfgraph.Value, len(step.inputs))
		for i, input := range step.inputs {
			inputs[i] = p.values[input]
		}
		y, backward := step.forward(p, inputs)
		p.values[step.output()], p.backwards = y, append(p.backwards, backward)
	}
	p.Logits = p.values[p.body.Output()]
	p.Output = n.Model.FinalActivation().Apply(p.graph.Scope("output"), p.Logits)
	p.Penalty = p.penalty()
	for _, node := range mode.Watch {
		p.Watched = append(p.Watched, p.values[node])
	}
	return p
}

// call prepares a use of a node's layer, without its inputs.
func (p *Pass) call(node *layers.Node) *layers.Call {
	call := &layers.Call{Graph: p.graph.Scope(node.Name), Node: node, Training: p.mode.Training && !node.Inference, Updates: p.Updates}
	for _, weight := range node.Weights {
		call.Weights = append(call.Weights, p.network.Variables[weight].Read)
	}
	if node.IsRandom() && p.mode.Training {
		own := tfgraph.Const(call.Graph, []int64{int64(layers.NameHash(node.Name)), 0}, 2)
		call.Seed = call.Op("BitwiseXor", nil, p.mode.Seed, own)
	}
	return call
}

func (p *Pass) penalty() tfgraph.Value {
	g := p.graph.Scope("penalty")
	terms := tfgraph.Values{g.Scalar(0)}
	for _, weight := range p.body.TrainedWeights() {
		if weight.Regularizer != nil {
			terms = append(terms, weight.Regularizer.Penalty(g, p.network.Variables[weight].Read))
		}
	}
	for _, node := range p.body.Nodes {
		if node.ActivityRegularizer != nil {
			terms = append(terms, p.perSample(node.ActivityRegularizer.Penalty(g, p.activity(node))))
		}
	}
	return g.Op("AddN", nil, terms)
}

// activity returns a node's output as the model has it, with the final activation.
func (p *Pass) activity(node *layers.Node) tfgraph.Value {
	if node == p.body.Output() {
		return p.Output
	}
	return p.values[node]
}

func (p *Pass) perSample(x tfgraph.Value) tfgraph.Value {
	return p.graph.Div(x, p.graph.Cast(p.graph.BatchSize(p.network.Input), tfgraph.Float))
}

func (p *Pass) portionOf(x tfgraph.Value) tfgraph.Value {
	if !p.mode.Portion.Valid() {
		return x
	}
	return p.graph.Mul(x, p.mode.Portion)
}

// Backward adds the ops for the gradients of a loss whose gradient at the logits is dLogits. Nothing
// is computed for the layers before the first trained one.
func (p *Pass) Backward(dLogits tfgraph.Value) Gradients {
	p.gradients = Gradients{Weights: map[*layers.Weight]tfgraph.Value{}}
	wanted := needGradients(p.body, p.mode)
	arriving := map[*layers.Node]tfgraph.Values{p.body.Output(): {dLogits}}
	for i, step := range slices.Backward(p.steps) {
		node := step.output()
		if !wanted[node] {
			continue
		}
		if node.ActivityRegularizer != nil && p.mode.Gradients {
			gradient := p.portionOf(p.perSample(node.ActivityRegularizer.Gradient(p.graph, p.activity(node))))
			if node == p.body.Output() {
				gradient = p.graph.Gradients(p.Output, gradient, p.Logits)[0]
			}
			arriving[node] = append(arriving[node], gradient)
		}
		inputsWanted := make([]bool, len(step.inputs))
		for j, input := range step.inputs {
			inputsWanted[j] = wanted[input]
		}
		for j, dx := range p.backwards[i](p.sum(arriving[node]), inputsWanted) {
			if inputsWanted[j] {
				arriving[step.inputs[j]] = append(arriving[step.inputs[j]], dx)
			}
		}
	}
	for _, node := range p.mode.Watch {
		p.gradients.Watched = append(p.gradients.Watched, p.sum(arriving[node]))
	}
	if p.mode.InputGradient {
		p.gradients.Input = p.sum(arriving[p.body.Input()])
	}
	return p.gradients
}

func (p *Pass) sum(terms tfgraph.Values) tfgraph.Value {
	if len(terms) == 1 {
		return terms[0]
	}
	return p.graph.Op("AddN", nil, terms)
}

// addWeightGradient records the gradient of a trained weight, and adds its regularizer's.
func (p *Pass) addWeightGradient(weight *layers.Weight, gradient tfgraph.Value) {
	if weight.Regularizer != nil {
		gradient = p.graph.Add(gradient, p.portionOf(weight.Regularizer.Gradient(p.graph, p.network.Variables[weight].Read)))
	}
	p.gradients.Weights[weight] = gradient
}
