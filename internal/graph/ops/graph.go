// Package ops is the op graph: a model as typed operations on values of static shape. Layers lower
// themselves to it, and all that runs or writes a model reads it and knows no layer.
//
// Images have the axes batch, height, width and channels. Whoever adds an op has checked that its
// inputs fit it.
package ops

import "slices"

// Batch is the size of the first axis of a value that has an entry for each sample.
const Batch = -1

// Element is the type of a value's elements.
type Element int

// The element types.
const (
	Float32 Element = iota
	Bool
)

// Type is what is known of a value before it is computed.
type Type struct {
	Element Element
	Shape   []int
}

// Batched reports whether the first axis is the batch.
func (t Type) Batched() bool { return len(t.Shape) > 0 && t.Shape[0] == Batch }

// Size returns the number of elements, for one sample if the type is batched.
func (t Type) Size() int {
	size := 1
	for _, length := range t.Shape {
		if length != Batch {
			size *= length
		}
	}
	return size
}

// Op is an operation with its attributes. It has one result.
type Op interface {
	result(inputs []*Value) Type
}

// Value is the result of an op.
type Value struct {
	Type
	Op     Op
	Inputs []*Value
	// Layer names the layer that added the op.
	Layer string
}

// Graph lists values, each after its inputs. The first is its one [Input].
type Graph struct {
	Values []*Value
	// Outputs are the values that are read from outside. Any other may be fused away.
	Outputs []*Value
}

// NewGraph returns a graph that has only its input.
func NewGraph(input []int) *Graph {
	g := &Graph{}
	Builder{Graph: g}.Apply(Input{input})
	return g
}

// Input returns the first value.
func (g *Graph) Input() *Value { return g.Values[0] }

// Uses returns, for each value, the values that take it, once for each use.
func (g *Graph) Uses() map[*Value][]*Value {
	uses := map[*Value][]*Value{}
	for _, value := range g.Values {
		for _, input := range value.Inputs {
			uses[input] = append(uses[input], value)
		}
	}
	return uses
}

// Flow is the set of values at which a backward pass needs the gradient.
type Flow map[*Value]bool

// FlowTo returns the values through which a gradient reaches the sources, and the sources themselves.
func (g *Graph) FlowTo(sources ...*Value) Flow {
	flow := Flow{}
	for _, source := range sources {
		flow[source] = true
	}
	for _, value := range g.Values {
		if flow.Passes(value) {
			flow[value] = true
		}
	}
	return flow
}

// Passes reports whether the op of a value must hand a gradient on to any of its inputs.
func (f Flow) Passes(value *Value) bool {
	_, isNoise := value.Op.(Noise)
	return value.Element == Float32 && !isNoise && slices.ContainsFunc(value.Inputs, func(input *Value) bool { return f[input] })
}
