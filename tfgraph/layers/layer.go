// Package layers holds Keras' layers and [Model], a graph of named layers with weights.
//
// Each layer is a struct whose fields are its Keras arguments, under their Keras names. Images are
// channels-last, and a [Shape] leaves out the batch dimension.
package layers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Layer is one kind of computation. It holds settings only; its [Node] holds the weights.
type Layer interface {
	// Build checks the shapes of the inputs, and returns the shape of the output and the weights, in
	// Keras' order and without values.
	Build(inputs []Shape) (Shape, []*Weight, error)
	// Forward adds the layer's ops. TensorFlow must be able to differentiate them.
	Forward(call *Call) tfgraph.Value
}

// Random is implemented by the layers whose output in training is drawn at random.
type Random interface {
	Layer
	random()
}

// Call is one use of a layer in a graph.
type Call struct {
	*tfgraph.Graph
	Node     *Node
	Inputs   []tfgraph.Value
	Weights  []tfgraph.Value
	Training bool
	// Seed is an int64 pair for stateless random ops, unique to the layer and the step. It is set in
	// training, for a [Random] layer.
	Seed tfgraph.Value
	// Updates takes new values for weights that the optimizer does not train.
	Updates map[*Weight]tfgraph.Value
}

func (c *Call) inputShape() Shape { return c.Node.Inputs[0].Shape }

// Shape is the size of each dimension of one sample.
type Shape []int

// Size returns the number of values.
func (s Shape) Size() int {
	size := 1
	for _, length := range s {
		size *= length
	}
	return size
}

// Batched returns the shape with a batch dimension of any size in front.
func (s Shape) Batched() []int { return append([]int{-1}, s...) }

// String writes the shape as Keras does: (None, 32, 32, 3).
func (s Shape) String() string {
	var text strings.Builder
	for _, length := range s {
		fmt.Fprintf(&text, ", %d", length)
	}
	return "(None" + text.String() + ")"
}

// Weight is an array that a layer learns or keeps.
type Weight struct {
	Name        string // within its layer, such as "kernel"
	Shape       Shape
	Values      []float32 // row-major; nil until initialized or loaded
	Statistic   bool      // never trained by the optimizer, like a moving mean
	Initializer Initializer
	Regularizer *Regularizer
	Constraint  *Constraint
}

func trained(name string, initializer Initializer, regularizer *Regularizer, constraint *Constraint, shape ...int) *Weight {
	return &Weight{Name: name, Shape: shape, Initializer: initializer, Regularizer: regularizer, Constraint: constraint}
}

var registry = config.Registry[Layer]{Kind: "layer", Types: map[string]func() Layer{}, Aliases: map[string]string{}}

func register(class string, defaults func() Layer, aliases ...string) {
	registry.Types[class] = defaults
	for _, alias := range aliases {
		registry.Aliases[alias] = class
	}
}

// Classes returns the Keras class names of all layers.
func Classes() []string { return registry.Names() }

// Spellings returns every name that [Model.Add] takes: the classes, their aliases and Input.
func Spellings() []string {
	return slices.AppendSeq(append(Classes(), "Input", InputClass), maps.Keys(registry.Aliases))
}

// ChannelsLast is the data_format argument of the layers that work on images.
type ChannelsLast struct {
	DataFormat string `yaml:"data_format,omitempty" choices:"channels_last"`
}

func oneInput(inputs []Shape) (Shape, error) {
	if len(inputs) != 1 {
		return nil, fmt.Errorf("takes one input, got %d; join them with Add or Concatenate", len(inputs))
	}
	return inputs[0], nil
}

func oneImage(inputs []Shape) (Shape, error) {
	shape, err := oneInput(inputs)
	if err == nil && len(shape) != 3 {
		err = fmt.Errorf("takes an input of shape (None, height, width, channels), got %v; put it before Flatten or global pooling", shape)
	}
	return shape, err
}

// elementwise is embedded by layers that keep the shape of their one input and have no weights.
type elementwise struct{}

func (elementwise) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	return shape, nil, err
}

// dimension turns a Keras axis, where 0 is the batch and -1 the last, into an index of shape.
func dimension(axis int, shape Shape) (int, error) {
	index := axis - 1
	if axis < 0 {
		index = len(shape) + axis
	}
	if index < 0 || index >= len(shape) {
		return 0, fmt.Errorf("axis must be 1 to %d or -1 to -%[1]d for an input of shape %v, got %d", len(shape), shape, axis)
	}
	return index, nil
}
