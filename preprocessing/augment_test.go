package preprocessing

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

const everyAugmentation = `{rotation_range: 30, width_shift_range: 0.2, height_shift_range: [1, 3], shear_range: 10,
  zoom_range: 0.2, horizontal_flip: true, vertical_flip: true, random_resized_crop: {scale: [0.5, 1]}, fill_mode: reflect, cval: 9,
  channel_shift_range: 20, brightness_range: [0.7, 1.2], contrast_range: 0.2, saturation_range: 0.3, hue_range: 0.1,
  gaussian_noise: 4, padded_crop: 2, cutout: 0.25, mixup: 0.4}`

func augmenterOf(t testing.TB, settings string, seed int64) *Augmenter {
	t.Helper()
	var section config.Augment
	testkit.Must(t, schema.Unmarshal([]byte(settings), &section))
	a, err := NewAugmenter(section, seed)
	testkit.Must(t, err)
	return a
}

// augmented returns count augmented copies of p, not normalized.
func augmented(t *testing.T, p *Pixels, settings string, count int) [][]float32 {
	t.Helper()
	a, r := augmenterOf(t, settings, 1), recipeFor(t, p, "")
	results := make([][]float32, count)
	for i := range results {
		results[i] = make([]float32, len(p.Data))
		a.Apply(results[i], p, r, 0, i)
	}
	return results
}

// grid has x in its red channel and y in its green one, so a warped copy shows where it was sampled.
func grid(height, width int) *Pixels {
	p := newPixels(height, width, 3)
	for i := range height * width {
		copy(p.Data[3*i:], []byte{byte(i % width), byte(i / width), 200})
	}
	return p
}

func TestDrawsDependOnSeedEpochAndIndexAlone(t *testing.T) {
	p := texture(seeded(1), 20, 30, 3)
	r := recipeFor(t, p, "samplewise_center: true")
	draw := func(a *Augmenter, epoch, index int) []float32 {
		dst := make([]float32, len(p.Data))
		a.Apply(dst, p, r, epoch, index)
		return dst
	}
	a, other := augmenterOf(t, everyAugmentation, 7), augmenterOf(t, everyAugmentation, 7)
	want := draw(a, 2, 3)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if draw(other, i, i); !slices.Equal(draw(other, 2, 3), want) {
				t.Error("the same seed, epoch and index gave another image")
			}
		})
	}
	group.Wait()
	for i, got := range [][]float32{draw(a, 3, 2), draw(a, 2, 4), draw(a, 1, 3), draw(augmenterOf(t, everyAugmentation, 8), 2, 3)} {
		if slices.Equal(got, want) {
			t.Errorf("draw %d repeats another", i)
		}
	}
	if allocations := testing.AllocsPerRun(20, func() { a.Apply(want, p, r, 0, 0) }); allocations > 0 {
		t.Errorf("Apply allocates %v times", allocations)
	}
}

func TestSettingsThatChangeNothing(t *testing.T) {
	p := texture(seeded(1), 9, 14, 3)
	for _, settings := range []string{"", "{brightness_range: [1, 1], rotation_range: 0, zoom_range: 0}", "random_resized_crop: false", "mixup: 1"} {
		if got := augmented(t, p, settings, 1)[0]; !slices.Equal(got, floatsOf(p)) {
			t.Errorf("%s changed the image", settings)
		}
	}
	if a := augmenterOf(t, "{brightness_range: [1, 1], fill_mode: wrap}", 0); a != nil {
		t.Error("got an augmenter that does nothing")
	}
}

func TestShiftsMoveAlongTheirOwnAxis(t *testing.T) {
	p := grid(21, 61)
	for _, c := range []struct {
		settings string
		axis     int
		farthest float64
		whole    bool
	}{
		{"width_shift_range: 0.2", 0, 12.2, false},
		{"height_shift_range: 0.2", 1, 4.2, false},
		{"width_shift_range: 5", 0, 4, true},
		{"width_shift_range: 2.5", 0, 2.5, false},
		{"height_shift_range: [-3, 0]", 1, 3, true},
		{"padded_crop: 4", -1, 4, true},
	} {
		var distances []float64
		for _, got := range augmented(t, p, c.settings, 200) {
			centre := got[3*(10*61+30):]
			moved := [2]float64{float64(centre[0]) - 30, float64(centre[1]) - 10}
			distance := moved[max(0, c.axis)]
			if (c.axis >= 0 && moved[1-c.axis] != 0) || (c.whole && distance != math.Round(distance)) {
				t.Fatalf("%s: moved by %v", c.settings, moved)
			}
			distances = append(distances, distance)
		}
		for _, reach := range []float64{slices.Max(distances), -slices.Min(distances)} {
			if reach > c.farthest || reach < 0.9*c.farthest {
				t.Errorf("%s: reaches %v, want %v", c.settings, reach, c.farthest)
			}
		}
	}
}

func TestRangesOfTheWarp(t *testing.T) {
	// Each measure takes the source's step for a step right, and for a step down.
	degrees := func(y, x float64) float64 { return math.Atan2(y, x) * 180 / math.Pi }
	for _, c := range []struct {
		settings  string
		measure   func(right, down [2]float64) float64
		low, high float64
	}{
		{"rotation_range: 30", func(right, _ [2]float64) float64 { return degrees(right[1], right[0]) }, -30, 30},
		{"shear_range: 20", func(_, down [2]float64) float64 { return degrees(down[0], down[1]) }, -20, 20},
		{"zoom_range: [0.5, 2]", func(_, down [2]float64) float64 { return down[1] }, 0.5, 2},
		{"zoom_range: 0.2", func(right, down [2]float64) float64 { return right[0] - down[1] }, -0.4, 0.4},
		{"horizontal_flip: true", func(right, down [2]float64) float64 { return right[0] + down[1] }, 0, 2},
		{"vertical_flip: true", func(right, down [2]float64) float64 { return down[1] - right[0] }, -2, 0},
		{"random_resized_crop: {scale: [0.2, 0.6]}", func(right, down [2]float64) float64 { return right[0] * down[1] }, 0.2, 0.6},
	} {
		var values []float64
		for _, got := range augmented(t, grid(15, 21), c.settings, 500) {
			centre := 3 * (7*21 + 10)
			step := func(by int) [2]float64 {
				return [2]float64{float64(got[centre+by] - got[centre]), float64(got[centre+by+1] - got[centre+1])}
			}
			values = append(values, c.measure(step(3), step(3*21)))
		}
		slack := (c.high - c.low) / 1000
		if low, high := slices.Min(values), slices.Max(values); low < c.low-slack || high > c.high+slack || high-low < 0.85*(c.high-c.low) {
			t.Errorf("%s: from %v to %v, want %v to %v", c.settings, low, high, c.low, c.high)
		}
	}
}

func TestRangesOfColorChanges(t *testing.T) {
	p := &Pixels{1, 3, 3, []byte{150, 100, 50, 0, 0, 0, 0, 255, 255}}
	for _, c := range []struct {
		settings  string
		channel   int
		low, high float64
	}{
		{"channel_shift_range: 20", 0, 130, 170},
		{"brightness_range: [0.5, 1.2]", 0, 75, 180},
		{"contrast_range: 0.5", 0, 100, 200},
		{"saturation_range: [0, 1]", 2, 50, 150},
		{"hue_range: 0.05", 1, 70, 130},
	} {
		var values []float64
		for _, got := range augmented(t, p, c.settings, 300) {
			values = append(values, float64(got[c.channel]))
		}
		if low, high := slices.Min(values), slices.Max(values); math.Abs(low-c.low) > 3 || math.Abs(high-c.high) > 3 {
			t.Errorf("%s: from %v to %v, want %v to %v", c.settings, low, high, c.low, c.high)
		}
	}
}

func TestAugmentingComesBeforeNormalizing(t *testing.T) {
	p := texture(seeded(1), 12, 17, 3)
	for _, settings := range []string{"{rotation_range: 40, fill_mode: constant, cval: 70}", strings.Replace(everyAugmentation, "noise: 4", "noise: 0", 1)} {
		got, want := make([]float32, len(p.Data)), augmented(t, p, settings, 1)[0]
		augmenterOf(t, settings, 1).Apply(got, p, recipeFor(t, p, "preprocess_input: caffe"), 0, 0)
		for pixel := range slices.Chunk(want, 3) {
			pixel[0], pixel[1], pixel[2] = pixel[2]-103.939, pixel[1]-116.779, pixel[0]-123.68
		}
		testkit.Close(t, settings, got, want, 1e-5)
	}
}

func TestNoiseIsGaussian(t *testing.T) {
	got := augmented(t, &Pixels{200, 200, 1, bytes.Repeat([]byte{128}, 40_000)}, "gaussian_noise: 10", 1)[0]
	mean, std := measure(got, 1).pooled()
	var beyondTwo, withNext float64
	for i, value := range got[1:] {
		if math.Abs(float64(value)-128) > 20 {
			beyondTwo += 1.0 / 40_000
		}
		withNext += float64((value-128)*(got[i]-128)) / 100 / 40_000
	}
	if math.Abs(mean-128) > 0.2 || math.Abs(std-10) > 0.15 || math.Abs(beyondTwo-0.0455) > 0.005 || math.Abs(withNext) > 0.02 {
		t.Errorf("mean %v, std %v, share beyond two std %v, correlation %v", mean, std, beyondTwo, withNext)
	}
}

func TestPaddedCropIsASlideOverCval(t *testing.T) {
	for _, got := range augmented(t, grid(9, 11), "{padded_crop: 4, cval: 77}", 100) {
		dx, dy := int(got[3*49])-5, int(got[3*49+1])-4
		for i := range 99 {
			x, y := i%11+dx, i/11+dy
			want := []float32{float32(x), float32(y), 200}
			if x < 0 || x >= 11 || y < 0 || y >= 9 {
				want = []float32{77, 77, 77}
			}
			if !slices.Equal(got[3*i:][:3], want) {
				t.Fatalf("slid by %d, %d: pixel %d is %v, want %v", dx, dy, i, got[3*i:][:3], want)
			}
		}
	}
}

func TestCutoutBlanksASquare(t *testing.T) {
	for _, settings := range []string{"cutout: 8", "cutout: 0.4"} {
		var areas []float64
		for _, got := range augmented(t, &Pixels{20, 30, 1, bytes.Repeat([]byte{1}, 600)}, settings, 100) {
			areas = append(areas, math.Round(600*(1-measure(got, 1).mean[0])))
		}
		if slices.Max(areas) != 64 || slices.Min(areas) < 16 || slices.Min(areas) == 64 {
			t.Errorf("%s: blanks %v to %v pixels, want 64 and less at the edges", settings, slices.Min(areas), slices.Max(areas))
		}
	}
}

func TestMixUpSharesFollowBeta(t *testing.T) {
	for _, alpha := range []float64{0.001, 0.2, 1, 8} {
		a, err := NewAugmenter(config.Augment{MixUp: alpha}, 1)
		testkit.Must(t, err)
		variance, partners := 0.0, map[int]bool{}
		for epoch := range 4000 {
			partner, share := a.MixUp(epoch, 2, 5)
			if !(share >= 0.5 && share <= 1) {
				t.Fatalf("alpha %v: share %v", alpha, share)
			}
			variance += math.Pow(float64(share)-0.5, 2) / 4000
			partners[partner] = true
		}
		if want := 1 / (8*alpha + 4); math.Abs(variance/want-1) > 0.07 || !reflect.DeepEqual(partners, map[int]bool{0: true, 1: true, 3: true, 4: true}) {
			t.Errorf("alpha %v: variance %v, want %v; partners %v", alpha, variance, want, partners)
		}
	}
	for _, a := range []*Augmenter{nil, augmenterOf(t, "rotation_range: 5", 1)} {
		if _, share := a.MixUp(0, 0, 5); share != 1 {
			t.Errorf("mixed without mixup: share %v", share)
		}
	}
}

func TestAugmentSectionReadsBack(t *testing.T) {
	for _, settings := range []string{"", everyAugmentation, "{random_resized_crop: true, width_shift_range: [4]}"} {
		var first, second config.Augment
		testkit.Must(t, schema.Unmarshal([]byte(settings), &first))
		text, err := schema.MarshalYAML(first)
		testkit.Must(t, err)
		testkit.Must(t, schema.Unmarshal(text, &second))
		if !reflect.DeepEqual(first, second) || (settings == "" && string(text) != "{}\n") {
			t.Errorf("%s was written as\n%s", settings, text)
		}
	}
}

func TestAugmentMistakes(t *testing.T) {
	for words, section := range map[string]config.Augment{
		"augment.brightness_range: must be at least 0, got -0.2": {BrightnessRange: config.Factors{-0.2, 0.2}},
		"augment.zoom_range: must be [lowest, highest]":          {ZoomRange: config.Factors{1.2, 0.8}},
		"augment.width_shift_range: must be at least 0":          {WidthShiftRange: config.Shift{Range: -1}},
		"augment.rotation_range: must be a number":               {RotationRange: math.NaN()},
		`did you mean "reflect"`:                                 {FillMode: "reflec"},
		"must each be [lowest, highest]":                         {RandomResizedCrop: &config.ResizedCrop{Scale: []float64{0.5}}},
	} {
		if _, err := NewAugmenter(section, 0); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestAlternateFlipsShowBothSidesInAnyTwoEpochs(t *testing.T) {
	p := grid(1, 2)
	a, r := augmenterOf(t, "{horizontal_flip: true, alternate_flips: true}", 1), recipeFor(t, p, "")
	mirrored := func(epoch, index int) float32 {
		got := make([]float32, len(p.Data))
		a.Apply(got, p, r, epoch, index)
		return got[0]
	}
	var inFirstEpoch float32
	for index := range 400 {
		inFirstEpoch += mirrored(0, index)
		if epoch := index % 5; mirrored(epoch, index)+mirrored(epoch+1, index) != 1 {
			t.Fatalf("image %d shows the same side in epochs %d and %d", index, epoch, epoch+1)
		}
	}
	if inFirstEpoch < 160 || inFirstEpoch > 240 {
		t.Errorf("%v of 400 images are mirrored in the first epoch, want about half", inFirstEpoch)
	}
}
