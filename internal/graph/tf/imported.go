package tf

import graft "github.com/wamuir/graft/tensorflow"

// ImportGraph returns the graph of a serialized GraphDef. It checks nothing about what the ops do.
func ImportGraph(graphDef []byte) (*Graph, error) {
	g := NewGraph()
	return g, g.raw.Import(graphDef, "")
}

// Find returns an output of the op with a name, or the zero Value. Output 0 of an op that has no
// outputs stands for the op.
func (g *Graph) Find(opName string, output int) Value {
	op := g.raw.Operation(opName)
	if op == nil || output < 0 || output >= max(1, op.NumOutputs()) {
		return Value{}
	}
	return Value{graft.Output{Op: op, Index: output}}
}

// IsTensor reports whether v is an op's output, and does not stand for an op that has none.
func (v Value) IsTensor() bool { return v.Valid() && v.output.Op.NumOutputs() > 0 }

// DataType returns the type of a value's elements. That of an old-style variable is what it holds.
func (v Value) DataType() DataType {
	const referenceOffset = 100
	return v.output.DataType() % referenceOffset
}

// InferredShape returns the shape that the graph gives a value, with -1 for an open size. ranked is
// false if not even the number of dimensions is known.
func (v Value) InferredShape() (shape []int, ranked bool) {
	sizes, err := v.output.Shape().ToSlice()
	for _, size := range sizes {
		shape = append(shape, int(size))
	}
	return shape, err == nil
}
