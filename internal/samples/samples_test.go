package samples

import (
	"math"
	"slices"
	"strings"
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
		"a hot pixel":        {[]*Image{ramp(100, 199, 60000)}, []float64{100, 496}},
		"a saturated image":  {append(many, ramp(60000, 65535)), []float64{100, 496}},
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

// withCorner is a ramp of floats, a tenth of which have another value.
func withCorner(low, high, corner float32) *Image {
	m := ramp(low, high, slices.Repeat([]float32{corner}, 400)...)
	m.FullScale = 0
	return m
}

func TestMissingDataDoesNotTakeTheRange(t *testing.T) {
	stated := withCorner(0, 99, 5000)
	stated.Missing = new(float32(5000))
	for name, c := range map[string]struct {
		images []*Image
		want   []float64
	}{
		"-9999":            {[]*Image{withCorner(0, 99, -9999)}, []float64{0, 99}},
		"below mountains":  {[]*Image{withCorner(0, 7920, -9999)}, []float64{0, 7920}},
		"several marks":    {[]*Image{withCorner(0, 99, -999.9), withCorner(0, 99, -32768), withCorner(0, 99, 65535), withCorner(0, 99, 1e20)}, []float64{0, 99}},
		"both ends":        {[]*Image{ramp(0, 99, -9999, 9999)}, []float64{0, 99}},
		"empty tiles":      {[]*Image{withCorner(0, 99, -9999), ramp(-9999, -9999), withCorner(0, 0, -9999)}, []float64{0, 99}},
		"stated":           {[]*Image{stated}, []float64{0, 99}},
		"a backdrop of 0":  {[]*Image{withCorner(5000, 5099, 0)}, []float64{4703, 5099}},
		"a mask":           {[]*Image{withCorner(0, 0, 65535)}, []float64{0, 65535}},
		"a saturated part": {[]*Image{withCorner(0, 49500, 65535)}, []float64{0, 65535}},
		"bright shapes":    {[]*Image{withCorner(0, 99, 2000), withCorner(0, 99, 4000)}, []float64{0, 4000}},
	} {
		if got := (Reading{}).Fit(surveysOf(c.images...)); !slices.Equal(got.Range, c.want) {
			t.Errorf("%s: got %v, want %v", name, got.Range, c.want)
		}
	}
}

func TestNearlyBlankImagesAreFound(t *testing.T) {
	full, dim, dimmer := ramp(0, 9900), ramp(0, 990), ramp(0, 198)
	for name, c := range map[string]struct {
		images []*Image
		want   []int
	}{
		"one of several":  {[]*Image{full, full, dim, dimmer}, []int{3}},
		"most":            {[]*Image{full, dim, dimmer}, []int{1, 2}},
		"an unknown mark": {[]*Image{withCorner(0, 1, 5000)}, []int{0}},
		"a mask":          {[]*Image{full, ramp(0, 0, 9900)}, nil},
	} {
		surveys := surveysOf(c.images...)
		if got := (Reading{}).Fit(surveys).NearlyBlank(surveys); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyHiddenContentIsALoss(t *testing.T) {
	twelveBits := Reading{Range: []float64{0, 4095}}
	for name, c := range map[string]struct {
		image   *Image
		reading Reading
		want    string
	}{
		"8 bits in 16":              {ramp(0, 255), Reading{}, "from 0 to 255, are one level in preprocess.value_range, which is [0, 65535]"},
		"fractions":                 {withCorner(0, 1, -9999), twelveBits, "from 0 to 1, are one level"},
		"fractions and a high mark": {withCorner(0, 1, 65535), twelveBits, "from 0 to 1, are one level"},
		"16 bits for 12":            {ramp(0, 60000), twelveBits, "mostly outside"},
		"below the range":           {ramp(280, 281), Reading{Range: []float64{1000, 2000}}, "mostly outside"},
		"white ink":                 {imageOf(255, Straight, 255, 0, 255, 255), Reading{}, "preprocess.background, which is white"},
		"black ink":                 {imageOf(255, Straight, 0, 0, 0, 255), Reading{Background: "black"}, "which is black"},
		"no alpha anywhere":         {imageOf(255, Straight, 0, 0, 200, 0), Reading{}, "transparent"},
		"one value":                 {ramp(60000, 60000), twelveBits, ""},
		"one value and noise":       {ramp(3000, 3010), twelveBits, ""},
		"one value and a mark":      {withCorner(0, 0, -9999), twelveBits, ""},
		"empty":                     {imageOf(255, Straight, 0, 0, 0, 0), Reading{}, ""},
		"dim":                       {ramp(0, 255), twelveBits, ""},
		"somewhat too bright":       {ramp(0, 9000), twelveBits, ""},
		"a saturated shape":         {ramp(0, 99, 65535), Reading{Range: []float64{0, 65535}}, ""},
		"cells on a dark ground":    {ramp(0, 99, 1500), Reading{Range: []float64{1000, 1600}}, ""},
	} {
		loss, lost := c.image.LossIn(c.reading, c.image.Levels(c.reading))
		if lost != (c.want != "") || !strings.Contains(loss.Cause, c.want) {
			t.Errorf("%s: got %v and %q, want %q", name, lost, loss.Cause, c.want)
		}
	}
}

func TestFloatsWithoutARangeGoByTheirBulk(t *testing.T) {
	for _, odd := range [][]float32{{1.02}, {70}, {-3}, slices.Repeat([]float32{1.05}, 99), slices.Repeat([]float32{-9999}, 99)} {
		m := ramp(0, 1, odd...)
		m.FullScale = 0
		if levels := m.Levels(Reading{}); levels[0] != 0 || levels[3999] != 255 {
			t.Errorf("beside %v, 0 and 1 became %d and %d", odd[0], levels[0], levels[3999])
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
