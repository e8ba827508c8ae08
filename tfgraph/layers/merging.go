package layers

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Merge is Add or Multiply. A size of 1 is broadcast, and an input of lower rank lines up with the
// last axes, so that a vector can scale the channels of an image.
type Merge struct {
	Op string `yaml:"-"` // TensorFlow's op for two inputs
}

// Concatenate joins its inputs along an axis, the last by default.
type Concatenate struct {
	Axis int `yaml:"axis"`
}

func init() {
	register("Add", func() Layer { return &Merge{Op: "AddV2"} })
	register("Multiply", func() Layer { return &Merge{Op: "Mul"} })
	register("Concatenate", func() Layer { return &Concatenate{Axis: -1} })
}

func severalInputs(inputs []Shape) error {
	if len(inputs) < 2 {
		return fmt.Errorf("takes two or more inputs, got %d; name them with inputs: [a, b]", len(inputs))
	}
	return nil
}

// widen puts sizes of 1 in front of a shape until it has the rank.
func widen(shape Shape, rank int) Shape {
	return append(slices.Repeat(Shape{1}, max(0, rank-len(shape))), shape...)
}

// Build implements [Layer].
func (l *Merge) Build(inputs []Shape) (Shape, []*Weight, error) {
	var output Shape
	for _, input := range inputs {
		output = widen(output, len(input))
		for axis, size := range widen(input, len(output)) {
			if size != output[axis] && size != 1 && output[axis] != 1 {
				return nil, nil, fmt.Errorf("the inputs must have the same shape, got %v", inputs)
			}
			output[axis] = max(output[axis], size)
		}
	}
	return output, nil, severalInputs(inputs)
}

// Forward implements [Layer].
func (l *Merge) Forward(c *Call) tfgraph.Value {
	var merged tfgraph.Value
	for i, x := range c.Inputs {
		if shape := c.Node.Inputs[i].Shape; len(shape) < len(c.Node.Shape) {
			x = c.Reshape(x, widen(shape, len(c.Node.Shape)).Batched()...)
		}
		if i > 0 {
			x = c.Op(l.Op, nil, merged, x)
		}
		merged = x
	}
	return merged
}

// Build implements [Layer].
func (l *Concatenate) Build(inputs []Shape) (Shape, []*Weight, error) {
	if err := severalInputs(inputs); err != nil {
		return nil, nil, err
	}
	output := slices.Clone(inputs[0])
	axis, err := dimension(l.Axis, output)
	if err != nil {
		return nil, nil, err
	}
	for _, input := range inputs[1:] {
		if len(input) != len(output) || !slices.Equal(input[:axis], output[:axis]) || !slices.Equal(input[axis+1:], output[axis+1:]) {
			return nil, nil, fmt.Errorf("the inputs must have the same shape apart from axis %d, got %v", l.Axis, inputs)
		}
		output[axis] += input[axis]
	}
	return output, nil, nil
}

// Forward implements [Layer].
func (l *Concatenate) Forward(c *Call) tfgraph.Value {
	axis, _ := dimension(l.Axis, c.Node.Shape)
	return c.Op("ConcatV2", nil, tfgraph.Values(c.Inputs), c.Int(axis+1))
}
