package preprocessing

import (
	"image"
	"image/color"
	"image/draw"

	"github.com/staghorn-ml/staghorn/internal/samples"
)

// stored is a decoded image before it is turned upright. It has pixels if it is opaque and of 8 bits,
// and otherwise samples. Both are valid until release, if there is one, is called.
type stored struct {
	pixels  *Pixels
	samples *samples.Image
	release func()
}

// storedOf takes a part of one of Go's images.
func storedOf(img image.Image, part image.Rectangle) stored {
	if known, ok := img.(interface{ Opaque() bool }); ok && part == img.Bounds() && !samples.IsDeep(img.ColorModel()) && known.Opaque() {
		return stored{pixels: opaquePixels(img)}
	}
	return stored{samples: samples.Of(img, part)}
}

func (s stored) read(reading samples.Reading) *Pixels {
	if s.pixels != nil {
		return s.pixels
	}
	return s.pixelsWith(s.samples.Levels(reading))
}

func (s stored) survey() (samples.Survey, *Pixels) {
	if s.pixels != nil {
		return samples.SurveyLevels(s.pixels.Data, s.pixels.Channels), s.pixels
	}
	survey, levels := s.samples.Survey()
	return survey, s.pixelsWith(levels)
}

func (s stored) pixelsWith(levels []uint8) *Pixels {
	return &Pixels{s.samples.Height, s.samples.Width, s.samples.Channels, levels}
}

// opaquePixels works a row at a time, to need no second copy of a large image.
func opaquePixels(img image.Image) *Pixels {
	bounds, channels := img.Bounds(), 3
	if img.ColorModel() == color.GrayModel {
		channels = 1
	}
	p := newPixels(bounds.Dy(), bounds.Dx(), channels)
	line := image.NewRGBA(image.Rect(0, 0, p.Width, 1))
	for y := range p.Height {
		draw.Draw(line, line.Rect, img, bounds.Min.Add(image.Pt(0, y)), draw.Src)
		to := p.row(y)
		for x := range p.Width {
			if from := line.Pix[4*x:][:3]; channels == 1 {
				to[x] = from[0]
			} else {
				*(*[3]uint8)(to[3*x:]) = [3]uint8(from)
			}
		}
	}
	return p
}
