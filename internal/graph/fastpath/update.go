package fastpath

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// Adaptive is a step of Adam on one variable or, without Mean, of RMSprop with no momentum.
type Adaptive struct {
	Variable, Mean, Square tf.Value // handles
	Gradient, Rate, Count  tf.Value // Count numbers the steps from 1
	// MeanDecay and SquareDecay are Adam's betas; SquareDecay is also RMSprop's rho.
	MeanDecay, SquareDecay, Epsilon float64
}

// Update adds an op that takes the step in one pass. Reading a variable gives its own memory, which
// the op changes. So g must be after all uses of the old value.
func Update(g *tf.Graph, team *kernels.Team, step Adaptive) tf.Value {
	var o operands
	read := func(handle tf.Value) operand {
		if !handle.Valid() {
			return 0
		}
		return o.add(g.Op("ReadVariableOp", tf.Attrs{"dtype": tf.Float}, handle))
	}
	weights, means, squares := read(step.Variable), read(step.Mean), read(step.Square)
	gradients, rate, count := o.add(step.Gradient), o.add(step.Rate), o.add(step.Count)
	meanDecay, squareDecay, epsilon := float32(step.MeanDecay), float32(step.SquareDecay), float32(step.Epsilon)
	return g.GoOp("update", 1, func(in [][]float32, allocate tf.Allocate) error {
		p := simd.Descent{Weights: weights.of(in), Gradients: gradients.of(in), Means: means.of(in), Squares: squares.of(in),
			Rate: rate.of(in)[0], MeanRate: 1 - meanDecay, SquareRate: 1 - squareDecay, Inner: epsilon}
		if p.Means != nil {
			filled := func(decay float32) float64 {
				return float64(1 - float32(math.Pow(float64(decay), float64(count.of(in)[0]))))
			}
			p.Rate, p.Inner, p.Outer = p.Rate*float32(math.Sqrt(filled(squareDecay))/filled(meanDecay)), 0, epsilon
		}
		team.Descend(p)
		_, err := allocate([]int{0})
		return err
	}, o.values...)[0]
}
