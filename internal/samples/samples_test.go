package samples

import (
	"math"
	"slices"
	"testing"
)

// imageOf has one row of gray pixels, each followed by its alpha if it has one.
func imageOf(fullScale float32, alpha Alpha, values ...float32) *Image {
	m := &Image{Height: 1, Channels: 1, Alpha: alpha, Deep: fullScale != 255, FullScale: fullScale, Row: func(_ int, row []float32) { copy(row, values) }}
	m.Width = len(values) / m.pixelSize()
	return m
}

func surveysOf(images ...*Image) (surveys []Survey) {
	for _, m := range images {
		survey, _ := m.Survey()
		surveys = append(surveys, survey)
	}
	return surveys
}

// ramp has 4,000 values from low to high, and then the others.
func ramp(low, high float32, others ...float32) *Image {
	var values []float32
	for i := range 4000 {
		values = append(values, low+float32(i/40)*(high-low)/99)
	}
	return imageOf(0xffff, NoAlpha, append(values, others...)...)
}

func TestTheRangeHoldsEveryValueButOutliers(t *testing.T) {
	many := slices.Repeat([]*Image{ramp(100, 199)}, 30)
	for name, c := range map[string]struct {
		images []*Image
		want   []float64
	}{
		"dim and brighter":   {[]*Image{ramp(0, 99), ramp(10, 208)}, []float64{0, 208}},
		"a few bright spots": {[]*Image{ramp(100, 199, 400)}, []float64{100, 400}},
		"a hot pixel":        {[]*Image{ramp(100, 199, 65535)}, []float64{100, 496}},
		"a saturated image":  {append(many, ramp(65535, 65535)), []float64{100, 496}},
		"a mask of one dot":  {[]*Image{ramp(0, 0, 1)}, []float64{0, 1}},
		"missing data":       {[]*Image{imageOf(0, NoAlpha, float32(math.NaN()), -math.MaxFloat32, -0.1, 0.3)}, []float64{-0.1, 0.3}},
		"one value":          {[]*Image{ramp(7, 7)}, nil},
		"8 bits":             {[]*Image{imageOf(255, NoAlpha, 0, 9)}, nil},
	} {
		if got := (Reading{}).Fit(surveysOf(c.images...)); !slices.Equal(got.Range, c.want) || got.Background != "" {
			t.Errorf("%s: got %v, want the range %v", name, got, c.want)
		}
	}
}

func TestTheBackgroundShowsEveryShape(t *testing.T) {
	shape := func(level float32) *Image { return imageOf(255, Straight, 0, 0, level, 255) }
	for want, images := range map[string][]*Image{
		"white": {shape(0), shape(128)},
		"black": {shape(255), shape(240), shape(100)},
		"gray":  {shape(255), shape(0), shape(0)},
		"":      {imageOf(255, Straight, 255, 255, 0, 255)},
	} {
		surveys := surveysOf(images...)
		got := Reading{}.Fit(surveys)
		if got.Background != want || slices.ContainsFunc(surveys, func(s Survey) bool { return s.IsBlank(got) }) {
			t.Errorf("got %q, want %q with no blank image", got.Background, want)
		}
	}
}

func TestAStatedReadingStays(t *testing.T) {
	stated := Reading{[]float64{0, 65535}, "white"}
	surveys := surveysOf(ramp(0, 99), imageOf(255, Straight, 0, 0, 255, 255))
	if got := stated.Fit(surveys); !slices.Equal(got.Range, stated.Range) || got.Background != "white" || !surveys[0].IsBlank(got) || !surveys[1].IsBlank(got) {
		t.Errorf("got %v, want %v, in which both images are blank", got, stated)
	}
}

func TestFloatsWithoutARangeAreNeverBlank(t *testing.T) {
	for _, values := range [][]float32{{0, 0.2, 1}, {0, 51, 255}, {-1000, -600, 1000}} {
		if got := imageOf(0, NoAlpha, values...).Levels(Reading{}); !slices.Equal(got, []uint8{0, 51, 255}) {
			t.Errorf("%v gave %v", values, got)
		}
	}
}

func TestASurveyShowsWhatTheZeroReadingHides(t *testing.T) {
	for _, m := range []*Image{imageOf(0xffff, NoAlpha, 3, 90), imageOf(255, Straight, 255, 0, 255, 255), imageOf(0, NoAlpha, 0, 1e-4)} {
		if survey, levels := m.Survey(); !slices.Equal(levels, []uint8{0, 255}) || survey.Flat || !survey.IsBlank(Reading{}) {
			t.Errorf("got %v and %+v", levels, survey)
		}
	}
}
