package layers

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Flatten turns each sample into a vector.
type Flatten struct {
	ChannelsLast `yaml:",inline"`
}

// Reshape gives each sample a new shape, in which one size may be -1.
type Reshape struct {
	TargetShape []int `yaml:"target_shape" required:"true" min:"-1"`
}

// ZeroPadding2D adds rows and columns of zeros, one on each side by default.
type ZeroPadding2D struct {
	Padding      [2][2]int `yaml:"padding" min:"0" max:"4096"` // top and bottom, left and right
	ChannelsLast `yaml:",inline"`
}

func init() {
	register("Flatten", func() Layer { return &Flatten{} })
	register("Reshape", func() Layer { return &Reshape{} })
	register("ZeroPadding2D", func() Layer { return &ZeroPadding2D{Padding: [2][2]int{{1, 1}, {1, 1}}} })
}

// Build implements [Layer].
func (*Flatten) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	return Shape{shape.Size()}, nil, err
}

// Forward implements [Layer].
func (*Flatten) Forward(c *Call) tfgraph.Value {
	return c.Reshape(c.Inputs[0], c.Node.Shape.Batched()...)
}

// Build implements [Layer].
func (l *Reshape) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	output := Shape(slices.Clone(l.TargetShape))
	if free := slices.Index(output, -1); free >= 0 {
		output[free] = 1
		if known, err := tfgraph.Elements(output); err == nil && known > 0 {
			output[free] = input.Size() / known
		}
	}
	if count, err := tfgraph.Elements(output); err != nil || count != input.Size() {
		return nil, nil, fmt.Errorf("target_shape must hold the %d values of the input %v, got %v", input.Size(), input, l.TargetShape)
	}
	return output, nil, nil
}

// Forward implements [Layer].
func (*Reshape) Forward(c *Call) tfgraph.Value {
	return c.Reshape(c.Inputs[0], c.Node.Shape.Batched()...)
}

// Build implements [Layer].
func (l *ZeroPadding2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	rows, columns := l.Padding[0], l.Padding[1]
	return Shape{rows[0] + input[0] + rows[1], columns[0] + input[1] + columns[1], input[2]}, nil, nil
}

// Forward implements [Layer].
func (l *ZeroPadding2D) Forward(c *Call) tfgraph.Value {
	return c.Op("Pad", nil, c.Inputs[0], c.Pairs([2]int{}, l.Padding[0], l.Padding[1], [2]int{}))
}
