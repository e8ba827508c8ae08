package preprocessing

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/samples"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// The models of the first release were trained on what image/draw gives on white.
func TestWithoutRangeOrBackgroundPixelsAreThoseOfTheFirstRelease(t *testing.T) {
	bounds, noise := image.Rect(0, 0, 64, 64), rand.NewChaCha8([32]byte{})
	straight, deep, gray := image.NewNRGBA(bounds), image.NewNRGBA64(bounds), image.NewGray16(bounds)
	paletted := image.NewPaletted(bounds, nil)
	for _, data := range [][]byte{straight.Pix, deep.Pix, gray.Pix, paletted.Pix} {
		_, _ = noise.Read(data)
	}
	for i := range 256 {
		paletted.Palette = append(paletted.Palette, straight.At(i%64, i/64))
	}
	premultiplied := image.NewRGBA64(bounds)
	draw.Draw(premultiplied, bounds, deep, image.Point{}, draw.Src)
	for _, img := range []image.Image{straight, deep, gray, paletted, premultiplied, image.NewNRGBA(bounds)} {
		for _, part := range []image.Rectangle{bounds, bounds.Inset(-3)} {
			want := image.NewRGBA(part)
			draw.Draw(want, part, image.White, image.Point{}, draw.Src)
			draw.Draw(want, part, img, part.Min, draw.Over)
			if got := storedOf(img, part).read(samples.Reading{}); !bytes.Equal(got.withChannels(3).Data, opaquePixels(want).Data) {
				t.Errorf("%T in %v differs", img, part)
			}
		}
	}
}

func TestTheRecipeGivesTheRangeAndTheBackground(t *testing.T) {
	counts := image.NewGray16(image.Rect(0, 0, 4, 1))
	shape := image.NewNRGBA(counts.Rect)
	hidden := image.NewNRGBA(counts.Rect)
	for x, value := range []uint8{0, 110, 151, 255} {
		counts.SetGray16(x, 0, color.Gray16{Y: uint16(value)})
		shape.SetNRGBA(x, 0, color.NRGBA{255, 255, 255, value})
		hidden.SetNRGBA(x, 0, color.NRGBA{value, value, value, 0})
	}
	for _, c := range []struct {
		img      image.Image
		settings string
		want     []float32
	}{
		{counts, "", []float32{0, 0, 0, 0}},
		{counts, "value_range: [100, 151]", []float32{0, 50, 255, 255}},
		{shape, "value_range: [100, 151]", []float32{255, 255, 255, 255}},
		{shape, "background: black", []float32{0, 110, 151, 255}},
		{shape, "background: gray", []float32{128, 183, 203, 255}},
		{hidden, "background: white", []float32{0, 110, 151, 255}},
	} {
		recipe, fromFile, fromImage := recipeFor(t, newPixels(1, 4, 1), c.settings), make([]float32, 4), make([]float32, 4)
		blank := c.want[0] == c.want[3]
		for _, err := range []error{recipe.Input(fromFile, encoded(t, "PNG", c.img)), recipe.InputFromImage(fromImage, c.img)} {
			if errors.Is(err, ErrBlank) != blank || errors.Is(err, ErrUnsupported) != blank {
				t.Errorf("%T with %q: got %v, want an error only if it is blank", c.img, c.settings, err)
			}
		}
		recipe = recipe.AllowingBlank()
		testkit.Must(t, recipe.Input(fromFile, encoded(t, "PNG", c.img)))
		testkit.Must(t, recipe.InputFromImage(fromImage, c.img))
		if largestGap(fromFile, c.want) > 0 || largestGap(fromImage, c.want) > 0 {
			t.Errorf("%T with %q: got %v and %v, want %v", c.img, c.settings, fromFile, fromImage, c.want)
		}
	}
	for _, values := range [][]float64{{1}, {2, 2}, {3, 1}, {1, 2, 3}} {
		if _, err := NewRecipe(config.Preprocess{ValueRange: values}); err == nil || !strings.Contains(err.Error(), "value_range") {
			t.Errorf("%v: got %v, want an error for value_range", values, err)
		}
	}
}

func TestGDALsTagMarksMissingData(t *testing.T) {
	for _, s := range samplesEnding(t, "no-data.tif") {
		_, err := WithSurveyed(s.file, func(_ *Pixels, survey samples.Survey) {
			if survey.Values.Ends[1] != 60000 || survey.Values.Max > 255 {
				t.Errorf("%s: got %+v, want the values without 60000", s.name, survey.Values)
			}
		})
		testkit.Must(t, err)
	}
}
