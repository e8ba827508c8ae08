package calibration

import (
	"cmp"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fastpath"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// The errors that the logits may get, as shares of their standard deviation. They are estimates, which take the
// errors of pixels as independent; the true ones are up to twice as large.
const (
	integersTolerance = 0.035 // from all ops that compute in integers
	weightsTolerance  = 0.015 // from one op whose weights alone are rounded
)

const (
	// An op suffers if its error is so many times that which an equal share of the tolerance allows.
	sufferingFactor = 1.5
	// A kernel of an op that computes in float32 is rounded only if it holds this share of the model's weights.
	worthwhileShare = 0.001
)

// Choice is the int8 form of a model.
type Choice struct {
	Kernels quantized.Kernels
	// Sensitive names the layers that would suffer in integers, and so compute in float32.
	Sensitive []string
}

// candidate is the ops that could compute in integers on one input. They round it alike, so that this is done once.
type candidate struct {
	sites   []*site
	kernels []*quantized.Kernel
	noise   float64
}

// Choose has the ops compute in integers that can and that do not suffer. Of the others, which include the one
// that gives the logits, it rounds the weights alone, unless they suffer from that too.
func (c *Calibration) Choose() Choice {
	choice, candidates, total := Choice{Kernels: quantized.Kernels{}}, c.candidates(), 0.0
	c.inParallel(len(candidates), func(i int) { candidates[i].kernels, candidates[i].noise = roundInputs(candidates[i].sites) })
	opTolerance := sufferingFactor * integersTolerance / math.Sqrt(float64(len(candidates)))
	for _, group := range slices.SortedStableFunc(slices.Values(candidates), func(a, b *candidate) int { return cmp.Compare(a.noise, b.noise) }) {
		if total += group.noise; c.tolerates(group.noise, opTolerance) && c.tolerates(total, integersTolerance) {
			for i, s := range group.sites {
				choice.Kernels[s.Kernel] = group.kernels[i]
			}
		}
	}
	for _, group := range candidates {
		for _, s := range group.sites {
			if choice.Kernels[s.Kernel] == nil && !slices.Contains(choice.Sensitive, s.Layer) {
				choice.Sensitive = append(choice.Sensitive, s.Layer)
			}
		}
	}
	for _, s := range c.sites {
		if choice.Kernels[s.Kernel] == nil {
			c.RoundWeights(choice.Kernels, s.Kernel)
		}
	}
	return choice
}

func (c *Calibration) tolerates(noise, tolerance float64) bool {
	return noise <= tolerance*tolerance*c.signal
}

func (c *Calibration) candidates() (candidates []*candidate) {
	byInput := map[*inputStatistics]*candidate{}
	for i, s := range c.sites {
		if i == len(c.sites)-1 || !fastpath.TakesIntegers(s.Value) {
			continue
		}
		if byInput[s.input] == nil {
			byInput[s.input] = &candidate{}
			candidates = append(candidates, byInput[s.input])
		}
		byInput[s.input].sites = append(byInput[s.input].sites, s)
	}
	return candidates
}

// RoundWeights puts among the kernels the present values of a weight whose op computes in float32, or removes
// it if that is better.
func (c *Calibration) RoundWeights(kernels quantized.Kernels, weight *layers.Weight) {
	delete(kernels, weight)
	weights := 0
	for _, s := range c.sites {
		weights += len(s.Kernel.Values)
	}
	for _, s := range c.sites {
		if s.Kernel == weight && float64(len(weight.Values)) >= worthwhileShare*float64(weights) {
			if kernel := s.roundWeights(nil); c.tolerates(s.weightNoise(kernel.Scales, nil), weightsTolerance) {
				kernels[weight] = kernel
			}
		}
	}
}
