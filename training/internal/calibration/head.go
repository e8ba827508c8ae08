package calibration

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

// Head is a linear layer: a kernel with a row for each feature, and a bias.
type Head struct {
	Kernel matrix.Matrix
	Bias   []float32
}

// Logits returns a row for each row of features.
func (h Head) Logits(threads matrix.Threads, features matrix.Matrix) matrix.Matrix {
	logits := threads.Product(features.AsIs(), h.Kernel.AsIs())
	addToRows(logits, 1, h.Bias)
	return logits
}

// Refit returns the head that gives, from the features of the int8 model, the logits that this one gives from
// those of the float32 model. So it needs no labels, and keeps the calibration and the thresholds.
//
// The change is a ridge regression, whose strength is chosen on a quarter of the images. If none helps
// there, only the bias changes.
func (h Head) Refit(threads matrix.Threads, float, rounded matrix.Matrix) Head {
	missing := h.Logits(threads, float)
	missing.Add(-1, h.Logits(threads, rounded))
	features := rounded.Clone()
	offsets, means := center(missing), center(features)
	scales := standardize(features)
	gram := matrix.New(features.Rows, features.Rows)
	threads.AddGram(gram, 1, features.AsIs())
	gram.Mirror()

	var all, fitted, checked, outputs []int
	for image := range features.Rows {
		if all = append(all, image); image%4 == 3 {
			checked = append(checked, image)
		} else {
			fitted = append(fitted, image)
		}
	}
	for output := range missing.Columns {
		outputs = append(outputs, output)
	}
	solve := func(images []int, strength float32) (matrix.Matrix, error) {
		factor, weights := gram.Pick(images, images), missing.Pick(images, outputs)
		for i := range images {
			factor.Row(i)[i] += strength
		}
		err := threads.Factor(factor)
		if err == nil {
			threads.Solve(factor, weights)
		}
		return weights, err
	}
	refitted, chosen := Head{h.Kernel.Clone(), slices.Clone(h.Bias)}, float32(0)
	least := mean(missing.Pick(checked, outputs).ColumnSquares())
	for _, strength := range []float32{30, 10, 3, 1, 0.3, 0.1} {
		if weights, err := solve(fitted, strength); err == nil && len(checked) > 0 {
			left := missing.Pick(checked, outputs)
			left.Add(-1, threads.Product(gram.Pick(checked, fitted).AsIs(), weights.AsIs()))
			if squares := mean(left.ColumnSquares()); squares < least {
				chosen, least = strength, squares
			}
		}
	}
	if weights, err := solve(all, chosen); chosen > 0 && err == nil {
		change := threads.Product(features.T(), weights.AsIs())
		for feature, scale := range scales {
			change.RowRange(feature, feature+1).Scale(scale)
			matrix.Of(offsets, 1, len(offsets)).Add(-means[feature], change.RowRange(feature, feature+1))
		}
		refitted.Kernel.Add(1, change)
	}
	addToRows(matrix.Of(refitted.Bias, 1, len(offsets)), 1, offsets)
	return refitted
}

func addToRows(m matrix.Matrix, factor float32, row []float32) {
	for i := range m.Rows {
		m.RowRange(i, i+1).Add(factor, matrix.Of(row, 1, len(row)))
	}
}

// center subtracts the mean of each column, and returns those.
func center(m matrix.Matrix) []float32 {
	means := make([]float32, m.Columns)
	for i := range m.Rows {
		matrix.Of(means, 1, m.Columns).Add(1/float32(m.Rows), m.RowRange(i, i+1))
	}
	addToRows(m, -1, means)
	return means
}

// standardize scales centred columns so that a row has a length of about 1, and returns the factors. A
// column that hardly varies among these rows is not magnified, as it may vary more among others.
func standardize(m matrix.Matrix) []float32 {
	squares, scales := m.ColumnSquares(), make([]float32, m.Columns)
	floor := mean(squares)/10 + smallestScale
	for j, square := range squares {
		scales[j] = float32(math.Sqrt(float64(m.Rows) / ((square + floor) * float64(m.Columns))))
	}
	for i := range m.Rows {
		for j, scale := range scales {
			m.Row(i)[j] *= scale
		}
	}
	return scales
}
