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
