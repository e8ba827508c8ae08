package ops

import "slices"

// BatchNorm normalizes each position of the last axis. Its inputs are x, gamma, beta, and the weights
// that hold the moving mean and variance.
type BatchNorm struct {
	Epsilon float64
	// OfBatch normalizes by the batch's own mean and uncorrected variance. The moving ones then get new
	// values, which keep the share Momentum of the old.
	OfBatch  bool
	Momentum float64
}

// LayerNorm gives each vector along the last axis a mean of 0 and a variance of 1.
type LayerNorm struct{ Epsilon float64 }

// Softmax turns each vector along the last axis into probabilities, or into their logarithms.
type Softmax struct{ Log bool }

// Reduce combines the elements along some axes, which it drops or keeps with a size of 1.
type Reduce struct {
	By       Reduction
	Axes     []int
	KeepAxes bool
}

// Reduction is how [Reduce] combines elements.
type Reduction int

// The reductions.
const (
	Sum Reduction = iota
	Mean
	Max
)

func (BatchNorm) result(in []*Value) Type { return in[0].Type }
func (LayerNorm) result(in []*Value) Type { return in[0].Type }
func (Softmax) result(in []*Value) Type   { return in[0].Type }

func (o Reduce) result(in []*Value) Type {
	result := Type{Element: in[0].Element}
	for axis, size := range in[0].Shape {
		if !slices.Contains(o.Axes, axis) {
			result.Shape = append(result.Shape, size)
		} else if o.KeepAxes {
			result.Shape = append(result.Shape, 1)
		}
	}
	return result
}
