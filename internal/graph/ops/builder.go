package ops

// Builder adds the ops of one layer to a graph.
type Builder struct {
	Graph *Graph
	Layer string
}

// Apply adds an op and returns its result.
func (b Builder) Apply(op Op, inputs ...*Value) *Value {
	value := &Value{Type: op.result(inputs), Op: op, Inputs: inputs, Layer: b.Layer}
	b.Graph.Values = append(b.Graph.Values, value)
	return value
}

// Scalar adds a constant without axes.
func (b Builder) Scalar(value float64) *Value {
	return b.Apply(Constant{Values: []float32{float32(value)}})
}

// Add returns x + y.
func (b Builder) Add(x, y *Value) *Value { return b.Apply(Add, x, y) }

// Sub returns x - y.
func (b Builder) Sub(x, y *Value) *Value { return b.Apply(Subtract, x, y) }

// Mul returns x * y.
func (b Builder) Mul(x, y *Value) *Value { return b.Apply(Multiply, x, y) }

// Div returns x / y.
func (b Builder) Div(x, y *Value) *Value { return b.Apply(Divide, x, y) }

// Scale multiplies x by a number.
func (b Builder) Scale(x *Value, factor float64) *Value { return b.Mul(x, b.Scalar(factor)) }

// Clip limits x to the range from low to high.
func (b Builder) Clip(x *Value, low, high float64) *Value {
	return b.Apply(Maximum, b.Apply(Minimum, x, b.Scalar(high)), b.Scalar(low))
}

// Reshape gives each sample of x a new shape.
func (b Builder) Reshape(x *Value, sample ...int) *Value {
	return b.Apply(Reshape{append([]int{Batch}, sample...)}, x)
}
