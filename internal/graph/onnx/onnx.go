// Package onnx writes an op graph as an ONNX model. Images enter and leave with their channels last,
// and have them first in between, as ONNX's convolutions need.
package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Encode returns the bytes of an .onnx file.
func Encode(file ops.File) ([]byte, error) {
	g := file.Graph
	w := &writer{uses: g.Uses(), outputs: g.Outputs, layouts: layoutsOf(g), names: ops.Names{}, written: map[placed]string{}}
	w.written[placed{g.Input(), channelsLast}] = w.names.New(file.Input)
	for _, name := range file.Outputs {
		w.names.New(name)
	}
	var outputs []message
	for i, output := range g.Outputs {
		identity := nodeProto("Identity", file.Outputs[i], nil, []string{w.tensor(output, channelsLast)})
		w.nodes, outputs = append(w.nodes, identity), append(outputs, valueInfoProto(file.Outputs[i], output.Shape))
	}
	if w.err != nil {
		return nil, w.err
	}
	model := modelProto(graphProto(w.nodes, w.initializers, valueInfoProto(file.Input, g.Input().Shape), outputs), file.Metadata)
	if len(model) > ops.MaxFileBytes {
		return nil, fmt.Errorf("an ONNX file holds at most 2 GB, and this model needs %d MB", len(model)>>20)
	}
	return model, nil
}

// writer adds nodes on demand, from the outputs back, so an op that a later one takes in is never written.
type writer struct {
	uses    map[*ops.Value][]*ops.Value
	outputs []*ops.Value
	layouts map[*ops.Value]layout

	names               ops.Names
	written             map[placed]string
	nodes, initializers []message
	layer               string // of the value that is being written
	err                 error
}

// layout is the order of the axes of a value that has four. All other values have their channels last.
type layout bool

const channelsLast, channelsFirst layout = false, true

var toChannelsFirst, toChannelsLast = []int{0, 3, 1, 2}, []int{0, 2, 3, 1}

// order returns the op graph's axis that each axis of such a tensor stands for.
func (l layout) order(rank int) []int {
	if l == channelsFirst {
		return toChannelsFirst
	}
	order := make([]int, rank)
	for axis := range order {
		order[axis] = axis
	}
	return order
}

// arrange puts numbers that the op graph gives for each axis in the order of the layout.
func (l layout) arrange(byAxis []int) (arranged []int) {
	for _, axis := range l.order(len(byAxis)) {
		arranged = append(arranged, byAxis[axis])
	}
	return arranged
}

// layoutsOf returns the layout in which each value is computed. An op that works in either takes that of
// its inputs, so that a convolutional network transposes its input and nothing else.
func layoutsOf(g *ops.Graph) map[*ops.Value]layout {
	layouts := map[*ops.Value]layout{}
	for _, value := range g.Values {
		switch op := value.Op.(type) {
		case ops.Input, ops.Convolution, ops.DepthwiseConvolution, ops.Pool, ops.Resize:
			layouts[value] = len(value.Shape) == 4
		case ops.Reduce:
			layouts[value] = layout(op.KeepAxes && poolsGlobally(value)) && layouts[value.Inputs[0]]
		case ops.Activation, ops.LeakyReLU, ops.Unary, ops.Binary, ops.Select, ops.Slice, ops.Concat, ops.Pad:
			layouts[value] = layout(len(value.Shape) == 4 && slices.ContainsFunc(value.Inputs, func(input *ops.Value) bool { return bool(layouts[input]) }))
		}
	}
	return layouts
}

type placed struct {
	value  *ops.Value
	layout layout
}

// tensor returns the name of a value in a layout, and writes what is missing for it.
func (w *writer) tensor(value *ops.Value, l layout) string {
	if name, done := w.written[placed{value, l}]; done {
		return name
	}
	defer func(outer string) { w.layer = outer }(w.layer)
	w.layer = cmp.Or(value.Layer, w.layer)
	var name string
	_, isInput := value.Op.(ops.Input)
	switch values := fold.ValuesOf(value); {
	case values != nil && (l == channelsLast || len(values) == 1):
		name = w.floats(values, value.Shape...)
	case values != nil:
		shape := append(slices.Repeat([]int{1}, 4-len(value.Shape)), value.Shape...)
		name = w.floats(fold.Transposed(values, shape, toChannelsFirst...), l.arrange(shape)...)
	case l == w.layouts[value] && !isInput:
		name = w.emit(value)
	case l == channelsFirst:
		name = w.node("Transpose", attributes{"perm": toChannelsFirst}, w.tensor(value, channelsLast))
	default:
		name = w.node("Transpose", attributes{"perm": toChannelsLast}, w.tensor(value, channelsFirst))
	}
	w.written[placed{value, l}] = name
	return name
}

// readOnce reports whether one op reads a value, and may therefore take its op in.
func (w *writer) readOnce(value *ops.Value) bool {
	return len(w.uses[value]) == 1 && !slices.Contains(w.outputs, value)
}

func (w *writer) node(op string, attrs attributes, inputs ...string) string {
	name := w.names.New(w.layer + "/" + op)
	w.nodes = append(w.nodes, nodeProto(op, name, attrs, inputs))
	return name
}

func (w *writer) initializer(elementType int, shape []int, values any) string {
	name := w.names.New(w.layer + "/constant")
	w.initializers = append(w.initializers, tensorProto(name, elementType, shape, values))
	return name
}

func (w *writer) floats(values []float32, shape ...int) string {
	return w.initializer(typeFloat32, shape, values)
}

func (w *writer) scalar(value float64) string { return w.floats([]float32{float32(value)}) }

func (w *writer) ints(values ...int) string {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return w.initializer(typeInt64, []int{len(values)}, wide)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
