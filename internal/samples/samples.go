// Package samples turns decoded samples that have transparency, or over 8 bits, into opaque 8-bit
// levels. It also chooses the range and the background for that from the training images.
package samples

import "slices"

// Alpha says whether each pixel ends with an alpha sample, and of which kind.
type Alpha int

// The kinds of alpha.
const (
	NoAlpha Alpha = iota
	Straight
	Premultiplied
)

// Image is decoded samples, which are read a row at a time to need no second copy of a large image.
type Image struct {
	Height, Width int
	Channels      int // 1 or 3, without alpha
	Alpha         Alpha
	Deep          bool // the file has over 8 bits in a sample
	// FullScale is the value of white and of opaque. It is 0 for floating-point, signed and 32-bit
	// samples, which have no white, and whose alpha goes up to 1.
	FullScale float32
	Missing   *float32 // the value by which the file says that it marks missing data
	Row       func(y int, values []float32)
}

// Reading says how samples become levels. The zero value takes the full scale, and white.
type Reading struct {
	Range      []float64 // the deep values that become 0 and 255
	Background string    // white, black or gray
}

// backgrounds are in the order of preference, and backgroundLevels are their levels.
var (
	backgrounds      = [...]string{"white", "black", "gray"}
	backgroundLevels = [len(backgrounds)]uint32{255, 0, 128}
)

func (r Reading) backgroundIndex() int { return max(0, slices.Index(backgrounds[:], r.Background)) }

// BackgroundLevel returns the level on which transparency is laid.
func (r Reading) BackgroundLevel() uint32 { return backgroundLevels[r.backgroundIndex()] }

// opaque is the alpha of an opaque pixel, and the value of white, in the 16 bits in which Go's
// image/draw blends. Stored models depend on that arithmetic.
const opaque = 0xffff

func (m *Image) pixelSize() int { return m.Channels + min(int(m.Alpha), 1) }

// rows yields each row, in a buffer that the next one reuses.
func (m *Image) rows(yield func(y int, values []float32) bool) {
	values := make([]float32, m.Width*m.pixelSize())
	for y := range m.Height {
		if m.Row(y, values); !yield(y, values) {
			return
		}
	}
}

// alphaOf returns a pixel's alpha, from 0 to opaque.
func (m *Image) alphaOf(pixel []float32) uint32 {
	if m.Alpha == NoAlpha {
		return opaque
	}
	return uint32(clip(pixel[m.Channels]*(opaque/max(m.FullScale, 1)), opaque))
}

// anyAlpha reports whether the alpha of some pixel is other than the given one.
func (m *Image) anyAlpha(otherThan uint32) bool {
	for _, values := range m.rows {
		for pixel := range slices.Chunk(values, m.pixelSize()) {
			if m.alphaOf(pixel) != otherThan {
				return true
			}
		}
	}
	return false
}

// Levels returns Height*Width*Channels levels. If the reading names a background, an alpha that is zero
// everywhere counts as none.
func (m *Image) Levels(reading Reading) []uint8 {
	widen, size := m.widening(reading), m.pixelSize()
	blends := m.Alpha != NoAlpha && (reading.Background == "" || m.anyAlpha(0))
	background := reading.BackgroundLevel()
	levels := make([]uint8, m.Height*m.Width*m.Channels)
	for y, values := range m.rows {
		row := levels[y*m.Width*m.Channels:]
		for x := range m.Width {
			pixel, alpha := values[x*size:][:size], uint32(opaque)
			if blends {
				alpha = m.alphaOf(pixel)
			}
			behind := background * 0x101 * (opaque - alpha) / opaque
			for c, value := range pixel[:m.Channels] {
				var color uint32
				switch {
				case alpha == opaque:
					color = widen.apply(value)
				case m.Alpha == Straight:
					color = widen.apply(value) * alpha / opaque
				case widen.ranged:
					color = widen.apply(value*opaque/float32(max(alpha, 1))) * alpha / opaque
				default:
					color = min(widen.apply(value), alpha)
				}
				row[x*m.Channels+c] = uint8((behind + color) >> 8)
			}
		}
	}
	return levels
}

// widening maps a sample onto 0 to opaque.
type widening struct {
	low, high, scale float32
	ranged           bool // the result is a whole level
}

func (w widening) apply(value float32) uint32 {
	if w.ranged {
		return uint32(clip((value-w.low)*w.scale, 255)+0.5) * 0x101
	}
	return uint32(value * w.scale)
}

// ends returns the values that become black and white.
func (w widening) ends() [2]float32 { return [2]float32{w.low, w.high} }

func rangeWidening(low, high float64) widening {
	return widening{float32(low), float32(high), float32(255 / (high - low)), true}
}

func (m *Image) widening(reading Reading) widening {
	var values Extent
	if m.FullScale == 0 && len(reading.Range) == 0 {
		values = m.extent()
	}
	if !m.Deep {
		reading.Range = nil
	}
	return wideningFor(reading, m.FullScale, values)
}

// wideningFor takes, for samples without a full scale, the first of the reading's range, 0 to 1 and 0 to 255
// that holds the bulk of their values, or else their own range. Resampling makes values pass 0 and 1 a little.
func wideningFor(reading Reading, fullScale float32, values Extent) widening {
	const overshoot = 0.1
	low, high := values.Low, values.High
	if low == high {
		low, high = values.Min, values.Max
	}
	switch {
	case len(reading.Range) == 2:
		return rangeWidening(reading.Range[0], reading.Range[1])
	case fullScale > 0:
		return widening{high: fullScale, scale: opaque / fullScale}
	case low >= -overshoot*high && high <= 1+overshoot:
		return rangeWidening(0, 1)
	case low >= 0 && high <= 255, low == high:
		return rangeWidening(0, 255)
	}
	own := fitRange([]Extent{values})
	return rangeWidening(own[0], own[1])
}

// clip limits a value to the range from 0 to high. NaN becomes 0.
func clip(value, high float32) float32 {
	if value > high {
		return high
	}
	if value > 0 {
		return value
	}
	return 0
}
