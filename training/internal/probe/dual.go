package probe

import "github.com/staghorn-ml/staghorn/training/internal/matrix"

// dualForm fits on the inner products of the images' features, which is quicker where there are fewer
// images than features.
type dualForm struct {
	grouping
	gram, meanRows, workspace matrix.Matrix // meanRows has one for each class
}

// newDualForm takes the inner products of all images, of which g.rows are some.
func newDualForm(g grouping, gram matrix.Matrix) dualForm {
	return dualForm{g, gram.Pick(g.rows, g.rows), g.means(gram).Pick(indices(len(g.classes)), g.rows), matrix.New(len(g.rows), len(g.rows))}
}

// fit returns a discriminant whose weights apply to an image's inner products with those of rows.
func (f dualForm) fit(threads matrix.Threads, regularization float64) (*discriminant, error) {
	g := f.grouping
	factor, regularization, err := factorRegularized(threads, func() matrix.Matrix {
		f.workspace.Set(f.gram)
		return f.workspace
	}, regularization)
	if err != nil {
		return nil, err
	}
	// With K for the regularized Gram matrix and Y for the one-hot labels, the weights are K⁻¹Y (YᵀK⁻¹Y)⁻¹
	// over the regularization. The columns beside Y are unit vectors, for the leverages.
	sample, classes := g.noiseSample(), len(g.classes)
	whitened := matrix.New(len(g.rows), classes+len(sample))
	for i, group := range g.groups {
		whitened.Row(i)[group] = 1
	}
	for j, i := range sample {
		whitened.Row(i)[classes+j] = 1
	}
	threads.Substitute(factor.T(), whitened)
	ridge, between, inverse := whitened.ColumnRange(0, classes), matrix.New(classes, classes), matrix.New(classes, classes)
	threads.AddGram(between, 1, ridge.T())
	threads.Substitute(factor.AsIs(), ridge)
	if err := threads.Factor(between); err != nil {
		return nil, err
	}
	for group := range classes {
		inverse.Row(group)[group] = float32(1 / regularization)
	}
	threads.Solve(between, inverse)
	weights := threads.Product(ridge.AsIs(), inverse.AsIs())

	shape := geometry{squares: make([]float64, classes), leverages: whitened.ColumnRange(classes, whitened.Columns).ColumnSquares()}
	for j, i := range sample {
		count := g.counts[g.groups[i]]
		shape.leverages[j] = 1 - regularization*(shape.leverages[j]-regularization*matrix.Dot(weights.Row(i), ridge.Row(i)))*count/(count-1)
	}
	shape.measureMeans(f.meanRows, weights)
	return newDiscriminant(g, weights, shape), nil
}
