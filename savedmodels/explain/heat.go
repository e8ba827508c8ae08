package explain

import "slices"

// HeatMap has a value for each position of a grid over the model's input, row by row. The largest is
// 1, unless nothing speaks for the class; then all are 0.
type HeatMap struct {
	Height, Width int
	Values        []float32
}

func newHeatMap(height, width int) HeatMap {
	return HeatMap{height, width, make([]float32, height*width)}
}

// featureMaps are a layer's output for one image, and the gradient of a score there.
type featureMaps struct {
	grid
	channels         int
	watched          int // its place among the watched nodes
	values, gradient []float32
}

// onGrid returns the part of the layer's output, or of its gradient, that has a position in the image.
func (m featureMaps) onGrid(all []float32) []float32 {
	return all[m.leading*m.channels:][:m.height*m.width*m.channels]
}

// channelMeans averages the maps' values, or their gradient, over the positions.
func (m featureMaps) channelMeans(values []float32) []float64 {
	means := make([]float64, m.channels)
	for position := range slices.Chunk(values, m.channels) {
		for channel, value := range position {
			means[channel] += float64(value) / float64(m.height*m.width)
		}
	}
	return means
}

// sumChannels adds up a term for each channel at each position. The term's i indexes the values.
func (m featureMaps) sumChannels(term func(i, channel int) float64) HeatMap {
	sums := newHeatMap(m.height, m.width)
	for position := range sums.Values {
		sum := 0.0
		for channel := range m.channels {
			sum += term(position*m.channels+channel, channel)
		}
		sums.Values[position] = float32(sum)
	}
	return sums
}

// gradCAM weights each channel by its mean gradient.
func gradCAM(m featureMaps) HeatMap {
	weights := m.channelMeans(m.gradient)
	return m.sumChannels(func(i, channel int) float64 { return weights[channel] * float64(m.values[i]) })
}

// shareMargin returns a map whose mean is the margin, given the margin's gradients. A position stands
// above the others by its gradient times the amount by which its features differ from the image's
// average. For a linear head on averaged maps, its value is the margin of an image that looks the same
// everywhere, biases and standardization included.
//
// The grid is that of the finest maps, but at most twice as fine as the coarsest, since early layers
// are noisy from one position to the next.
func shareMargin(margin float64, maps []featureMaps) HeatMap {
	coarsest := slices.MinFunc(maps, func(a, b featureMaps) int { return a.height*a.width - b.height*b.width })
	finest := slices.MaxFunc(maps, func(a, b featureMaps) int { return a.height*a.width - b.height*b.width })
	shares := newHeatMap(min(finest.height, 2*coarsest.height), min(finest.width, 2*coarsest.width))
	rest := margin
	for _, m := range maps {
		means, positions := m.channelMeans(m.values), float64(m.height*m.width)
		own := m.sumChannels(func(i, channel int) float64 {
			return positions * float64(m.gradient[i]) * (float64(m.values[i]) - means[channel])
		})
		for i, value := range own.resized(shares.Height, shares.Width).Values {
			shares.Values[i] += value
			rest -= float64(value) / float64(len(shares.Values))
		}
	}
	for i := range shares.Values {
		shares.Values[i] += float32(rest)
	}
	return shares
}

// resized interpolates linearly, and averages where it shrinks.
func (h HeatMap) resized(height, width int) HeatMap {
	return h.transposedTo(width).transposedTo(height)
}

// transposedTo brings each row to a length, and returns the rows as columns.
func (h HeatMap) transposedTo(length int) HeatMap {
	result, step := newHeatMap(length, h.Height), float64(h.Width)/float64(length)
	reach := max(step, 1) / 2
	for to := range length {
		centre := (float64(to) + 0.5) * step
		low, high := max(centre-reach, 0), min(centre+reach, float64(h.Width))
		for from := int(low); float64(from) < high; from++ {
			weight := float32((min(float64(from+1), high) - max(float64(from), low)) / (high - low))
			for row := range h.Height {
				result.Values[to*h.Height+row] += weight * h.Values[row*h.Width+from]
			}
		}
	}
	return result
}

func (h HeatMap) minimum(other HeatMap) HeatMap {
	least := newHeatMap(h.Height, h.Width)
	for i, value := range h.Values {
		least.Values[i] = min(value, other.Values[i])
	}
	return least
}

// positivePart sets the negative values to 0 and scales the largest to 1, in place.
func (h HeatMap) positivePart() HeatMap {
	most := slices.Max(h.Values)
	for i, value := range h.Values {
		if h.Values[i] = 0; value > 0 {
			h.Values[i] = value / most
		}
	}
	return h
}
