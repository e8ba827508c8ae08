// Package layers holds Keras' layers and [Model], a graph of named layers with weights.
//
// Each layer is a struct whose fields are its Keras arguments, under their Keras names. [Specs] turns
// such structs into a config's layers. Images are channels-last, and a [Shape] leaves out the batch
// dimension.
package layers

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Layer is one kind of computation. It holds settings only; its [Node] holds the weights.
type Layer interface {
	// lower adds the layer's ops, given its first input, and returns its output. The output's shape and
	// the layer's weights follow from this too.
	lower(c *call, x *ops.Value) *ops.Value
}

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

var (
	registry   = schema.Registry[Layer]{Kind: "layer", Types: map[string]func() Layer{}, Aliases: map[string]string{}}
	inputRules = map[string]func([]Shape) error{}
)

// register adds a class, which is named after the struct that holds its defaults. takes checks the
// number and the rank of its inputs.
func register(takes func([]Shape) error, defaults func() Layer, aliases ...string) {
	class := reflect.TypeOf(defaults()).Elem().Name()
	registry.Types[class], inputRules[class] = defaults, takes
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

// channelsLast is the data_format argument of the layers that work on images.
type channelsLast struct {
	DataFormat string `yaml:"data_format,omitempty" choices:"channels_last"`
}

func oneInput(inputs []Shape) error {
	if len(inputs) != 1 {
		return fmt.Errorf("takes one input, got %d; join them with Add or Concatenate", len(inputs))
	}
	return nil
}

func oneImage(inputs []Shape) error {
	if len(inputs) == 1 && len(inputs[0]) != 3 {
		return fmt.Errorf("takes an input of shape (None, height, width, channels), got %v; put it before Flatten or global pooling", inputs[0])
	}
	return oneInput(inputs)
}

func severalInputs(inputs []Shape) error {
	if len(inputs) < 2 {
		return fmt.Errorf("takes two or more inputs, got %d; name them with inputs: [a, b]", len(inputs))
	}
	return nil
}
