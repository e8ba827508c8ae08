package probe

import (
	"errors"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/training/internal/matrix"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// noiseImages is how many images show how far a new one lies from the mean of its class.
const noiseImages = 48

// grouping is the images that a discriminant is fitted on, and the classes that they have.
type grouping struct {
	rows              []int
	groups            []int // for each of rows, its class's index in classes
	classes           []int
	counts, logCounts []float64 // for each of classes
}

// groupingOf takes the rows of labels that keep accepts.
func groupingOf(labels []int, keep func(row int) bool) (g grouping) {
	for row, label := range labels {
		if keep(row) {
			g.rows, g.classes = append(g.rows, row), append(g.classes, label)
		}
	}
	g.classes = slices.Compact(slices.Sorted(slices.Values(g.classes)))
	g.counts = make([]float64, len(g.classes))
	for _, row := range g.rows {
		group, _ := slices.BinarySearch(g.classes, labels[row])
		g.groups = append(g.groups, group)
		g.counts[group]++
	}
	for _, count := range g.counts {
		g.logCounts = append(g.logCounts, math.Log(count))
	}
	return g
}

// noiseSample returns the positions in rows of some images that are not alone in their class.
func (g grouping) noiseSample() (positions []int) {
	for i, group := range g.groups {
		if g.counts[group] > 1 {
			positions = append(positions, i)
		}
	}
	return evenly(positions, noiseImages)
}

// evenly returns at most so many items, spread over a list.
func evenly(list []int, most int) []int {
	picked := make([]int, min(most, len(list)))
	for i := range picked {
		picked[i] = list[(2*i+1)*len(list)/(2*len(picked))]
	}
	return picked
}

// discriminant is a linear discriminant analysis with shrinkage. With Σ for the scatter of the features
// within the classes, plus the regularization on its diagonal, a class of mean m has the weights Σ⁻¹m.
type discriminant struct {
	grouping
	weights matrix.Matrix // a column for each of classes
	biases  []float64
}

// geometry is what the biases follow from, in the inner product of Σ⁻¹.
type geometry struct {
	squares []float64 // of each class's mean
	centre  float64   // the square of the mean of those means
	// leverages has, for each image of the noise sample, the square of its distance from its class's
	// mean, times count/(count-1).
	leverages []float64
}

// newDiscriminant adds the biases, and scales the scores so that the classes' means lie at a mean square
// distance of 1 from their centre. That lets one temperature serve fits on more and on fewer images.
//
// The textbook bias is minus half the square of the class's mean. A mean of few images is longer than
// the true one by its noise, which would count against small classes, so that is taken off.
func newDiscriminant(g grouping, weights matrix.Matrix, shape geometry) *discriminant {
	noise := 0.0
	for _, leverage := range shape.leverages { // each as if its image had been left out
		noise += max(leverage, 0) / max(1-leverage, 1e-6) / float64(len(shape.leverages))
	}
	d := &discriminant{g, weights, make([]float64, len(g.classes))}
	for group, square := range shape.squares {
		d.biases[group] = (noise/g.counts[group] - square) / 2
	}
	floats.AddConst(-stat.Mean(d.biases, nil), d.biases)
	scale, meanSquare := 0.0, stat.Mean(shape.squares, nil)
	if spread := meanSquare - shape.centre; spread > 1e-5*meanSquare && spread > 1e-12 { // or else the means are all the same
		scale = 1 / spread
	}
	d.scale(scale)
	return d
}

func (d *discriminant) scale(factor float64) {
	d.weights.Scale(float32(factor))
	floats.Scale(factor, d.biases)
}

// factorRegularized returns Cholesky's factor of what build returns, with the regularization on its
// diagonal. Where rounding errors outweigh that, it is raised.
func factorRegularized(threads matrix.Threads, build func() matrix.Matrix, regularization float64) (matrix.Matrix, float64, error) {
	for ; ; regularization *= 10 {
		factor := build()
		for i := range factor.Rows {
			factor.Row(i)[i] += float32(regularization)
		}
		if err := threads.Factor(factor); !errors.Is(err, matrix.ErrNotPositive) || regularization > math.MaxInt32 {
			return factor, regularization, err
		}
	}
}

// fitDual fits on the inner products of the images' features, which is quicker where there are fewer
// images than features. Its weights apply to an image's inner products with those of g.rows.
func fitDual(threads matrix.Threads, gram matrix.Matrix, g grouping, regularization float64) (*discriminant, error) {
	factor, regularization, err := factorRegularized(threads, func() matrix.Matrix { return gram.Pick(g.rows, g.rows) }, regularization)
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
	shape.measureMeans(g.means(gram).Pick(indices(classes), g.rows), weights)
	return newDiscriminant(g, weights, shape), nil
}

// means returns, for each class, the mean of its images' rows.
func (g grouping) means(values matrix.Matrix) matrix.Matrix {
	means := matrix.New(len(g.classes), values.Columns)
	for i, group := range g.groups {
		means.RowRange(group, group+1).Add(float32(1/g.counts[group]), values.RowRange(g.rows[i], g.rows[i]+1))
	}
	return means
}

// measureMeans fills squares and centre, given each class's mean in a row, and its weights in a column.
func (shape *geometry) measureMeans(means, weights matrix.Matrix) {
	classes := float64(means.Rows)
	for j := range weights.Rows {
		var meanSum, weightSum float64
		for group, weight := range weights.Row(j) {
			mean := float64(means.Row(group)[j])
			shape.squares[group] += mean * float64(weight)
			meanSum, weightSum = meanSum+mean, weightSum+float64(weight)
		}
		shape.centre += meanSum * weightSum / (classes * classes)
	}
}

// fitPrimal fits on the features themselves. moments returns a new matrix with the sum of x·xᵀ over
// the features x of g.rows, in its upper triangle.
func fitPrimal(threads matrix.Threads, features view, moments func() matrix.Matrix, g grouping, regularization float64) (*discriminant, error) {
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

// indices returns the numbers below count.
func indices(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}

// pick returns the items of a list at some positions.
func pick(list, positions []int) []int {
	picked := make([]int, len(positions))
	for i, position := range positions {
		picked[i] = list[position]
	}
	return picked
}
