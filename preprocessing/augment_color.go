package preprocessing

import (
	"math"
	"sync"
)

// canvas is a warped image that is not yet normalized, with levels from 0 to 255.
type canvas struct {
	height, width, channels int
	values                  []float32
}

func (a *Augmenter) recolor(c canvas, d *draws, blueFirst bool) {
	s := &a.settings
	shift, brightness, contrast := d.within(s.ChannelShiftRange), d.factor(s.BrightnessRange), d.factor(s.ContrastRange)
	saturation, hue := d.factor(s.SaturationRange), d.within(s.HueRange)
	if blueFirst {
		hue = -hue // reversing the channels reverses the colour wheel
	}
	if shift != 0 {
		c.shiftLevels(shift)
	}
	if brightness != 1 {
		c.brighten(brightness)
	}
	if contrast != 1 {
		c.scaleContrast(contrast)
	}
	if saturation != 1 && c.channels == 3 {
		c.saturate(float32(saturation))
	}
	if hue != 0 && c.channels == 3 {
		c.turnHue(float32(hue))
	}
	if s.GaussianNoise > 0 {
		c.addNoise(d, float32(s.GaussianNoise))
	}
}

// shiftLevels is Keras' channel shift: the same for all channels, and kept within the image's own range.
func (c canvas) shiftLevels(shift float64) {
	low, high := c.values[0], c.values[0]
	for _, value := range c.values {
		if value < low {
			low = value
		} else if value > high {
			high = value
		}
	}
	uniformMap(1, shift).apply(c.values, c.channels, low, high)
}

func (c canvas) brighten(factor float64) { uniformMap(factor, 0).apply(c.values, c.channels, 0, 255) }

// scaleContrast scales each channel about its mean.
func (c canvas) scaleContrast(factor float64) {
	m := uniformMap(factor, 0)
	for i, mean := range measure(c.values, c.channels).mean {
		m.offset[i] = mean * (1 - factor)
	}
	m.apply(c.values, c.channels, 0, 255)
}

// extremes returns the least and the greatest level of a pixel. Floats that are not negative are
// ordered as their bits are, which compare without a branch.
func extremes(rgb []float32) (low, high float32) {
	r, g, b := math.Float32bits(rgb[0]), math.Float32bits(rgb[1]), math.Float32bits(rgb[2])
	return math.Float32frombits(min(r, g, b)), math.Float32frombits(max(r, g, b))
}

// saturate scales the S of HSV, up to 1.
func (c canvas) saturate(factor float32) {
	for i := 0; i < len(c.values); i += 3 {
		rgb := c.values[i : i+3]
		low, high := extremes(rgb)
		stretch := factor
		if (high-low)*factor > high {
			stretch = high / (high - low)
		}
		for k, value := range rgb {
			rgb[k] = clip(high-(high-value)*stretch, 0, 255)
		}
	}
}

// turnHue adds up to half a turn, either way, to the H of HSV.
func (c canvas) turnHue(turns float32) {
	for i := 0; i < len(c.values); i += 3 {
		rgb := c.values[i : i+3]
		low, high := extremes(rgb)
		chroma := high - low
		if chroma == 0 {
			continue
		}
		sixths := 6*turns + 6
		switch high {
		case rgb[0]:
			sixths += (rgb[1] - rgb[2]) / chroma
		case rgb[1]:
			sixths += (rgb[2]-rgb[0])/chroma + 2
		default:
			sixths += (rgb[0]-rgb[1])/chroma + 4
		}
		sector := uint(sixths)
		rise := (sixths - float32(sector)) * chroma
		wheel := [...]float32{high, high - rise, low, low, low + rise, high} // red, in each sector
		rgb[0], rgb[1], rgb[2] = wheel[sector%6], wheel[(sector+4)%6], wheel[(sector+2)%6]
	}
}

const normalBits = 12

// normals are evenly spaced quantiles of the standard normal distribution: one random number picks
// several of them, many times faster than it is to draw each.
var normals = sync.OnceValue(func() *[1 << normalBits]float32 {
	var table [1 << normalBits]float32
	for i := range table {
		table[i] = float32(math.Sqrt2 * math.Erfinv(float64(2*i+1)/float64(len(table))-1))
	}
	return &table
})

func (c canvas) addNoise(d *draws, std float32) {
	const perDraw = 64 / normalBits
	table := normals()
	for start := 0; start < len(c.values); start += perDraw {
		bits := d.Uint64()
		for i := start; i < min(start+perDraw, len(c.values)); i++ {
			c.values[i] += std * table[bits%(1<<normalBits)]
			bits >>= normalBits
		}
	}
	unchanged.apply(c.values, c.channels, 0, 255)
}
