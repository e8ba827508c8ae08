package calibration

import (
	"math"
	"slices"
)

// inputStatistics describes each channel of an op's input, over some images.
type inputStatistics struct {
	images      float64
	low, high   []float32 // these include 0
	sum, square []float64 // over the images, of the mean of an image and of its mean square
	meanSquare  []float64 // and of the square of its mean
}

func newInputStatistics(channels int) *inputStatistics {
	return &inputStatistics{low: make([]float32, channels), high: make([]float32, channels),
		sum: make([]float64, channels), square: make([]float64, channels), meanSquare: make([]float64, channels)}
}

// add takes one image.
func (s *inputStatistics) add(values []float32) {
	channels := len(s.low)
	low, high := s.low, s.high[:channels]
	for pixel := range slices.Chunk(values, channels) {
		for c, x := range pixel[:channels] {
			if x < low[c] {
				low[c] = x
			}
			if x > high[c] {
				high[c] = x
			}
		}
	}
	sums, squares := moments(values, channels)
	s.images++
	for c, pixels := 0, float64(len(values)/channels); c < channels; c++ {
		s.sum[c] += sums[c] / pixels
		s.square[c] += squares[c] / pixels
		s.meanSquare[c] += sums[c] * sums[c] / (pixels * pixels)
	}
}

func (s *inputStatistics) mean(c int) float64 { return s.sum[c] / s.images }

// variance is that of all values, and imageVariance that of the images' means.
func (s *inputStatistics) variance(c int) float64 {
	return math.Max(0, s.square[c]/s.images-s.mean(c)*s.mean(c))
}

func (s *inputStatistics) imageVariance(c int) float64 {
	return math.Max(0, s.meanSquare[c]/s.images-s.mean(c)*s.mean(c))
}

// sensitivity is how an error in each channel of an op's result reaches the logits: the variance that it gives
// them, for each unit of its own, summed over some images.
type sensitivity struct {
	scattered []float64 // if it is independent from pixel to pixel
	uniform   []float64 // if it is the same for all pixels of an image
}

func newSensitivity(filters int) *sensitivity {
	return &sensitivity{make([]float64, filters), make([]float64, filters)}
}

// add takes the gradients of one image.
func (s *sensitivity) add(gradients []float32) {
	sums, squares := moments(gradients, len(s.uniform))
	for f, sum := range sums {
		s.scattered[f] += squares[f]
		s.uniform[f] += sum * sum
	}
}

// moments returns the sum of each channel, and that of its squares.
func moments(values []float32, channels int) (sums, squares []float64) {
	sums, squares = make([]float64, channels), make([]float64, channels)
	for pixel := range slices.Chunk(values, channels) {
		for c, x := range pixel[:channels] {
			sums[c] += float64(x)
			squares[c] += float64(x) * float64(x)
		}
	}
	return sums, squares
}
