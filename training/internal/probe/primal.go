package probe

import (
	"math"

	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

// fitPrimal fits on the features themselves. moments returns a matrix, which is then overwritten, with the
// sum of x·xᵀ over the features x of g.rows in its upper triangle.
func fitPrimal(threads matrix.Threads, features view, g grouping, regularization float64, moments func() matrix.Matrix) (*discriminant, error) {
	means := features.with(g.means(features.values)).rows(indices(len(g.classes)))
	factor, _, err := factorRegularized(threads, func() matrix.Matrix {
		scatter, weighted := moments(), means.Clone()
		for group, count := range g.counts {
			weighted.RowRange(group, group+1).Scale(float32(math.Sqrt(count)))
		}
		threads.AddGram(scatter, -1, weighted.T())
		return scatter
	}, regularization)
	if err != nil {
		return nil, err
	}
	weights := means.Transposed()
	threads.Solve(factor, weights)

	sample := g.noiseSample()
	residuals := features.rows(pick(g.rows, sample))
	for j, i := range sample {
		group := g.groups[i]
		residuals.RowRange(j, j+1).Add(-1, means.RowRange(group, group+1))
		residuals.RowRange(j, j+1).Scale(float32(math.Sqrt(g.counts[group] / (g.counts[group] - 1))))
	}
	residuals = residuals.Transposed()
	threads.Substitute(factor.T(), residuals)
	shape := geometry{squares: make([]float64, len(g.classes)), leverages: residuals.ColumnSquares()}
	shape.measureMeans(means, weights)
	return newDiscriminant(g, weights, shape), nil
}
