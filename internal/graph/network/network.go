// Package network runs a [layers.Model], forward and backward. It lowers the model to the op graph, and
// hands that to the fast path and the TensorFlow builder.
package network

import (
	"errors"
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Options say how a model is run.
type Options struct {
	// Threads limits the threads that compute. 0 means one for each processor.
	Threads int
	// StockOps turns the fast path off, as STAGHORN_FAST_PATH=0 in the environment does.
	StockOps bool
	// Device is where the model runs. The fast path is for the CPU alone.
	Device tf.Device
	// Pixels, if not nil, lets a model of images also take uint8 batches, and normalizes them.
	Pixels *tf.PixelScaling
	// Int8 holds the model's quantized kernels, if it has any. It is for a [Predictor] alone.
	Int8 quantized.Kernels
}

// Network is a model placed in a graph: an input, and a variable for each weight. Several passes
// can share them.
type Network struct {
	Graph *tf.Graph
	Model *layers.Model
	// Input takes float32 samples of the model's input shape.
	Input     tf.Value
	Variables map[*layers.Weight]*tf.Variable
	pixels    tf.Value // takes uint8 images, from which Input is then computed
	options   Options
	team      *kernels.Team // nil without the fast path
	loads     []tf.Value    // see [tfbuild.Pass.Loads]
	optimize  bool          // a pass has stock ops for TensorFlow's optimizer to work on
}

// New adds a model's input and variables to a new graph.
func New(model *layers.Model, options Options) *Network {
	g := tf.NewGraph()
	g.Fail(model.Check())
	n := &Network{Graph: g, Model: model, Variables: map[*layers.Weight]*tf.Variable{}, options: options, team: options.newTeam()}
	if input := model.Input(); options.Pixels == nil {
		n.Input = g.Placeholder(input.Name, tf.Float, input.Shape.Batched()...)
	} else {
		n.pixels = g.Placeholder("pixels", tf.Uint8, input.Shape.Batched()...)
		n.Input = g.NamedOp(input.Name, "Identity", nil, scalePixels(g.Scope("pixels"), n.pixels, input.Shape, *options.Pixels))
	}
	for _, node := range model.Nodes {
		for _, weight := range node.Weights {
			if options.Int8[weight] == nil || weight.Regularizer != nil {
				n.Variables[weight] = g.Variable(node.Name+"/"+weight.Name, weight.Shape...)
			}
		}
	}
	return n
}

// scalePixels normalizes by the layer that exports for raw pixels hold. It reverses the channels itself,
// which is quicker and, on a GPU, more exact than that layer's convolution.
func scalePixels(g *tf.Graph, pixels tf.Value, shape layers.Shape, scaling tf.PixelScaling) tf.Value {
	levels := g.Cast(pixels, tf.Float)
	if scaling.Reversed {
		levels, scaling.Reversed = g.Op("ReverseV2", nil, levels, g.Ints(3)), false
	}
	model, err := layers.NewModel("pixels", shape)
	if err == nil {
		err = model.AddPixelScaling(scaling)
	}
	if g.Fail(err); err != nil {
		return levels
	}
	return tfbuild.Apply(g, model.Lower(false).Graph, levels)
}

// Constrain returns a weight's value as its constraint leaves it.
func Constrain(g *tf.Graph, weight *layers.Weight, value tf.Value) tf.Value {
	return tfbuild.Apply(g, weight.Constraint.Lower(weight.Shape), value)
}

// Start opens a session on the graph as it now is, with the model's weights in it. The caller closes it.
func (n *Network) Start() (*tf.Session, error) {
	var variables []*tf.Variable
	var values [][]float32
	for _, node := range n.Model.Nodes {
		for _, weight := range node.Weights {
			if weight.Values == nil {
				return nil, fmt.Errorf("weight %s/%s has no values; initialize or load the model first", node.Name, weight.Name)
			}
			if variable := n.Variables[weight]; variable != nil {
				variables, values = append(variables, variable), append(values, weight.Values)
			}
		}
	}
	session, err := tf.NewSession(n.Graph, tf.SessionOptions{
		Device: n.options.Device, Threads: n.options.Threads, Sequential: n.Fast(), Optimize: n.optimize})
	if err != nil {
		return nil, err
	}
	if err = session.Assign(variables, values); err == nil {
		_, err = session.Run(nil, nil, n.loads...)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// AllVariables returns the variables in the order of [layers.Model.Weights].
func (n *Network) AllVariables() []*tf.Variable {
	var variables []*tf.Variable
	for _, weight := range n.Model.Weights() {
		variables = append(variables, n.Variables[weight])
	}
	return variables
}

// Store copies the weights from a session over those of the model.
func (n *Network) Store(session *tf.Session) error {
	var values [][]float32
	for _, weight := range n.Model.Weights() {
		values = append(values, weight.Values)
	}
	return session.ReadInto(values, n.AllVariables())
}

// Feed returns the feed of a batch, or an error if the batch is more than the model can take at once.
func (n *Network) Feed(batch *tf.Tensor) (tf.Feed, error) {
	if shape := batch.Shape(); len(shape) > 0 && shape[0] > n.Model.MaxBatch() {
		return tf.Feed{}, fmt.Errorf("this model takes at most %d images at once, got %d", n.Model.MaxBatch(), shape[0])
	}
	// Rounding would turn a NaN into a number.
	if n.options.Int8 != nil && batch.DataType() == tf.Float && !task.Finite(batch.Floats()...) {
		return tf.Feed{}, errors.New("the input of an int8 model must be finite numbers, got a NaN or an infinity")
	}
	if batch.DataType() == tf.Uint8 && n.pixels.Valid() {
		return tf.Feed{Input: n.pixels, Tensor: batch}, nil
	}
	return tf.Feed{Input: n.Input, Tensor: batch}, nil
}
