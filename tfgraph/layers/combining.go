package layers

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Average is the mean of its inputs, which broadcast as those of a [Merge] do.
type Average struct {
	Merge `yaml:"-"`
}

// Subtract takes its second input from its first.
type Subtract struct {
	Merge `yaml:"-"`
}

func init() {
	register("Average", func() Layer { return &Average{Merge{Op: "AddV2"}} })
	register("Subtract", func() Layer { return &Subtract{Merge{Op: "Sub"}} })
	register("Maximum", func() Layer { return &Merge{Op: "Maximum"} })
	register("Minimum", func() Layer { return &Merge{Op: "Minimum"} })
}

// Forward implements [Layer].
func (l *Average) Forward(c *Call) tfgraph.Value {
	return c.Div(l.Merge.Forward(c), c.Scalar(float64(len(c.Inputs))))
}

// Build implements [Layer].
func (l *Subtract) Build(inputs []Shape) (Shape, []*Weight, error) {
	if len(inputs) > 2 {
		return nil, nil, fmt.Errorf("takes two inputs, got %d", len(inputs))
	}
	return l.Merge.Build(inputs)
}
