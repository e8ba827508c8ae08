// Package engine turns a [layers.Model] into a graph that runs: forward, and backward for gradients.
package engine

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/kernels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Options say how a model is run.
type Options struct {
	// Threads limits the threads that compute. 0 means one for each processor.
	Threads int
	// StockOps turns the fast path off, as STAGHORN_FAST_PATH=0 in the environment does.
	StockOps bool
}

// Network is a model placed in a graph: an input, and a variable for each weight. Several passes
// can share them.
type Network struct {
	Graph *tfgraph.Graph
	Model *layers.Model
	// Input takes float32 samples of the model's input shape.
	Input     tfgraph.Value
	Variables map[*layers.Weight]*tfgraph.Variable
	options   Options
	team      *kernels.Team // nil without the fast path
}

// NewNetwork adds a model's input and variables to a new graph.
func NewNetwork(model *layers.Model, options Options) *Network {
	g := tfgraph.NewGraph()
	g.Fail(model.Check())
	n := &Network{Graph: g, Model: model, Variables: map[*layers.Weight]*tfgraph.Variable{}, options: options, team: options.newTeam()}
	n.Input = g.Placeholder(model.Input().Name, tfgraph.Float, model.Input().Shape.Batched()...)
	for _, node := range model.Nodes {
		for _, weight := range node.Weights {
			n.Variables[weight] = g.Variable(node.Name+"/"+weight.Name, weight.Shape...)
		}
	}
	return n
}

// Start opens a session on the graph as it now is, with the model's weights in it. The caller closes it.
func (n *Network) Start() (*tfgraph.Session, error) {
	var values [][]float32
	for _, node := range n.Model.Nodes {
		for _, weight := range node.Weights {
			if weight.Values == nil {
				return nil, fmt.Errorf("weight %s/%s has no values; initialize or load the model first", node.Name, weight.Name)
			}
			values = append(values, weight.Values)
		}
	}
	session, err := tfgraph.NewSession(n.Graph, tfgraph.SessionOptions{Threads: n.options.Threads, Sequential: n.Fast()})
	if err != nil {
		return nil, err
	}
	if err := session.Assign(n.AllVariables(), values); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// AllVariables returns the variables in the order of [layers.Model.Weights].
func (n *Network) AllVariables() []*tfgraph.Variable {
	var variables []*tfgraph.Variable
	for _, weight := range n.Model.Weights() {
		variables = append(variables, n.Variables[weight])
	}
	return variables
}

// Store copies the weights from a session over those of the model.
func (n *Network) Store(session *tfgraph.Session) error {
	var values [][]float32
	for _, weight := range n.Model.Weights() {
		values = append(values, weight.Values)
	}
	return session.ReadInto(values, n.AllVariables())
}

// Feed returns the feed of a batch, or an error if the batch is more than the model can take at once.
func (n *Network) Feed(batch *tfgraph.Tensor) (tfgraph.Feed, error) {
	if shape := batch.Shape(); len(shape) > 0 && shape[0] > n.Model.MaxBatch() {
		return tfgraph.Feed{}, fmt.Errorf("this model takes at most %d images at once, got %d", n.Model.MaxBatch(), shape[0])
	}
	return tfgraph.Feed{Input: n.Input, Tensor: batch}, nil
}
