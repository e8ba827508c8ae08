package layers

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Identity hands its input on.
type Identity struct {
	elementwise `yaml:"-"`
}

// Permute puts the dimensions of each sample, counted from 1, in a new order.
type Permute struct {
	Dims []int `yaml:"dims" required:"true"`
}

func init() {
	register("Identity", func() Layer { return &Identity{} })
	register("Permute", func() Layer { return &Permute{} })
}

// Forward implements [Layer].
func (*Identity) Forward(c *Call) tfgraph.Value { return c.Op("Identity", nil, c.Inputs[0]) }

// Build implements [Layer].
func (l *Permute) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	if !slices.Equal(slices.Sorted(slices.Values(l.Dims)), []int{1, 2, 3, 4}[:len(input)]) {
		return nil, nil, fmt.Errorf("dims must hold each of 1 to %d once for an input of shape %v, got %v", len(input), input, l.Dims)
	}
	output := make(Shape, len(input))
	for i, axis := range l.Dims {
		output[i] = input[axis-1]
	}
	return output, nil, nil
}

// Forward implements [Layer].
func (l *Permute) Forward(c *Call) tfgraph.Value {
	return c.Op("Transpose", nil, c.Inputs[0], c.Ints(append([]int{0}, l.Dims...)...))
}
