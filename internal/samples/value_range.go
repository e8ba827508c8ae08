package samples

import (
	"slices"
	"strconv"
)

// Extent is where an image's values lie: all from Min to Max, and all but a thousandth at either end
// from Low to High.
type Extent struct{ Min, Low, High, Max float32 }

// extent leaves out values that are no measurements.
func (m *Image) extent() Extent {
	const mostSorted = 8192
	step := m.Height*m.Width/(mostSorted/m.Channels) | 1
	var e Extent
	var some []float32
	size, wait := m.pixelSize(), 0
	for _, values := range m.rows {
		for x := range m.Width {
			for _, value := range values[x*size:][:m.Channels] {
				if !isMeasurement(value) {
					continue
				}
				if len(some) == 0 || value < e.Min {
					e.Min = value
				}
				if len(some) == 0 || value > e.Max {
					e.Max = value
				}
				if len(some) == 0 || wait == 0 {
					some = append(some, value)
				}
			}
			if wait++; wait == step {
				wait = 0
			}
		}
	}
	if len(some) > 0 {
		slices.Sort(some)
		e.Low, e.High = some[len(some)/1000], some[len(some)-1-len(some)/1000]
	}
	return e
}

// fitRange returns the range from the least to the greatest value of some images, or nil if there is only
// one value. Hot pixels and odd images must not flatten the rest, so the range reaches at most three times
// the width of the bulk beyond the bulk. That is from Low to High, without a twentieth of the images at either end.
func fitRange(extents []Extent) []float64 {
	if len(extents) == 0 {
		return nil
	}
	var lows, highs []float32
	least, greatest := extents[0].Min, extents[0].Max
	for _, e := range extents {
		lows, highs = append(lows, e.Low), append(highs, e.High)
		least, greatest = min(least, e.Min), max(greatest, e.Max)
	}
	slices.Sort(lows)
	slices.Sort(highs)
	odd := len(extents) / 20
	if low, high := lows[odd], highs[len(highs)-1-odd]; low < high {
		least, greatest = max(least, low-3*(high-low)), min(greatest, high+3*(high-low))
	}
	if least == greatest {
		return nil
	}
	return []float64{shortest(least), shortest(greatest)}
}

// shortest returns the number with the fewest digits that rounds to a value.
func shortest(value float32) float64 {
	number, _ := strconv.ParseFloat(strconv.FormatFloat(float64(value), 'g', -1, 32), 64)
	return number
}
