package tf

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	graft "github.com/wamuir/graft/tensorflow"
)

// Graph builds a TensorFlow graph. The first error sticks: later calls do nothing and return zero
// Values, and [Graph.Err] and [NewSession] report it. A Graph is not safe for concurrent building.
type Graph struct {
	*graphState
	scope string
	after []*graft.Operation
}

type graphState struct {
	raw     *graft.Graph
	names   map[string]int
	err     error
	outputs *recycler // of its Go ops
}

// Value is one output of an op. For an op without outputs it stands for the op, as a target to run.
type Value struct{ output graft.Output }

// Values is an op's input that takes a list.
type Values []Value

// Input is a [Value] or [Values].
type Input interface{ input() graft.Input }

// Attrs are an op's attributes: strings, bools, ints, floats, DataTypes, Shapes, or slices of them.
type Attrs map[string]any

// Shape is a shape as an attribute; -1 is an unknown size.
type Shape []int

// NewGraph returns an empty graph.
func NewGraph() *Graph { return wrapGraph(graft.NewGraph()) }

func wrapGraph(raw *graft.Graph) *Graph {
	return &Graph{graphState: &graphState{raw: raw, names: map[string]int{}, outputs: &recycler{}}}
}

// Err returns the first error in building the graph.
func (g *Graph) Err() error { return g.err }

// Fail records an error, unless err is nil or there is an earlier one.
func (g *Graph) Fail(err error) {
	if g.err == nil {
		g.err = err
	}
}

var notInOpName = regexp.MustCompile(`^[^A-Za-z0-9.]|[^A-Za-z0-9_.\-/]`)

// Scope returns a view of the graph whose ops are named under name, which may hold any text.
func (g *Graph) Scope(name string) *Graph {
	return &Graph{g.graphState, g.scope + name + "/", g.after}
}

// After returns a view of the graph whose ops run only once the given ones have.
func (g *Graph) After(values ...Value) *Graph {
	after := slices.Clone(g.after)
	for _, value := range values {
		after = append(after, value.output.Op)
	}
	return &Graph{g.graphState, g.scope, after}
}

func (g *Graph) uniqueName(name string) string {
	base := notInOpName.ReplaceAllString(g.scope+name, ".")
	for name = base; g.raw.Operation(name) != nil; name = fmt.Sprintf("%s_%d", base, g.names[base]) {
		g.names[base]++
	}
	return name
}

// Op adds an op and returns its first output; [Value.Sibling] gives the others.
func (g *Graph) Op(opType string, attrs Attrs, inputs ...Input) Value {
	return g.NamedOp(opType, opType, attrs, inputs...)
}

// NamedOp is [Graph.Op] with a name for the op, made unique if it is taken.
func (g *Graph) NamedOp(name, opType string, attrs Attrs, inputs ...Input) Value {
	if g.err != nil {
		return Value{}
	}
	spec := graft.OpSpec{Type: opType, Name: g.uniqueName(name), Attrs: map[string]any{}, ControlDependencies: g.after}
	for _, in := range inputs {
		if in.input() == nil {
			g.Fail(fmt.Errorf("op %s: an input is missing", spec.Name))
			return Value{}
		}
		spec.Input = append(spec.Input, in.input())
	}
	for key, value := range attrs {
		spec.Attrs[key] = graftAttr(value)
	}
	op, err := g.raw.AddOperation(spec)
	if err != nil {
		g.Fail(fmt.Errorf("op %s: %w", spec.Name, err))
		return Value{}
	}
	return Value{op.Output(0)}
}

func graftAttr(value any) any {
	switch value := value.(type) {
	case int:
		return int64(value)
	case []int:
		return toInt64(value)
	case float64:
		return float32(value)
	case Shape:
		return graft.MakeShape(toInt64(value)...)
	case *Tensor:
		return value.raw()
	default:
		return value
	}
}

// Gradients adds the ops for the gradient of y with respect to each of xs, given the gradient dy
// that arrives at y. Every x must lead to y.
func (g *Graph) Gradients(y, dy Value, xs ...Value) []Value {
	gradients := make([]Value, len(xs))
	if g.err != nil || len(xs) == 0 {
		return gradients
	}
	// The op only reserves a name for the prefix.
	prefix := g.NamedOp("gradients", "NoOp", nil).output.Op.Name() + "_of"
	outputs, err := g.raw.AddGradients(prefix, []graft.Output{y.output}, Values(xs).outputs(), []graft.Output{dy.output})
	g.Fail(err)
	for i, output := range outputs {
		gradients[i] = Value{output}
	}
	return gradients
}

// GraphDef returns the graph as a serialized GraphDef.
func (g *Graph) GraphDef() ([]byte, error) {
	if g.err != nil {
		return nil, g.err
	}
	var serialized bytes.Buffer
	_, err := g.raw.WriteTo(&serialized)
	return serialized.Bytes(), err
}

// Valid reports whether v is an op's output, and not the zero Value.
func (v Value) Valid() bool { return v.output.Op != nil }

// Sibling returns another output of the same op.
func (v Value) Sibling(index int) Value { return Value{graft.Output{Op: v.output.Op, Index: index}} }

// OpName returns the name of the op.
func (v Value) OpName() string {
	if !v.Valid() {
		return ""
	}
	return v.output.Op.Name()
}

// Name returns the tensor's name, "op:index".
func (v Value) Name() string { return fmt.Sprintf("%s:%d", v.OpName(), v.output.Index) }

func (v Value) input() graft.Input {
	if !v.Valid() {
		return nil
	}
	return v.output
}

func (vs Values) input() graft.Input {
	if slices.Contains(vs, Value{}) {
		return nil
	}
	return graft.OutputList(vs.outputs())
}

func (vs Values) outputs() []graft.Output {
	outputs := make([]graft.Output, len(vs))
	for i, v := range vs {
		outputs[i] = v.output
	}
	return outputs
}
