package samples

import (
	"slices"
	"strconv"
)

// reach is how many times the width of the bulk of some values a range may go beyond that bulk.
const reach = 3

// fitRange returns the range from the least to the greatest value of some images, or nil if there is only
// one value. Hot pixels and odd images must not flatten the rest, so the range reaches at most three times
// the width of the bulk beyond the bulk. That is from Low to High, without a twentieth of the images at either end.
// Images of one value, such as tiles without data, count only if there are no others, and then with their marks.
func fitRange(all []Extent) []float64 {
	extents := slices.DeleteFunc(slices.Clone(all), func(e Extent) bool { return e.Min == e.Max })
	if len(extents) == 0 {
		for _, e := range all {
			extents = append(extents, Extent{Min: e.Ends[0], Low: e.Low, High: e.High, Max: e.Ends[1]})
		}
	}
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
		least, greatest = max(least, low-reach*(high-low)), min(greatest, high+reach*(high-low))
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
