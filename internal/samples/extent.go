package samples

import (
	"math"
	"slices"
)

// Extent is where an image's values lie. It leaves out those that mark missing data.
type Extent struct {
	Min, Max float32
	// The bulk is from Low to High, which leaves out a thousandth of the values at either end, and a backdrop:
	// one value of 0 or less that lies far below all others.
	Low, Median, High float32
	// DetailHigh is High without one value that lies far above all others, which may be content or a mark.
	DetailHigh float32
	// Ends are the least and the greatest value with the marks.
	Ends [2]float32
}

// ends keeps the least and the greatest of some values, and the different values that come next.
type ends struct{ least, nextLeast, nextGreatest, greatest float32 }

func (e *ends) add(value float32) {
	if value < e.nextLeast && value != e.least {
		e.least, e.nextLeast = min(value, e.least), max(value, e.least)
	}
	if value > e.nextGreatest && value != e.greatest {
		e.greatest, e.nextGreatest = max(value, e.greatest), min(value, e.greatest)
	}
}

// measure returns the ends of an image's measurements, and an even sample of them in order.
func (m *Image) measure() (e ends, some []float32) {
	const mostSorted = 8192
	step := m.Height*m.Width/(mostSorted/m.Channels) | 1
	e = ends{math.MaxFloat32, math.MaxFloat32, -math.MaxFloat32, -math.MaxFloat32}
	size, wait := m.pixelSize(), 0
	for _, values := range m.rows {
		for x := range m.Width {
			for _, value := range values[x*size:][:m.Channels] {
				if !isMeasurement(value) {
					continue
				}
				if e.add(value); len(some) == 0 || wait == 0 {
					some = append(some, value)
				}
			}
			if wait++; wait == step {
				wait = 0
			}
		}
	}
	slices.Sort(some)
	return e, some
}

// extent takes the least or the greatest value for a mark if the file says so, or if it is a customary
// one and lies further from all others than those are wide.
func (m *Image) extent() Extent {
	found, some := m.measure()
	if len(some) == 0 {
		return Extent{}
	}
	e := Extent{Min: found.least, Max: found.greatest, Ends: [2]float32{found.least, found.greatest}}
	inner := within(some, found.nextLeast, found.nextGreatest)
	innerLow, innerHigh := bulkOf(inner, 0, 0)
	width, below, above := innerHigh-innerLow, found.nextLeast-found.least, found.greatest-found.nextGreatest
	if e.Min < e.Max && (m.statesMissing(e.Min) || e.Min < 0 && isCustomaryMark(e.Min) && below > width) {
		e.Min = found.nextLeast
	}
	if e.Min < e.Max && (m.statesMissing(e.Max) || e.Max > 0 && isCustomaryMark(e.Max) && above > width) {
		e.Max = found.nextGreatest
	}

	some = within(some, e.Min, e.Max)
	e.Low, e.High = bulkOf(some, e.Min, e.Max)
	e.DetailHigh = e.High
	const fewestShades = 8 // with fewer it is a mask, whose values may be any distance apart
	if len(slices.Compact(slices.Clone(inner))) >= fewestShades {
		if e.Low == found.least && e.Low <= 0 && below > reach*width {
			e.Low, e.High = innerLow, max(e.High, innerHigh)
		}
		if e.DetailHigh = e.High; e.High == found.greatest && above > reach*width {
			e.DetailHigh = innerHigh
		}
	}
	if some = within(some, e.Low, e.High); len(some) > 0 {
		e.Median = some[len(some)/2]
	}
	return e
}

// within returns the sorted values from low to high.
func within(sorted []float32, low, high float32) []float32 {
	first, _ := slices.BinarySearch(sorted, low)
	count, _ := slices.BinarySearch(sorted[first:], math.Nextafter32(high, math.MaxFloat32))
	return sorted[first:][:count]
}

// bulkOf returns the ends of sorted values without a thousandth at either end, or low and high if there are none.
func bulkOf(sorted []float32, low, high float32) (float32, float32) {
	if len(sorted) == 0 {
		return low, high
	}
	return sorted[len(sorted)/1000], sorted[len(sorted)-1-len(sorted)/1000]
}

// isMeasurement is false for NaN, and for the huge values by which rasters mark missing data.
func isMeasurement(value float32) bool { return math.Abs(float64(value)) < 1e30 }

func (m *Image) statesMissing(value float32) bool { return m.Missing != nil && value == *m.Missing }

// isCustomaryMark is true for the values that rasters use for missing data: rows of nines, and the limits of a type.
func isCustomaryMark(value float32) bool {
	size := math.Floor(math.Abs(float64(value)))
	return size >= 1e9 || slices.Contains([]float64{999, 9999, 99999, 999999, 9999999, 32767, 32768, 65535}, size)
}
