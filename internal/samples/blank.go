package samples

import (
	"fmt"
	"slices"
)

// nearlyBlankLevels is the difference in level below which an image has lost nearly all of its shades.
const nearlyBlankLevels = 8

// Loss is how a reading turns an image that has content blank.
type Loss struct {
	ByBackground bool   // and otherwise by the range
	Cause        string // a clause about the image
}

// LossIn reports whether the image has content that its levels in a reading do not show.
func (m *Image) LossIn(reading Reading, levels []uint8) (Loss, bool) {
	flat := SurveyLevels(levels, m.Channels).Flat
	if !flat && (!m.Deep || len(reading.Range) == 0 || !m.surveyValues().outOfRange(reading)) {
		return Loss{}, false
	}
	s, _ := m.Survey()
	return s.Loss(reading), !s.Flat && (s.Transparent || !s.isEven(reading))
}

// Loss tells why an image that is not [Survey.Flat] is blank in a reading.
func (s Survey) Loss(reading Reading) Loss {
	if s.Transparent && (!s.Deep || s.Lost[reading.backgroundIndex()]) {
		return Loss{true, fmt.Sprintf("all of it is transparent or has the colour of preprocess.background, which is %s", backgrounds[reading.backgroundIndex()])}
	}
	low, high := s.shownValues(reading)
	how, ends := "are one level in", s.wideningIn(reading).ends()
	if s.Values.Median > ends[1] || high < ends[0] {
		how = "lie mostly outside"
	}
	return Loss{false, fmt.Sprintf("its values, from %g to %g, %s preprocess.value_range, which is [%g, %g]", low, high, how, ends[0], ends[1])}
}

// IsBlank reports whether the image has one colour in a reading, within two levels, or is far too bright for its range.
func (s Survey) IsBlank(reading Reading) bool {
	return s.Flat || s.Lost[reading.backgroundIndex()] || s.outOfRange(reading)
}

// outOfRange reports whether a deep image's values become one level, or most lie above the range by more than its width.
// Most may lie far below it, as the dark ground of a few bright cells does.
func (s Survey) outOfRange(reading Reading) bool {
	if !s.Deep || s.Transparent { // whose alpha may show it
		return false
	}
	low, high := s.shownValues(reading)
	ends := s.wideningIn(reading).ends()
	return s.levelsBetween(reading, low, high) <= blankLevels || s.Values.Median > 2*ends[1]-ends[0]
}

// shownValues returns the ends of the values. A mark is among them if it is within the range, or if the rest is one value.
func (s Survey) shownValues(reading Reading) (low, high float32) {
	low, high = s.Values.Min, s.Values.Max
	ends := s.wideningIn(reading).ends()
	if low == high || s.Values.Ends[0] >= ends[0] {
		low = s.Values.Ends[0]
	}
	if s.Values.Min == high || s.Values.Ends[1] <= ends[1] {
		high = s.Values.Ends[1]
	}
	return low, high
}

// isEven reports whether a deep image lies within the range, and would have one colour even if its greatest
// value were white. It then has nothing but noise, and marks of missing data.
func (s Survey) isEven(reading Reading) bool {
	low, high := s.Values.Min, s.Values.Max
	ends := s.wideningIn(reading).ends()
	marked := s.Values.Ends[0] < low && s.Values.Ends[0] >= ends[0] || s.Values.Ends[1] > high && s.Values.Ends[1] <= ends[1]
	return !marked && low >= ends[0] && high <= ends[1] && 255*(high-low) <= blankLevels*max(high, -low)
}

// NearlyBlank returns the indices of the deep images that a reading leaves few levels, but not blank: under 8,
// or under 32 if that is so for most of them.
func (r Reading) NearlyBlank(surveys []Survey) []int {
	var faint []int
	levelsOf := func(i int) int {
		return surveys[i].levelsBetween(r, surveys[i].Values.Low, surveys[i].Values.DetailHigh)
	}
	shaded := 0
	for i, s := range surveys {
		if s.Values.Low < s.Values.DetailHigh && !s.IsBlank(r) {
			if shaded++; levelsOf(i) < faintLevels {
				faint = append(faint, i)
			}
		}
	}
	if 2*len(faint) > shaded {
		return faint
	}
	return slices.DeleteFunc(faint, func(i int) bool { return levelsOf(i) >= nearlyBlankLevels })
}
