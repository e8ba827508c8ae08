package layers

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// LayerNormalization normalizes along the last axis, within each sample. Its weights are gamma (if
// Scale) and beta (if Center).
type LayerNormalization struct {
	Axis       [1]int  `yaml:"axis"` // must be the last
	Epsilon    float64 `yaml:"epsilon" above:"0"`
	Affine     `yaml:",inline"`
	RMSScaling bool `yaml:"rms_scaling,omitempty"` // must be false
}

func init() {
	register("LayerNormalization", func() Layer {
		return &LayerNormalization{Axis: [1]int{-1}, Epsilon: 1e-3, Affine: defaultAffine()}
	})
}

// Build implements [Layer].
func (l *LayerNormalization) Build(inputs []Shape) (Shape, []*Weight, error) {
	shape, err := oneInput(inputs)
	if err != nil {
		return nil, nil, err
	}
	if l.Axis[0] != -1 && l.Axis[0] != len(shape) || l.RMSScaling {
		return nil, nil, fmt.Errorf("axis must be -1 and rms_scaling false, got %d and %v", l.Axis[0], l.RMSScaling)
	}
	return shape, l.weights(shape[len(shape)-1]), nil
}

// Forward implements [Layer].
func (l *LayerNormalization) Forward(c *Call) tfgraph.Value {
	mean := func(x tfgraph.Value) tfgraph.Value {
		return c.Op("Mean", tfgraph.Attrs{"keep_dims": true}, x, c.Ints(len(c.Node.Shape)))
	}
	centred := c.Sub(c.Inputs[0], mean(c.Inputs[0]))
	y := c.Mul(centred, c.Op("Rsqrt", nil, c.Add(mean(c.Op("Square", nil, centred)), c.Scalar(l.Epsilon))))
	if l.Scale {
		y = c.Mul(y, c.Weights[0])
	}
	if l.Center {
		y = c.Add(y, c.Weights[len(c.Weights)-1])
	}
	return y
}
