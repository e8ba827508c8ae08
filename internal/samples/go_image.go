package samples

import (
	"encoding/binary"
	"image"
	"image/color"
)

// IsDeep reports whether one of Go's colour models has 16 bits.
func IsDeep(model color.Model) bool {
	return model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// Of returns the samples of a part of an image. What lies outside the image is transparent.
func Of(img image.Image, part image.Rectangle) *Image {
	m := &Image{Height: part.Dy(), Width: part.Dx(), Channels: 3, Alpha: Straight, Deep: IsDeep(img.ColorModel()), FullScale: opaque}
	bounds := img.Bounds()
	if part == bounds {
		switch img := img.(type) {
		case *image.NRGBA:
			m.FullScale, m.Row = 255, Bytes(img.Pix, img.Stride)
			return m
		case *image.NRGBA64:
			m.Row = BigEndianWords(img.Pix, img.Stride)
			return m
		case *image.RGBA64:
			m.Alpha, m.Row = Premultiplied, BigEndianWords(img.Pix, img.Stride)
			return m
		case *image.Gray16:
			m.Channels, m.Alpha, m.Row = 1, NoAlpha, BigEndianWords(img.Pix, img.Stride)
			return m
		}
	}
	m.Alpha = Premultiplied
	m.Row = func(y int, values []float32) {
		clear(values)
		for x := range m.Width {
			if at := part.Min.Add(image.Pt(x, y)); at.In(bounds) {
				r, g, b, a := img.At(at.X, at.Y).RGBA()
				*(*[4]float32)(values[4*x:]) = [4]float32{float32(r), float32(g), float32(b), float32(a)}
			}
		}
	}
	return m
}

// Bytes returns [Image.Row] for 8-bit samples, whose rows start stride bytes apart.
func Bytes(data []byte, stride int) func(y int, values []float32) {
	return func(y int, values []float32) {
		for i, sample := range data[y*stride:][:len(values)] {
			values[i] = float32(sample)
		}
	}
}

// BigEndianWords is [Bytes] for 16-bit samples.
func BigEndianWords(data []byte, stride int) func(y int, values []float32) {
	return func(y int, values []float32) {
		row := data[y*stride:]
		for i := range values {
			values[i] = float32(binary.BigEndian.Uint16(row[2*i:]))
		}
	}
}
