package probe

import (
	"math"

	"github.com/staghorn-ml/staghorn/training/internal/matrix"
	"gonum.org/v1/gonum/floats"
)

const (
	// pooledShare is the share of a feature's variance that is replaced by the mean variance of its tap.
	// It keeps a feature that hardly varies among few images from counting as much as the others.
	pooledShare = 0.5
	// roundingShare is the share of a tap's mean square up to which its variance is only rounding error.
	roundingShare = 1e-10
	// leastVariance keeps the weights for a tap of tiny values within float32.
	leastVariance = 1e-40
)

// standardization takes a feature x to (x - mean) * scale.
type standardization struct{ means, scales []float64 }

// standardize centres the features in place, and scales them so that the variances in each tap add up
// to 1, or to 0 if the tap is constant. It uses no label.
func standardize(features matrix.Matrix, taps []span) standardization {
	means, variances := make([]float64, features.Columns), make([]float64, features.Columns)
	for i := range features.Rows {
		for j, value := range features.Row(i) {
			means[j] += float64(value)
		}
	}
	floats.Scale(1/float64(features.Rows), means)
	for i := range features.Rows {
		for j, value := range features.Row(i) {
			variances[j] += (float64(value) - means[j]) * (float64(value) - means[j])
		}
	}
	floats.Scale(1/float64(features.Rows), variances)
	scales := make([]float64, features.Columns)
	for _, tap := range taps {
		means, variances, scales := means[tap.from:tap.to], variances[tap.from:tap.to], scales[tap.from:tap.to]
		sum, scaledSum := floats.Sum(variances), 0.0
		if sum <= max(roundingShare*floats.Dot(means, means), leastVariance) {
			continue
		}
		for j, variance := range variances {
			scales[j] = 1 / math.Sqrt((1-pooledShare)*variance+pooledShare*sum/float64(len(variances)))
			scaledSum += variance * scales[j] * scales[j]
		}
		floats.Scale(1/math.Sqrt(scaledSum), scales)
	}
	for i := range features.Rows {
		row := features.Row(i)
		for j, value := range row {
			row[j] = float32((float64(value) - means[j]) * scales[j])
		}
	}
	return standardization{means, scales}
}

// absorb turns weights and biases for standardized features, in place, into those for the raw ones.
func (s standardization) absorb(weights matrix.Matrix, biases []float64) {
	for j := range weights.Rows {
		row := weights.Row(j)
		for class := range row {
			row[class] *= float32(s.scales[j])
			biases[class] -= float64(row[class]) * s.means[j]
		}
	}
}
