package calibration

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/quantized"
)

const (
	// roundingVariance is that of the error of rounding to whole steps.
	roundingVariance = 1.0 / 12
	// headroom widens each range that was seen, for other images.
	headroom = 1.25
	// smallestScale is that of a filter of zeros.
	smallestScale = 1e-30
)

// eachRow visits the weights of each tap and channel.
func (s *site) eachRow(weights []float32, visit func(channel int, row []float32)) {
	filters, channels := s.Filters(), s.Channels()
	for row := range len(weights) / filters {
		visit(row%channels, weights[row*filters:][:filters])
	}
}

// source returns the input channel that a weight in a row multiplies, given the row's own channel.
func (s *site) source(channel, filter int) int {
	switch op := s.Op.(type) {
	case ops.DepthwiseConvolution:
		return filter / (s.Filters() / s.Channels())
	case ops.Convolution:
		depth := s.Channels() / op.Groups
		return filter/(s.Filters()/op.Groups)*depth + channel%depth
	}
	return channel
}

// stepped returns the kernel for inputs that are counted in steps. Without steps that is the kernel itself.
func (s *site) stepped(steps []float32) []float32 {
	if steps == nil {
		return s.Kernel.Values
	}
	weights := slices.Clone(s.Kernel.Values)
	s.eachRow(weights, func(channel int, row []float32) {
		for f := range row {
			row[f] *= steps[channel]
		}
	})
	return weights
}

// scales returns the least scale of each filter: at which its weights fit a byte and, for rounded inputs, an
// integer product.
func (s *site) scales(weights []float32, rounded bool) []float32 {
	scales := make([]float32, s.Filters())
	if rounded {
		scales = kernels.IntegerLoads(weights, s.Channels(), s.Filters())
	}
	s.eachRow(weights, func(_ int, row []float32) {
		for f, weight := range row {
			if scale := float32(math.Abs(float64(weight))) * (1.0 / math.MaxInt8); scale > scales[f] {
				scales[f] = scale
			}
		}
	})
	return scales
}

// weightNoise returns the variance that the logits get from weights which are rounded to these scales. The
// mean of the error is corrected, so only the inputs' variance counts.
func (s *site) weightNoise(scales, steps []float32) (noise float64) {
	var variance, imageVariance float64
	for f, scale := range scales {
		if f == 0 || !s.TakesRounded() {
			variance, imageVariance = 0, 0
			for row := range len(s.Kernel.Values) / len(scales) {
				c, unit := s.source(row%s.Channels(), f), 1.0
				if steps != nil {
					unit = float64(steps[c]) * float64(steps[c])
				}
				variance, imageVariance = variance+s.input.variance(c)/unit, imageVariance+s.input.imageVariance(c)/unit
			}
		}
		noise += roundingVariance * float64(scale) * float64(scale) * (s.scattered[f]*(variance-imageVariance) + s.uniform[f]*imageVariance)
	}
	return noise
}

// roundWeights returns the kernel for inputs that are counted in steps, or for those in float32 if steps is nil.
func (s *site) roundWeights(steps []float32) *quantized.Kernel {
	weights, filters := s.stepped(steps), s.Filters()
	k := &quantized.Kernel{Values: make([]int8, len(weights)), Scales: s.scales(weights, steps != nil), Correction: make([]float32, filters)}
	unsettled := make([]int, filters)
	for f, scale := range k.Scales {
		if unsettled[f] = f; scale < smallestScale {
			k.Scales[f] = smallestScale
		}
	}
	for len(unsettled) > 0 {
		for row := 0; row < len(weights); row += filters {
			for _, f := range unsettled {
				k.Values[row+f] = int8(math.RoundToEven(float64(weights[row+f] / k.Scales[f])))
			}
		}
		if unsettled = nil; steps != nil { // rounding up may have overloaded a filter
			for f, load := range kernels.IntegerLoads(k.Values, s.Channels(), filters) {
				if load > 1 {
					unsettled, k.Scales[f] = append(unsettled, f), k.Scales[f]*load*1.01
				}
			}
		}
	}
	means, ungrouped := make([]float32, s.Channels()), s.TakesRounded()
	for c := range means {
		if means[c] = float32(s.input.mean(c)); steps != nil {
			means[c] /= steps[c]
		}
	}
	values := k.Values
	s.eachRow(weights, func(channel int, row []float32) {
		for f, weight := range row {
			source := channel
			if !ungrouped {
				source = s.source(channel, f)
			}
			k.Correction[f] += means[source] * (weight - float32(values[f])*k.Scales[f])
		}
		values = values[filters:]
	})
	return k
}

// roundInputs returns the kernels of ops that round their one input, and the variance that the logits get from it all.
//
// A small step spares an input's channel, but what its step gains its weights lose, as they share a scale with
// those of the other channels. The weights are served best by steps that go with the fourth root of a
// channel's variance over its importance. So each channel takes that step, or the least that covers its range
// if that is larger, and the balance between the two is searched.
func roundInputs(group []*site) (rounded []*quantized.Kernel, noise float64) {
	input, importance := group[0].input, importanceOf(group)
	least, ideal := leastSteps(input, importance), make([]float64, len(importance))
	var ratios []float64
	for c := range ideal {
		if ideal[c] = math.Sqrt(math.Sqrt(input.variance(c) / importance[c])); ideal[c] > 0 {
			ratios = append(ratios, least[c]/ideal[c])
		}
	}
	slices.Sort(ratios)
	var best []float32
	noise = math.Inf(1)
	for _, quantile := range []float64{0.25, 0.6, 0.85, 0.97} {
		steps, balance, total := make([]float32, len(least)), 0.0, 0.0
		if len(ratios) > 0 {
			balance = ratios[int(quantile*float64(len(ratios)))]
		}
		for c := range steps {
			steps[c] = float32(max(least[c], balance*ideal[c]))
			total += roundingVariance * float64(steps[c]) * float64(steps[c]) * importance[c]
		}
		for _, s := range group {
			total += s.weightNoise(s.scales(s.stepped(steps), true), steps)
		}
		if !(total < noise) {
			break
		}
		best, noise = steps, total
	}
	if best == nil {
		return nil, noise
	}
	rounding := roundingOf(input, best)
	for _, s := range group {
		kernel := s.roundWeights(best)
		kernel.Input, rounded = rounding, append(rounded, kernel)
	}
	return rounded, noise
}

// importanceOf returns the variance that the logits get for each unit of that of an error in an input channel.
// It is above 0 even for a channel that nothing reads.
func importanceOf(group []*site) []float64 {
	importance := make([]float64, group[0].Channels())
	for _, s := range group {
		// A filter that mattered little for a few images may matter for others.
		floor := mean(s.scattered)/100 + smallestScale
		s.eachRow(s.Kernel.Values, func(channel int, row []float32) {
			var sum float64
			for f, weight := range row {
				sum += (s.scattered[f] + floor) * float64(weight) * float64(weight)
			}
			importance[channel] += sum
		})
	}
	floor := mean(importance)*1e-12 + smallestScale
	for c := range importance {
		importance[c] += floor
	}
	return importance
}

func mean(values []float64) (mean float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	return mean
}

// leastSteps returns the steps that cover the channels' ranges. A channel that was nearly silent may not be for
// other images, so its step is at least that which has the mean effect.
func leastSteps(input *inputStatistics, importance []float64) []float64 {
	steps, effects := make([]float64, len(importance)), make([]float64, len(importance))
	for c := range steps {
		steps[c] = headroom * float64(input.high[c]-input.low[c]) / math.MaxUint8
		effects[c] = steps[c] * math.Sqrt(importance[c])
	}
	floor := mean(effects)
	for c := range steps {
		steps[c] = max(steps[c], floor/math.Sqrt(importance[c]), 1e-20)
	}
	return steps
}

// roundingOf places each channel's range among the levels. Those that are to spare go to the two sides in
// the proportion that all channels together have.
func roundingOf(input *inputStatistics, steps []float32) *ops.Quantize {
	var below, all float64
	for c, step := range steps {
		below, all = below-float64(input.low[c]/step), all+float64((input.high[c]-input.low[c])/step)
	}
	rounding := &ops.Quantize{}
	for c, step := range steps {
		spare := math.MaxUint8 - float64((input.high[c]-input.low[c])/step)
		zero := math.Round(float64(-input.low[c]/step) + spare*below/max(all, 1))
		rounding.Factors, rounding.Zeros = append(rounding.Factors, 1/step), append(rounding.Zeros, uint8(min(zero, math.MaxUint8)))
	}
	return rounding
}
