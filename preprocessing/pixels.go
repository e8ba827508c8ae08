package preprocessing

import (
	"bytes"
	"fmt"
	"image"
)

// Pixels is an opaque 8-bit image: rows from the top, each pixel one gray level or red, green, blue.
type Pixels struct {
	Height, Width, Channels int
	Data                    []uint8
}

func newPixels(height, width, channels int) *Pixels {
	return &Pixels{height, width, channels, make([]uint8, height*width*channels)}
}

// reshape gives p a new size and unspecified values, in its own memory if that is enough.
func (p *Pixels) reshape(height, width, channels int) {
	size := height * width * channels
	if cap(p.Data) < size {
		p.Data = make([]uint8, size)
	}
	*p = Pixels{height, width, channels, p.Data[:size]}
}

func (p *Pixels) clone() *Pixels { return &Pixels{p.Height, p.Width, p.Channels, bytes.Clone(p.Data)} }

func (p *Pixels) stride() int { return p.Width * p.Channels }

func (p *Pixels) row(y int) []uint8 { return p.Data[y*p.stride():][:p.stride()] }

func (p *Pixels) check() error {
	if p == nil {
		return fmt.Errorf("%w: there are no pixels", ErrNotImage)
	}
	if err := checkSize(p.Width, p.Height); err != nil {
		return err
	}
	if (p.Channels != 1 && p.Channels != 3) || len(p.Data) != p.Height*p.stride() {
		return fmt.Errorf("pixels have 1 or 3 channels and a value for each, got %dx%dx%d and %d values",
			p.Height, p.Width, p.Channels, len(p.Data))
	}
	return nil
}

// Image returns a copy of the pixels as an *image.Gray or an *image.RGBA.
func (p *Pixels) Image() image.Image { return p.imageOf(image.Rect(0, 0, p.Width, p.Height)) }

// imageOf copies a part of the pixels to an image whose origin is 0, 0.
func (p *Pixels) imageOf(part image.Rectangle) image.Image {
	bounds := part.Sub(part.Min)
	if p.Channels == 1 {
		gray := image.NewGray(bounds)
		for y := range part.Dy() {
			copy(gray.Pix[y*gray.Stride:], p.row(part.Min.Y + y)[part.Min.X:part.Max.X])
		}
		return gray
	}
	rgba := image.NewRGBA(bounds)
	for y := range part.Dy() {
		from, to := p.row(part.Min.Y + y)[3*part.Min.X:], rgba.Pix[y*rgba.Stride:]
		for x := range part.Dx() {
			*(*[4]uint8)(to[4*x:]) = [4]uint8{from[3*x], from[3*x+1], from[3*x+2], 255}
		}
	}
	return rgba
}

// withChannels converts between gray and RGB as Pillow does. It returns p itself if p has that many.
func (p *Pixels) withChannels(channels int) *Pixels {
	if p.Channels == channels {
		return p
	}
	converted := newPixels(p.Height, p.Width, channels)
	if channels == 3 {
		for i, level := range p.Data {
			*(*[3]uint8)(converted.Data[3*i:]) = [3]uint8{level, level, level}
		}
		return converted
	}
	toLuma(converted.Data, p.Data, &pillowLuma)
	return converted
}

func toLevel(value int32) uint8 { return uint8(min(max(value, 0), 255)) }
