package kernels

import "slices"

// Weights are those of a block. A nil Scale is ones, and a nil Shift zeros.
type Weights struct {
	Kernel       []float32 // height, width, channels, filters
	Scale, Shift []float32

	// Beside is for a block that is [Block.Pointwise]. It holds further kernels, whose filters follow those of Kernel.
	Beside [][]float32
}

// Times returns weights that also multiply each channel by a factor.
func (w Weights) Times(factors []float32) Weights {
	return w.followedBy(len(factors), func(c int) (scale, shift float64) { return float64(factors[c]), 0 })
}

// Plus returns weights that also add a term to each channel.
func (w Weights) Plus(terms []float32) Weights {
	return w.followedBy(len(terms), func(c int) (scale, shift float64) { return 1, float64(terms[c]) })
}

func (w Weights) followedBy(channels int, step func(channel int) (scale, shift float64)) Weights {
	scales, shifts := slices.Repeat([]float32{1}, channels), make([]float32, channels)
	copy(scales, w.Scale)
	copy(shifts, w.Shift)
	for c := range channels {
		scale, shift := step(c)
		scales[c], shifts[c] = float32(float64(scales[c])*scale), float32(float64(shifts[c])*scale+shift)
	}
	w.Scale, w.Shift = scales, shifts
	return w
}

// Widened returns weights that also have the filters of another kernel, and its shift, which may be nil.
// The kernels have so many channels, and the weights no scale.
func (w Weights) Widened(channels int, kernel, shift []float32) Weights {
	filters := len(w.Kernel) / channels
	for _, earlier := range w.Beside {
		filters += len(earlier) / channels
	}
	shifts := make([]float32, filters+len(kernel)/channels)
	copy(shifts, w.Shift)
	copy(shifts[filters:], shift)
	w.Beside, w.Shift = append(slices.Clip(w.Beside), kernel), shifts
	return w
}
