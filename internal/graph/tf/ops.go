package tf

// Placeholder adds an input. A size of -1 takes any size; no shape means a scalar.
func (g *Graph) Placeholder(name string, dataType DataType, shape ...int) Value {
	return g.NamedOp(name, "Placeholder", Attrs{"dtype": dataType, "shape": Shape(shape)})
}

// Const adds a constant with a copy of values. No shape means a scalar.
func Const[T Element](g *Graph, values []T, shape ...int) Value {
	return g.constant(TensorOf(values, shape...))
}

// Strings adds a constant of strings. No shape means a scalar.
func (g *Graph) Strings(values []string, shape ...int) Value {
	return g.constant(StringTensor(values, shape...))
}

func (g *Graph) constant(t *Tensor, err error) Value {
	g.Fail(err)
	defer t.Free()
	return g.Op("Const", Attrs{"dtype": t.DataType(), "value": t})
}

// Scalar adds a float32 constant.
func (g *Graph) Scalar(value float64) Value { return Const(g, []float32{float32(value)}) }

// Int adds an int32 scalar.
func (g *Graph) Int(value int) Value { return Const(g, []int32{int32(value)}) }

// Ints adds an int32 vector.
func (g *Graph) Ints(values ...int) Value {
	narrow := make([]int32, len(values))
	for i, value := range values {
		narrow[i] = int32(value)
	}
	return Const(g, narrow, len(values))
}

// Pairs adds an int32 matrix with two columns, the form of paddings.
func (g *Graph) Pairs(pairs ...[2]int) Value {
	var flat []int32
	for _, pair := range pairs {
		flat = append(flat, int32(pair[0]), int32(pair[1]))
	}
	return Const(g, flat, len(pairs), 2)
}

// Add adds a and b, with broadcasting.
func (g *Graph) Add(a, b Value) Value { return g.Op("AddV2", nil, a, b) }

// Sub subtracts b from a, with broadcasting.
func (g *Graph) Sub(a, b Value) Value { return g.Op("Sub", nil, a, b) }

// Mul multiplies a and b, with broadcasting.
func (g *Graph) Mul(a, b Value) Value { return g.Op("Mul", nil, a, b) }

// Div divides a by b, with broadcasting.
func (g *Graph) Div(a, b Value) Value { return g.Op("RealDiv", nil, a, b) }

// Scale multiplies x by a number.
func (g *Graph) Scale(x Value, factor float64) Value { return g.Mul(x, g.Scalar(factor)) }

// Clip limits x to the range from low to high. Its gradient is 0 outside that range.
func (g *Graph) Clip(x Value, low, high float64) Value {
	return g.Op("Maximum", nil, g.Op("Minimum", nil, x, g.Scalar(high)), g.Scalar(low))
}

// Sum adds up x along the axes.
func (g *Graph) Sum(x Value, axes ...int) Value { return g.Op("Sum", nil, x, g.Ints(axes...)) }

// Total adds up all of x.
func (g *Graph) Total(x Value) Value { return g.Sum(g.Reshape(x, -1), 0) }

// Reshape gives x a new shape; one size may be -1.
func (g *Graph) Reshape(x Value, shape ...int) Value {
	return g.Op("Reshape", nil, x, g.Ints(shape...))
}

// BatchSize returns the size of x's first dimension, an int32 scalar.
func (g *Graph) BatchSize(x Value) Value {
	return g.Op("StridedSlice", Attrs{"shrink_axis_mask": 1}, g.Op("Shape", nil, x), g.Ints(0), g.Ints(1), g.Ints(1))
}

// Cast converts x to another element type.
func (g *Graph) Cast(x Value, to DataType) Value { return g.Op("Cast", Attrs{"DstT": to}, x) }

// Group returns a target that runs all the given ops.
func (g *Graph) Group(values ...Value) Value { return g.After(values...).Op("NoOp", nil) }
