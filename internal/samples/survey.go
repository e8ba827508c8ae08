package samples

import "slices"

const (
	// blankLevels is the largest difference in level that a blank image has.
	blankLevels = 2
	// faintLevels is the difference in level below which an image is hard to make out.
	faintLevels = 32
)

// Survey is what one image tells about the reading that it needs.
type Survey struct {
	Flat bool `json:",omitzero"` // it is blank in any reading

	Deep      bool    `json:",omitzero"`
	FullScale float32 `json:",omitzero"`
	Values    Extent  `json:",omitzero"`

	Transparent bool `json:",omitzero"`
	// Faint and Lost tell for each background whether the image is hard to make out on it, and whether it is blank.
	Faint, Lost [len(backgrounds)]bool `json:",omitzero"`
}

// SurveyLevels surveys an opaque 8-bit image.
func SurveyLevels(levels []uint8, channels int) Survey {
	for i := 0; i < len(levels); i += channels {
		for c, first := range levels[:channels] {
			if distance(levels[i+c], first) > blankLevels {
				return Survey{}
			}
		}
	}
	return Survey{Flat: true}
}

func distance(a, b uint8) int { return int(max(a, b) - min(a, b)) }

// Survey also returns levels that show the image, and depend on nothing else: those of the zero
// [Reading], unless they would be faint.
func (m *Image) Survey() (Survey, []uint8) {
	s := m.surveyValues()
	var own Reading
	if s.Deep && s.levelsBetween(own, s.Values.Low, s.Values.High) < faintLevels {
		own.Range = fitRange([]Extent{s.Values})
	}
	if s.Transparent {
		s.Faint = m.faintOn(own)
		own.Background = fitBackground([]Survey{s})
		for i, name := range backgrounds {
			s.Lost[i] = s.Faint[i] && SurveyLevels(m.Levels(Reading{own.Range, name}), m.Channels).Flat
		}
	}
	levels := m.Levels(own)
	s.Flat = SurveyLevels(levels, m.Channels).Flat
	return s, levels
}

// surveyValues is the part of a survey that needs no levels.
func (m *Image) surveyValues() Survey {
	s := Survey{Deep: m.Deep, FullScale: m.FullScale, Transparent: m.Alpha != NoAlpha && m.anyAlpha(opaque)}
	if s.Deep {
		s.Values = m.extent()
	}
	return s
}

func (s Survey) wideningIn(reading Reading) widening {
	return wideningFor(reading, s.FullScale, s.Values)
}

func (s Survey) levelsBetween(reading Reading, low, high float32) int {
	widen := s.wideningIn(reading)
	return int(widen.apply(high)>>8) - int(widen.apply(low)>>8)
}

// faintOn reports for each background whether the visible pixels are, on average, close to its level.
func (m *Image) faintOn(reading Reading) (faint [len(backgrounds)]bool) {
	widen, size := m.widening(reading), m.pixelSize()
	var distances [len(backgrounds)]int
	var visible int
	for _, values := range m.rows {
		for x := range m.Width {
			pixel := values[x*size:][:size]
			alpha := m.alphaOf(pixel)
			if alpha == 0 {
				continue
			}
			darkest, brightest := slices.Min(pixel[:m.Channels]), slices.Max(pixel[:m.Channels])
			if m.Alpha == Premultiplied {
				darkest, brightest = darkest*opaque/float32(alpha), brightest*opaque/float32(alpha)
			}
			low, high := uint8(min(widen.apply(darkest), opaque)>>8), uint8(min(widen.apply(brightest), opaque)>>8)
			for i, level := range backgroundLevels {
				distances[i] += int(alpha) * max(distance(low, uint8(level)), distance(high, uint8(level)))
			}
			visible += int(alpha)
		}
	}
	for i, sum := range distances {
		faint[i] = sum < faintLevels*visible
	}
	return faint
}

// NeedsReading reports whether the image's levels depend on the reading.
func (s Survey) NeedsReading() bool { return s.Deep || s.Transparent }

// Fit completes a reading for the training images: with a range if some are deep, and with a background
// if some have transparency.
func (r Reading) Fit(surveys []Survey) Reading {
	var extents []Extent
	for _, s := range surveys {
		if s.Deep {
			extents = append(extents, s.Values)
		}
	}
	if len(r.Range) == 0 {
		r.Range = fitRange(extents)
	}
	if r.Background == "" && slices.ContainsFunc(surveys, func(s Survey) bool { return s.Transparent }) {
		r.Background = fitBackground(surveys)
	}
	return r
}

// fitBackground returns the background on which the fewest images are blank and, of equals, the fewest are faint.
func fitBackground(surveys []Survey) string {
	var costs [len(backgrounds)]int
	for _, s := range surveys {
		for i := range costs {
			if s.Lost[i] && !s.Flat {
				costs[i] += len(surveys)
			}
			if s.Faint[i] {
				costs[i]++
			}
		}
	}
	return backgrounds[slices.Index(costs[:], slices.Min(costs[:]))]
}
