package network

import (
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Mode says what a pass is for.
type Mode struct {
	// Training turns on the random layers and BatchNormalization's batch statistics.
	Training bool
	// Seed is an int64 pair, new for each step, from which the random layers draw in training.
	Seed tf.Value
	// Gradients asks [Pass.Backward] for those of the trained weights.
	Gradients bool
	// Watch lists nodes whose outputs the pass keeps, and whose gradients Backward finds. Without
	// Gradients, that is all that Backward computes, and the regularizers add nothing to it.
	Watch []*layers.Node
	// Portion, if valid, is the scalar share of a larger batch that this one is. It scales the
	// regularizers' gradients, so that those of all the portions add up to the whole batch's.
	Portion tf.Value

	constant bool              // the weights never change in the one session that runs the pass
	int8     quantized.Kernels // for a constant pass
	// trace may add outputs to the graph, and returns further values whose gradients are wanted.
	trace func(layers.Lowered) []*ops.Value
}

// Pass is one forward computation of a network.
type Pass struct {
	// Output is the model's output, and Logits the same before a final softmax or sigmoid.
	Output, Logits tf.Value
	// Watched holds the output of each node of Mode.Watch.
	Watched []tf.Value
	// Penalty is the scalar that the regularizers add to the loss.
	Penalty tf.Value
	// Updates holds the new values of moving statistics, in training.
	Updates map[*layers.Weight]tf.Value

	network *Network
	mode    Mode
	plan    plan
	built   tfbuild.Pass
}

// Gradients are those of a loss, with the regularizers' penalty added to it.
type Gradients struct {
	Weights map[*layers.Weight]tf.Value // of every trained weight
	Watched []tf.Value                  // at the output of each node of Mode.Watch
}

// Forward adds the ops of one pass over the network's input.
func (n *Network) Forward(mode Mode) *Pass {
	p := &Pass{network: n, mode: mode, plan: newPlan(n.Model, mode, n.team), Updates: map[*layers.Weight]tf.Value{}}
	g, values := n.Graph, map[*ops.Value]tf.Value{p.plan.Graph.Input(): n.Input}
	if mode.Training {
		g = g.Scope("training")
	}
	for weight, value := range p.plan.Weights {
		values[value] = n.Variables[weight].Read
	}
	p.built = tfbuild.Pass{Graph: g, Values: values, Seed: mode.Seed, Flow: p.plan.flow}
	p.built.Forward(p.plan.steps)
	n.loads = append(n.loads, p.built.Loads...)
	n.optimize = n.optimize || p.plan.hasHeavyStockOps()
	for weight, value := range p.plan.Weights {
		if update, moved := p.built.Updates[value]; moved {
			p.Updates[weight] = update
		}
	}
	// Either may be the input itself, which a session cannot both feed and fetch.
	p.Output = g.Scope("output").Op("Identity", nil, values[p.plan.Nodes[n.Model.Output()]])
	p.Logits, p.Penalty = g.Scope("logits").Op("Identity", nil, values[p.plan.Logits]), p.penalty()
	for _, node := range mode.Watch {
		p.Watched = append(p.Watched, values[p.plan.Nodes[node]])
	}
	return p
}

// Backward adds the ops for the gradients of a loss whose gradient at the logits is dLogits. Nothing
// is computed for the layers before the first trained or watched one.
func (p *Pass) Backward(dLogits tf.Value) Gradients {
	model, g := p.network.Model, p.built.Graph
	p.built.AddGradient(p.plan.Logits, dLogits)
	for _, node := range model.Nodes {
		if output := p.plan.Nodes[node]; node.ActivityRegularizer != nil && p.mode.Gradients {
			p.built.AddGradient(output, p.portionOf(p.perSample(penaltyGradient(g, node.ActivityRegularizer, p.built.Values[output]))))
		}
	}
	p.built.Backward()
	gradients := Gradients{Weights: map[*layers.Weight]tf.Value{}}
	for _, node := range p.mode.Watch {
		gradients.Watched = append(gradients.Watched, p.built.Gradient(p.plan.Nodes[node]))
	}
	if !p.mode.Gradients {
		return gradients
	}
	for _, weight := range model.TrainedWeights() {
		gradient := p.built.Gradient(p.plan.Weights[weight])
		if weight.Regularizer != nil {
			gradient = g.Add(gradient, p.portionOf(penaltyGradient(g, weight.Regularizer, p.network.Variables[weight].Read)))
		}
		gradients.Weights[weight] = gradient
	}
	return gradients
}
