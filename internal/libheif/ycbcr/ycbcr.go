// Package ycbcr converts the planes that libheif decodes to RGB. libheif's own conversion takes a quarter of the
// time of reading a photo, and gives other levels for AVIF than libavif does.
package ycbcr

import (
	"bytes"
	"encoding/binary"
	"image"
	"math"
)

// Plane is the samples of one channel. Those of over 8 bits take two bytes.
type Plane struct {
	Data         []byte // nil if the picture has no such plane
	Stride, Bits int
	Size         image.Point
}

// Picture is what a decoder gives, and how it is to be converted.
type Picture struct {
	Luma, Blue, Red, Alpha Plane // with matrix 0, Luma is green
	Matrix                 int   // as numbered in ITU-T H.273
	FullRange              bool
	AsLibavif              bool // which Pillow uses for AVIF; otherwise as libheif
	Smooth420, Smooth422   bool // such chroma is interpolated, not repeated
}

// IsWhole reports whether the planes suit each other and a picture of the stated size.
func (p *Picture) IsWhole(stated image.Point) bool {
	const padding = 64 // the largest coding block
	holds := func(q Plane, least, most image.Point) bool {
		return q.Data != nil && q.Bits >= 1 && q.Bits <= 16 && q.Size.In(image.Rectangle{least, most.Add(image.Pt(1, 1))})
	}
	padded, half := stated.Add(image.Pt(padding, padding)), p.Luma.Size.Add(image.Pt(1, 1)).Div(2)
	return holds(p.Luma, stated, padded) && (p.Alpha.Data == nil || holds(p.Alpha, stated, padded)) &&
		(p.Blue.Data == nil || holds(p.Blue, half, p.Luma.Size) && holds(p.Red, p.Blue.Size, p.Blue.Size))
}

// rgb holds red, green and blue in lanes of 21 bits, so that one addition serves all three. Tables count in
// 128ths of a level. Interpolating multiplies by 4 in each direction, and so a pixel's sum counts in 2,048ths.
type rgb int64

const (
	laneBits, tableUnit, fractionBits = 21, 128, 11
	lanes                             = 1 | 1<<laneBits | 1<<(2*laneBits)
	halfLevel                         = 1 << (fractionBits - 1) * lanes
	// outOfRange are the bits that a level below 0 or above 255 sets.
	outOfRange = (1<<laneBits - 1<<(fractionBits+8)) * lanes
)

// levels rounds a pixel's sum to bytes, with red in the lowest.
func (sum rgb) levels() uint32 {
	if sum += halfLevel; sum&outOfRange != 0 {
		sum = sum.clipped()
	}
	return uint32(sum>>fractionBits&0xff | sum>>(fractionBits+laneBits-8)&0xff00 | sum>>(fractionBits+2*laneBits-16)&0xff0000)
}

// clipped limits each lane to the levels from 0 to 255.
func (sum rgb) clipped() rgb {
	const lift = 384 << fractionBits // more than a lane can be below zero
	lane := func(shift int) rgb {
		return min(max((sum+lift*lanes)>>shift&(1<<laneBits-1)-lift, 0), 255<<fractionBits) << shift
	}
	return lane(0) | lane(laneBits) | lane(2*laneBits)
}

// weights returns how much luma, blue and red each add to red, green and blue.
func (p *Picture) weights() [3][3]float64 {
	red, blue := 0.299, 0.114
	switch {
	case p.Blue.Data == nil:
	case p.Matrix == 0:
		return [3][3]float64{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}
	case p.Matrix == 8:
		return [3][3]float64{{1, 1, 1}, {-1, 1, -1}, {1, 0, -1}}
	case p.Matrix == 1:
		red, blue = 0.2126, 0.0722
	case p.Matrix == 4:
		red, blue = 0.30, 0.11
	case p.Matrix == 7:
		red, blue = 0.212, 0.087
	case p.Matrix == 9, p.Matrix == 10:
		red, blue = 0.2627, 0.0593
	}
	green := 1 - red - blue
	return [3][3]float64{{1, 1, 1}, {0, -2 * blue * (1 - blue) / green, 2 * (1 - blue)}, {2 * (1 - red), -2 * red * (1 - red) / green, 0}}
}

// table returns what each sample of a plane adds to a pixel.
func (p *Picture) table(bits int, weights [3]float64, isDifference, fullRange bool) []rgb {
	dropped, span := max(0, bits-8), 256.0 // libheif converts in 8 bits
	if p.AsLibavif {
		dropped, span = 0, 255
	}
	values := float64(int(1) << (bits - dropped))
	zero, scale := 0.0, 255/(values-1)
	switch step := values / 256; {
	case isDifference && fullRange:
		zero = 128 * step
	case isDifference:
		zero, scale = 128*step, span/(224*step)
	case !fullRange:
		zero, scale = 16*step, span/(219*step)
	}
	table := make([]rgb, 1<<bits)
	for lane, weight := range weights {
		if weight *= scale; p.AsLibavif && isDifference && bits == 8 { // there it uses libyuv
			weight = min(math.Round(64*weight)/64, 2)
		}
		for sample := range table {
			table[sample] += rgb(math.Round((float64(sample>>dropped)-zero)*weight*tableUnit)) << (lane * laneBits)
		}
	}
	return table
}

// add adds what the table has for the samples of a row, from the given one on, times a factor.
func (q *Plane) add(sums []rgb, table []rgb, factor rgb, from image.Point) {
	row := q.Data[from.Y*q.Stride:]
	if q.Bits == 8 {
		table := (*[256]rgb)(table)
		for x, sample := range row[from.X:][:len(sums)] {
			sums[x] += factor * table[sample]
		}
		return
	}
	for x := range sums {
		sample := int(row[from.X+x])
		if q.Bits > 8 {
			sample = int(binary.NativeEndian.Uint16(row[2*(from.X+x):]))
		}
		sums[x] += factor * table[min(sample, len(table)-1)]
	}
}

// chroma gives what the blue and the red plane add to each pixel of a row.
type chroma struct {
	*Picture
	tables                     [2][]rgb
	halfWide, halfHigh, smooth bool
	narrow, wide               []rgb // a row of those planes, and the same at the luma's width
}

func (p *Picture) chroma(weights [3][3]float64) *chroma {
	c := &chroma{Picture: p, halfWide: p.Blue.Size.X < p.Luma.Size.X, halfHigh: p.Blue.Size.Y < p.Luma.Size.Y, wide: make([]rgb, p.Luma.Size.X+1)}
	if p.Blue.Data != nil {
		c.smooth, c.narrow = c.halfHigh && p.Smooth420 || !c.halfHigh && p.Smooth422, make([]rgb, p.Blue.Size.X)
		c.tables = [2][]rgb{p.table(p.Blue.Bits, weights[1], p.Matrix != 0, p.FullRange), p.table(p.Red.Bits, weights[2], p.Matrix != 0, p.FullRange)}
	}
	return c
}

// row returns a row that is valid until the next call. Rows must be asked for one after the other.
func (c *chroma) row(y int, isFirst bool) []rgb {
	if c.narrow == nil || c.halfHigh && !c.smooth && y%2 == 1 && !isFirst {
		return c.wide
	}
	clear(c.narrow)
	add := func(y int, factor rgb) {
		c.Blue.add(c.narrow, c.tables[0], factor, image.Pt(0, y))
		c.Red.add(c.narrow, c.tables[1], factor, image.Pt(0, y))
	}
	switch {
	case !c.halfHigh:
		add(y, 4)
	case c.smooth:
		add(y/2, 3)
		add(min(max(y/2+y%2*2-1, 0), c.Blue.Size.Y-1), 1)
	default:
		add(y/2, 4)
	}
	c.widen()
	return c.wide
}

func (c *chroma) widen() {
	narrow, wide, last := c.narrow, c.wide, len(c.narrow)-1
	switch {
	case !c.halfWide:
		for x, value := range narrow {
			wide[x] = 4 * value
		}
	case c.smooth:
		for x, value := range narrow {
			wide[2*x], wide[2*x+1] = 3*value+narrow[max(x-1, 0)], 3*value+narrow[min(x+1, last)]
		}
		if c.AsLibavif {
			wide[c.Luma.Size.X-1] = 4 * narrow[last]
		}
	default:
		for x, value := range narrow {
			wide[2*x], wide[2*x+1] = 4*value, 4*value
		}
	}
}

// Convert fills pixels with a part of the picture: 1 or 3 colours each, and then alpha if there is room for it.
func (p *Picture) Convert(pixels []byte, part image.Rectangle, colors int) {
	weights, size := p.weights(), len(pixels)/(part.Dx()*part.Dy())
	if p.Alpha.Data == nil { // the file promised one in vain, if it is needed
		p.Alpha = Plane{Data: bytes.Repeat([]byte{255}, part.Max.X), Bits: 8}
	}
	luma := p.table(p.Luma.Bits, weights[0], false, p.FullRange || p.Blue.Data == nil && !p.AsLibavif)
	alpha := p.table(p.Alpha.Bits, [3]float64{1}, false, true)
	chroma, sums := p.chroma(weights), make([]rgb, part.Dx())
	for y := part.Min.Y; y < part.Max.Y; y, pixels = y+1, pixels[len(sums)*size:] {
		added := chroma.row(y, y == part.Min.Y)[part.Min.X:]
		if size == 3 && colors == 3 && p.Luma.Bits == 8 && p.Matrix != 0 {
			black, white := int(16*luma[0]/lanes), int(16*luma[255]/lanes)
			writePhotoRow(pixels, p.Luma.Data[y*p.Luma.Stride+part.Min.X:][:len(sums)], added, (white-black+127)/255, black)
			continue
		}
		copy(sums, added)
		p.Luma.add(sums, luma, 16, image.Pt(part.Min.X, y))
		writeRow(pixels, sums, colors, size)
		if size > colors {
			clear(sums)
			p.Alpha.add(sums, alpha, 16, image.Pt(part.Min.X, y))
			writeRow(pixels[colors:], sums, 1, size)
		}
	}
}

// writeRow writes the first lanes of each sum, to pixels that lie step bytes apart.
func writeRow(pixels []byte, sums []rgb, count, step int) {
	for x, sum := range sums {
		levels := sum.levels()
		for lane := range count {
			pixels[x*step+lane] = byte(levels >> (8 * lane))
		}
	}
}

// writePhotoRowPlain is the one pass that an opaque 8-bit row needs. Each luma adds luma*step + base to all three lanes.
func writePhotoRowPlain(pixels, luma []byte, chroma []rgb, step, base int) {
	for x, sample := range luma {
		levels := (rgb(int(sample)*step+base)*lanes + chroma[x]).levels()
		*(*[3]byte)(pixels[3*x:]) = [3]byte{byte(levels), byte(levels >> 8), byte(levels >> 16)}
	}
}
