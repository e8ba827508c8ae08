package preprocessing

import (
	"errors"
	"fmt"
	"math"
)

// gaussianBlur is OpenCV's GaussianBlur, with its 8-bit weights and exact sums.
type gaussianBlur struct {
	KernelSize [2]int  `yaml:"kernel_size" alias:"ksize" min:"0" max:"199"` // across, down; 0: from sigma
	Sigma      float64 `yaml:"sigma" alias:"sigma_x" min:"0" max:"33"`      // 0: from the size

	across, down []int16
}

// Check also works out the weights.
func (f *gaussianBlur) Check() error {
	sizes := f.KernelSize
	for i, size := range sizes {
		switch {
		case size == 0 && f.Sigma == 0:
			return errors.New("needs kernel_size or sigma")
		case size == 0:
			sizes[i] = int(math.RoundToEven(6*f.Sigma+1)) | 1
		case size%2 == 0:
			return evenKernelError(size)
		}
	}
	f.across, f.down = gaussianWeights(sizes[0], f.Sigma), gaussianWeights(sizes[1], f.Sigma)
	return nil
}

func evenKernelError(size int) error { return fmt.Errorf("kernel_size must be odd, got %d", size) }

// smallGaussians are OpenCV's weights where no sigma is given, up to the middle one.
var smallGaussians = map[int][]int16{3: {64}, 5: {16, 64}, 7: {8, 28, 56}, 9: {4, 13, 30, 51}}

// gaussianWeights returns size weights that add up to 256. A zero follows them in memory, so the
// assembly may take them in pairs.
func gaussianWeights(size int, sigma float64) []int16 {
	radius := size / 2
	weights := make([]int16, size, size+1)
	if small, ok := smallGaussians[size]; ok && sigma == 0 {
		copy(weights, small)
	} else {
		if sigma == 0 {
			sigma = 0.15*float64(size) + 0.35
		}
		bell := func(i int) float64 { return math.Exp(-0.5 * math.Pow(float64(i-radius)/sigma, 2)) }
		var total, carried float64
		for i := range size {
			total += bell(i)
		}
		for i := range radius {
			exact := bell(i)/total*256 + carried
			weights[i] = int16(math.RoundToEven(exact))
			carried = exact - float64(weights[i])
		}
	}
	weights[radius] = 256
	for i := range radius {
		weights[size-1-i] = weights[i]
		weights[radius] -= 2 * weights[i]
	}
	return weights
}

func (f *gaussianBlur) apply(p *Pixels) {
	radiusX, radiusY := len(f.across)/2, len(f.down)/2
	extended := border{radiusX, radiusY, radiusX, radiusY, mirrored}.around(p)
	defer scratchPixels.Put(extended)
	stride := extended.stride()
	sums := make([]int16, stride+p.Channels) // with a pixel for the weight of zero
	for y := range p.Height {
		blurDown(sums[:stride], extended.Data[y*stride:], stride, f.down)
		blurAcross(p.row(y), sums, p.Channels, f.across)
	}
}

// blurDownPlain sets sums[i] to the weighted sum of src[i], src[i+stride] and so on, less 1<<15 so
// that it fits.
func blurDownPlain(sums []int16, src []uint8, stride int, weights []int16) {
	for i := range sums {
		sums[i] = math.MinInt16
	}
	for k, weight := range weights {
		for i, level := range src[k*stride:][:len(sums)] {
			sums[i] += int16(level) * weight
		}
	}
}

// blurBias gives back what blurDown took, and rounds.
const blurBias = 256<<15 + 1<<15

// blurAcrossPlain sets dst[i] from the weighted sum of sums[i], sums[i+step] and so on.
func blurAcrossPlain(dst []uint8, sums []int16, step int, weights []int16) {
	for i := range dst {
		total := int32(blurBias)
		for k, weight := range weights {
			total += int32(sums[i+k*step]) * int32(weight)
		}
		dst[i] = uint8(total >> 16)
	}
}
