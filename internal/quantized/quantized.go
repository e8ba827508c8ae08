// Package quantized is the int8 form of a model: the kernels that are stored as whole numbers, beside the
// [layers.Model] that they belong to, and the op graph that the two make together.
package quantized

import (
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Kernel is the int8 form of the kernel of a product or a convolution.
type Kernel struct {
	// Values are in the weight's order. Scales has one for each of the op's output channels.
	Values []int8
	Scales []float32
	// Input is how the op's input is rounded; the values then apply to the rounded input. It is nil for an
	// op that computes in float32.
	Input *ops.Quantize
	// Correction, if not nil, is added to the bias. It undoes the mean error of the rounded values.
	Correction []float32
}

// Kernels holds the weights of a model that are quantized. It is nil for a model in float32.
type Kernels map[*layers.Weight]*Kernel

// Floats returns the float32 weight that the kernel stands for.
func (k *Kernel) Floats() []float32 {
	floats := ops.Int8Constant{Values: k.Values, Scales: k.Scales}.Floats()
	if k.Input != nil {
		for row := range len(floats) / len(k.Scales) {
			factor, weights := k.Input.Factors[row%len(k.Input.Factors)], floats[row*len(k.Scales):][:len(k.Scales)]
			for i := range weights {
				weights[i] *= factor
			}
		}
	}
	return floats
}

// Site is a product or a convolution, with the weights that it takes. Bias may be nil.
type Site struct {
	*ops.Value
	Kernel, Bias *layers.Weight
}

// Sites lists the ops whose kernels can be quantized, in the graph's order.
func Sites(l layers.Lowered) (sites []Site) {
	weights := map[*ops.Value]*layers.Weight{}
	for weight, value := range l.Weights {
		weights[value] = weight
	}
	for _, value := range l.Graph.Values {
		switch value.Op.(type) {
		case ops.Reshape:
			weights[value] = weights[value.Inputs[0]]
		case ops.Product, ops.Convolution, ops.DepthwiseConvolution:
			site := Site{Value: value, Kernel: weights[value.Inputs[1]]}
			if len(value.Inputs) > 2 {
				site.Bias = weights[value.Inputs[2]]
			}
			if site.Kernel != nil && (site.Bias != nil || len(value.Inputs) == 2) {
				sites = append(sites, site)
			}
		}
	}
	return sites
}

// Channels returns the size of the last axis of the op's input.
func (s Site) Channels() int { return s.Inputs[0].Shape[len(s.Inputs[0].Shape)-1] }

// Filters returns the size of the last axis of the op's result.
func (s Site) Filters() int { return s.Shape[len(s.Shape)-1] }

// TakesRounded reports whether the op may have a [Kernel.Input].
func (s Site) TakesRounded() bool {
	convolution, is := s.Op.(ops.Convolution)
	return is && convolution.Groups == 1 || s.Op == ops.Product{}
}

// Lower returns the model's ops for prediction, as [layers.Model.Lower] does. Each of the kernels is an
// [ops.Int8Constant] there, and no longer among the Weights. Where it has an Input, its op takes an
// [ops.Quantize], which ops that round one value in the same way share. A corrected bias is an [ops.Constant].
func (k Kernels) Lower(model *layers.Model) layers.Lowered {
	l := model.Lower(false)
	if len(k) == 0 {
		return l
	}
	sites := map[*ops.Value]Site{}
	for _, site := range Sites(l) {
		sites[site.Value] = site
	}
	values, rounded := l.Graph.Values, map[*ops.Value]*ops.Value{}
	l.Graph.Values = nil
	for _, value := range values {
		if site := sites[value]; k[site.Kernel] != nil {
			k[site.Kernel].rewire(ops.Builder{Graph: l.Graph, Layer: value.Layer}, site, rounded)
		}
		l.Graph.Values = append(l.Graph.Values, value)
	}
	dropUnusedWeights(l)
	return l
}

// rewire adds the ops that a site takes in place of its own. rounded holds the last rounding of each value.
func (k *Kernel) rewire(b ops.Builder, site Site, rounded map[*ops.Value]*ops.Value) {
	x, kernel, bias := site.Inputs[0], site.Inputs[1], site.Inputs[2:]
	kernel = b.Apply(ops.Int8Constant{Values: k.Values, Scales: k.Scales, Shape: kernel.Shape})
	if k.Correction != nil {
		corrected := slices.Clone(k.Correction)
		if site.Bias != nil {
			for i, value := range site.Bias.Values {
				corrected[i] += value
			}
		}
		bias = []*ops.Value{b.Apply(ops.Constant{Values: corrected, Shape: []int{len(corrected)}})}
	}
	if k.Input != nil {
		if rounded[x] == nil || !k.Input.Equal(rounded[x].Op.(ops.Quantize)) {
			rounded[x] = b.Apply(*k.Input, x)
		}
		x = rounded[x]
	}
	site.Inputs = append([]*ops.Value{x, kernel}, bias...)
}

// dropUnusedWeights removes the weights that no op takes, and their reshaped forms.
func dropUnusedWeights(l layers.Lowered) {
	needed := map[*ops.Value]bool{}
	for _, value := range slices.Backward(l.Graph.Values) {
		if needed[value] = needed[value] || value.Batched(); needed[value] {
			for _, input := range value.Inputs {
				needed[input] = true
			}
		}
	}
	l.Graph.Values = slices.DeleteFunc(l.Graph.Values, func(value *ops.Value) bool { return !needed[value] })
	maps.DeleteFunc(l.Weights, func(_ *layers.Weight, value *ops.Value) bool { return !needed[value] })
}
