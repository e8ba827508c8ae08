// Package tfbuild turns an op graph into TensorFlow's ops, forward and backward.
package tfbuild

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// Step computes a run of ops, of whose results only the last one's ever exists.
type Step struct {
	Ops []*ops.Value
	// Stock says that TensorFlow's own ops compute the step.
	Stock bool
	// Loaded says that the step reads its weights once, by one of [Pass.Loads].
	Loaded bool
	// Run computes a loaded step without TensorFlow. It takes the inputs that have the batch, in the order of their
	// first use, and returns each value that is read outside the step.
	Run func(inputs ...[]float32) map[*ops.Value][]float32
	// Build adds TensorFlow's ops, and returns the result.
	Build func(p *Pass) (tf.Value, Backward)
}

// Output returns the value that the step computes.
func (s Step) Output() *ops.Value { return s.Ops[len(s.Ops)-1] }

// Backward takes the gradient of a step's output, and gives those of its inputs to [Pass.AddGradient].
type Backward func(dy tf.Value)

// Steps returns a step of stock ops for each op of a graph but its inputs and weights.
func Steps(graph *ops.Graph) []Step {
	var steps []Step
	uses := graph.Uses()
	for _, value := range graph.Values {
		switch value.Op.(type) {
		case ops.Input, ops.Weight:
		default:
			steps = append(steps, Step{Ops: []*ops.Value{value}, Stock: true, Build: func(p *Pass) (tf.Value, Backward) { return p.stock(value, uses) }})
		}
	}
	return steps
}

// Pass is one computation of an op graph.
type Pass struct {
	Graph *tf.Graph
	// Values holds the inputs and weights before [Pass.Forward], and each step's output after it.
	Values map[*ops.Value]tf.Value
	// Seed is an int64 pair, for a graph with noise.
	Seed tf.Value
	Flow ops.Flow
	// Updates gets the new values of moving statistics.
	Updates map[*ops.Value]tf.Value
	// Loads gets the targets that must run once, when the weights have their values.
	Loads []tf.Value

	steps     []Step
	backwards []Backward
	arriving  map[*ops.Value]tf.Values
}

// Forward builds the steps.
func (p *Pass) Forward(steps []Step) {
	p.steps, p.Updates, p.arriving = steps, map[*ops.Value]tf.Value{}, map[*ops.Value]tf.Values{}
	for _, step := range steps {
		y, backward := step.Build(p)
		p.Values[step.Output()], p.backwards = y, append(p.backwards, backward)
	}
}

// AddGradient adds a term to the gradient of a value, if the pass needs that gradient.
func (p *Pass) AddGradient(value *ops.Value, term tf.Value) {
	if p.Flow[value] {
		p.arriving[value] = append(p.arriving[value], term)
	}
}

// Backward carries the gradients that were added to the graph's outputs back through the steps.
func (p *Pass) Backward() {
	for i, step := range slices.Backward(p.steps) {
		if output := step.Output(); p.Flow.Passes(output) && len(p.arriving[output]) > 0 {
			p.backwards[i](p.Gradient(output))
		}
	}
}

// Gradient returns the sum of the terms that have reached a value.
func (p *Pass) Gradient(value *ops.Value) tf.Value {
	if len(p.arriving[value]) != 1 {
		p.arriving[value] = tf.Values{p.Graph.Op("AddN", nil, p.arriving[value])}
	}
	return p.arriving[value][0]
}

// TakeGradient removes the terms that have reached a value so far, and returns their sum, which is not
// valid if there are none. The caller must add it to a term of its own.
func (p *Pass) TakeGradient(value *ops.Value) tf.Value {
	if len(p.arriving[value]) == 0 {
		return tf.Value{}
	}
	defer delete(p.arriving, value)
	return p.Gradient(value)
}

// stock builds one op, and has TensorFlow differentiate it.
func (p *Pass) stock(value *ops.Value, uses map[*ops.Value][]*ops.Value) (tf.Value, Backward) {
	var inputs, xs []tf.Value
	var wanted []*ops.Value
	g, passes := p.Graph.Scope(value.Layer), p.Flow.Passes(value)
	for _, input := range value.Inputs {
		x := p.Values[input]
		if passes && p.Flow[input] {
			if len(uses[input]) > 1 { // a copy keeps TensorFlow from following a path from this input to another
				x = g.Op("Identity", nil, x)
			}
			wanted, xs = append(wanted, input), append(xs, x)
		}
		inputs = append(inputs, x)
	}
	y := p.Emit(value, inputs...)
	return y, func(dy tf.Value) {
		for i, dx := range g.Gradients(y, dy, xs...) {
			p.AddGradient(wanted[i], dx)
		}
	}
}

// Apply builds a graph that has no weights on the input x, and returns its first output.
func Apply(g *tf.Graph, graph *ops.Graph, x tf.Value) tf.Value {
	p := &Pass{Graph: g, Values: map[*ops.Value]tf.Value{graph.Input(): x}}
	p.Forward(Steps(graph))
	return p.Values[graph.Outputs[0]]
}
