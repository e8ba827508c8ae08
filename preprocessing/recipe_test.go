package preprocessing

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

const busyRecipe = `{target_size: [24, 40], interpolation: bicubic, resize_mode: crop, crop_fraction: 0.9,
  filters: [{clahe: 5}, {gaussian_blur: 5}], preprocess_input: caffe, std: 60}`

func TestEveryWayInGivesTheSameInput(t *testing.T) {
	for _, format := range []string{"JPEG", "PNG"} {
		for _, channels := range []int{1, 3} {
			file := encoded(t, format, texture(seeded(1), 50, 61, channels).Image())
			p, _, err := Decode(file)
			testkit.Must(t, err)
			r := recipeFor(t, newPixels(1, 1, 3), busyRecipe)
			inTraining, err := r.Prepare(p)
			testkit.Must(t, err)
			want := make([]float32, 24*40*3)
			r.Normalize(want, inTraining)

			var group sync.WaitGroup
			for i := range 8 {
				group.Go(func() {
					got := make([]float32, len(want))
					input := func() error { return r.Input(got, file) }
					if i%2 == 0 {
						input = func() error { return r.InputFromImage(got, p.Image()) }
					}
					if err := input(); err != nil || !slices.Equal(got, want) {
						t.Errorf("%s of %d channels, way %d: the input differs, error %v", format, channels, i%2, err)
					}
				})
			}
			group.Wait()
		}
	}
}

func TestInputFromPartOfAnImage(t *testing.T) {
	whole := &Pixels{2, 3, 1, []byte{1, 2, 3, 4, 5, 6}}
	got := make([]float32, 2)
	part := whole.Image().(*image.Gray).SubImage(image.Rect(1, 1, 3, 2))
	testkit.Must(t, recipeFor(t, whole, "{target_size: [1, 2], mean: 1, std: 2}").InputFromImage(got, part))
	testkit.Close(t, "input", got, []float32{2, 2.5}, 0)
}

func TestResizeModes(t *testing.T) {
	wide := &Pixels{2, 4, 1, []byte{1, 2, 3, 4, 5, 6, 7, 8}}
	for settings, want := range map[string][]byte{
		"{target_size: [2, 2]}":                    {2, 4, 6, 8},
		"{target_size: [2, 2], resize_mode: crop}": {2, 3, 6, 7},
		"{target_size: [4, 4], resize_mode: pad}":  {0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0},
	} {
		if got := prepared(t, wide, settings).Data; !bytes.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", settings, got, want)
		}
	}
}

// Any filter keeps a flat image flat, and a ramp a ramp.
func TestEveryInterpolationOnAnyShape(t *testing.T) {
	r := seeded(1)
	for method := range resizers {
		for range 40 {
			p := anyTexture(r, 300)
			copy(p.Data, bytes.Repeat([]byte{90}, len(p.Data)))
			size, mode := []int{1 + r.IntN(40), 1 + r.IntN(40)}, pick(r, "stretch", "crop", "pad")
			got := prepared(t, p, asJSON(t, config.Args{"interpolation": method, "resize_mode": mode, "target_size": size}))
			if got.check() != nil || got.Height != size[0] || got.Width != size[1] || slices.Max(got.Data) != 90 ||
				(mode != "pad" && slices.Min(got.Data) != 90) {
				t.Fatalf("%s %s of %dx%d to %v: got %v", method, mode, p.Height, p.Width, size, got)
			}
		}
		ramp := newPixels(40, 120, 1)
		for i := range ramp.Data {
			ramp.Data[i] = uint8(i % 120)
		}
		got := prepared(t, ramp, "{target_size: 10, resize_mode: crop, interpolation: "+method+"}").row(5)
		if want := []byte{42, 46, 50, 54, 58, 62, 66, 70, 74, 78}; largestGap(got, want) > 1 {
			t.Errorf("%s: got %v, want %v", method, got, want)
		}
	}
}

func TestThumbnail(t *testing.T) {
	if got := Thumbnail(newPixels(300, 600, 3), 100); got.Height != 50 || got.Width != 100 {
		t.Errorf("got %dx%d, want 50x100", got.Height, got.Width)
	}
	if small := newPixels(3, 6, 1); Thumbnail(small, 100) != small {
		t.Error("a small image was enlarged")
	}
}

func TestFitKeepsWhatIsGiven(t *testing.T) {
	p := &Pixels{1, 2, 1, []byte{10, 30}}
	r := recipeFor(t, p, "{featurewise_std_normalization: true, mean: 5}")
	if err := r.InputFromImage(make([]float32, 2), p.Image()); err == nil || !strings.Contains(err.Error(), "preprocess.std") {
		t.Errorf("an unfitted recipe gave %v", err)
	}
	fitted, err := r.Fit(each(p))
	testkit.Must(t, err)
	if !r.NeedsFit() || fitted.NeedsFit() || fitted.Mean[0] != 5 || fitted.Std[0] != 10+stdEpsilon {
		t.Errorf("got mean %v and std %v", fitted.Mean, fitted.Std)
	}
	if _, err := r.Fit(each()); err == nil {
		t.Error("fitted on no image")
	}
	if _, err := r.Fit(func(yield func(*Pixels, error) bool) { yield(nil, png.FormatError("x")) }); !errors.Is(err, png.FormatError("x")) {
		t.Errorf("got %v, want the source's error", err)
	}
}

func TestRecipeMistakes(t *testing.T) {
	for settings, words := range map[string]string{
		"target_size: 0":         "preprocess.target_size: must be at least 1",
		"interpolation: bilnear": `did you mean "bilinear"`,
		"mean: [1, 2]":           "preprocess.mean: must be one value, or one for each channel",
		"preprocess_input: cafe": `did you mean "caffe"`,
		"std: 0":                 "preprocess.std: must be at least",
		"crop_fraction: 0.9":     "needs `resize_mode: crop`",
		"{color_mode: grayscale, preprocess_input: vgg16}": "needs `color_mode: rgb`",
		"filters:\n- clahe\n- gaussian_blur: 4":            "line 3: gaussian_blur: kernel_size must be odd, got 4",
		"filters: [gaussian_blur]":                         "needs kernel_size or sigma",
		"filters: [median_blur]":                           "needs kernel_size",
		"filters: [clahee]":                                `did you mean "clahe"`,
	} {
		section := config.Preprocess{}.WithDefaults()
		err := schema.Unmarshal([]byte(settings), &section)
		if err == nil {
			_, err = NewRecipe(section)
		}
		if err == nil || !strings.Contains(err.Error(), strings.TrimPrefix(words, "preprocess.")) {
			t.Errorf("%s: got %v, want %q", settings, err, words)
		}
	}
	if r, err := NewRecipe(config.Preprocess{}); err != nil || r.Shape() != [3]int{256, 256, 3} {
		t.Errorf("a recipe built in Go without a size gave %v, want the default size", err)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	r := recipeFor(t, newPixels(2, 2, 3), "")
	_, short := r.Prepare(&Pixels{2, 2, 3, make([]byte, 5)})
	_, missing := r.Prepare(nil)
	for i, err := range []error{
		short, missing, r.InputFromImage(make([]float32, 12), nil), r.InputFromImage(make([]float32, 12), &image.Gray{}),
		r.InputFromImage(make([]float32, 11), newPixels(2, 2, 3).Image()),
	} {
		if err == nil {
			t.Errorf("case %d passed", i)
		}
	}
}
