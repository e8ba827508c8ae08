package ops

import "slices"

// Activation is a function of each element that is finite at 0, with a finite gradient. Each is one
// op, however a back end computes it, so that it can be fused to what comes before.
type Activation int

// The activations. GELU is the exact one, by the error function. HardSwish is x * relu6(x + 3) / 6.
const (
	ReLU Activation = iota
	ReLU6
	Sigmoid
	Tanh
	ELU
	SELU
	Softplus
	Softsign
	Swish
	GELU
	Mish
	HardSwish
)

// LeakyReLU is the activation that scales negative elements.
type LeakyReLU struct{ Slope float64 }

// Unary is any other function of each element.
type Unary int

// The unary functions.
const (
	Negate Unary = iota
	Square
	Sqrt
	Log
	Sin
	Cos
)

// Binary is a function of two inputs. Their last axes line up, and a size of 1 is broadcast.
type Binary int

// The binary functions. The comparisons give [Bool].
const (
	Add Binary = iota
	Subtract
	Multiply
	Divide
	Maximum
	Minimum
	Greater
	GreaterEqual
)

// Select takes a condition and two values, which broadcast as those of a [Binary] do. It gives the
// first value where the condition holds.
type Select struct{}

func (Activation) result(in []*Value) Type { return in[0].Type }
func (LeakyReLU) result(in []*Value) Type  { return in[0].Type }
func (Unary) result(in []*Value) Type      { return in[0].Type }
func (Select) result(in []*Value) Type     { return Type{in[1].Element, broadcast(in)} }

func (o Binary) result(in []*Value) Type {
	if o == Greater || o == GreaterEqual {
		return Type{Bool, broadcast(in)}
	}
	return Type{in[0].Element, broadcast(in)}
}

func broadcast(inputs []*Value) (shape []int) {
	for _, input := range inputs {
		shape = append(slices.Repeat([]int{1}, max(0, len(input.Shape)-len(shape))), shape...)
		for axis, size := range input.Shape {
			if size != 1 {
				shape[len(shape)-len(input.Shape)+axis] = size
			}
		}
	}
	return shape
}
