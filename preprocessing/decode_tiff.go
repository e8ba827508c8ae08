package preprocessing

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/libtiff"
	"github.com/staghorn-ml/staghorn/internal/samples"
)

const (
	// maxTIFFBytes bounds the decoded samples. It is what the largest PNG takes.
	maxTIFFBytes = 8 * MaxPixels
	// maxTIFFPixelBits is the size of red, green, blue and alpha in 64 bits each.
	maxTIFFPixelBits = 256
)

// tiffImage is what the samples of a TIFF file mean.
type tiffImage struct {
	*libtiff.File
	inks   int // the samples that give a pixel's colour
	colors int // that those become: 1 or 3
	alpha  samples.Alpha
}

// used returns the number of samples in a pixel that count.
func (t *tiffImage) used() int { return t.inks + min(int(t.alpha), 1) }

// openTIFF refuses what cannot be read. libtiff gets the memory that the file and so many pixels
// can need. The caller closes the image.
func openTIFF(file []byte, pixels int) (t tiffImage, err error) {
	const spare = 32 << 20
	if t.File, err = libtiff.Open(file, spare+8*(len(file)+pixels)); err != nil {
		return t, err
	}
	if err := t.interpret(file); err != nil {
		t.Close()
		return t, err
	}
	return t, nil
}

func (t *tiffImage) interpret(file []byte) error {
	if t.Format == libtiff.Untyped || t.Format == libtiff.Signed && t.Bits == 8 { // Pillow reads these as unsigned too
		t.Format = libtiff.Unsigned
	}
	whole := t.Format == libtiff.Unsigned && t.Bits <= 16
	switch t.inks, t.colors = 3, 3; {
	case !t.HasCodec:
		return unsupportedVariant(fmt.Sprintf("compression scheme %d", t.Compression))
	case !whole && t.reader() == nil:
		return unsupportedVariant(fmt.Sprintf("%d-bit samples of format %d", t.Bits, t.Format))
	case t.Photometric <= libtiff.BlackIsZero, t.Photometric == libtiff.YCbCr && t.Samples == 1:
		t.inks, t.colors = 1, 1
	case t.Photometric == libtiff.Palette && whole && t.Palette[0] != nil:
		t.inks = 1
	case t.Photometric == libtiff.Inks && whole && t.IsCMYK:
		t.inks = 4
	case t.Photometric == libtiff.RGB, (t.Photometric == libtiff.YCbCr || t.Photometric == libtiff.Lab) && t.Bits == 8:
	default:
		return unsupportedVariant(fmt.Sprintf("photometric interpretation %d in %d bits", t.Photometric, t.Bits))
	}
	const extraSamplesTag = 338
	_, namesExtras := tiffTag(file, extraSamplesTag)                   // without it, libtiff takes a fourth sample for padding, and Pillow for alpha
	namesExtras = namesExtras || bytes.Contains(file[:4], []byte("+")) // tiffTag does not read BigTIFF
	switch {
	case t.Samples < t.inks:
		return fmt.Errorf("its colours need %d samples in a pixel, got %d", t.inks, t.Samples)
	case t.Samples*t.Bits > maxTIFFPixelBits, t.colors == 1 && t.Samples > 2:
		return unsupportedVariant(fmt.Sprintf("%d bands", t.Samples))
	case t.Samples == t.inks, !whole && t.Format != libtiff.Float:
	case t.FirstExtra == libtiff.PremultipliedAlpha:
		t.alpha = samples.Premultiplied
	case t.FirstExtra == libtiff.StraightAlpha, !namesExtras && t.Photometric == libtiff.RGB && t.Samples == 4:
		t.alpha = samples.Straight
	}
	return nil
}

func probeTIFF(file []byte) (header, error) {
	t, err := openTIFF(file, 0)
	if err != nil {
		return header{}, err
	}
	defer t.Close()
	h := header{width: t.Width, height: t.Height, orientation: orientation(t.Orientation), colorMode: colorModeFor(t.colors, t.alpha != samples.NoAlpha)}
	switch t.Photometric {
	case libtiff.Palette:
		h.colorMode = "palette"
	case libtiff.Inks:
		h.colorMode = "cmyk"
	}
	if size := t.Planes * t.Height * t.RowBytes(); checkSize(t.Width, t.Height) == nil && size > maxTIFFBytes {
		return h, fmt.Errorf("%w: the samples of a TIFF may take %d MB, got %d MB", ErrTooLarge, maxTIFFBytes/1_000_000, size/1_000_000)
	}
	return h, nil
}

func decodeTIFF(ctx context.Context, file []byte, h header) (stored, error) {
	t, err := openTIFF(file, h.width*h.height)
	if err != nil {
		return stored{}, err
	}
	s := stored{release: t.Close}
	if t.Photometric == libtiff.YCbCr && t.colors == 3 {
		data, err := t.ReadRGBA()
		if err == nil {
			s.pixels = opaquePixels(&image.RGBA{Pix: data, Stride: 4 * t.Width, Rect: image.Rect(0, 0, t.Width, t.Height)})
		}
		return s, err
	}
	data, err := t.Read(ctx, min(t.Planes, t.used()))
	if err != nil {
		return s, err
	}
	if t.Bits == 8 && t.Planes == 1 && t.Samples == t.colors && (t.Photometric == libtiff.BlackIsZero || t.Photometric == libtiff.RGB) {
		s.pixels = &Pixels{t.Height, t.Width, t.colors, data}
	} else {
		s.samples = t.samplesOf(data)
	}
	return s, nil
}

// reader returns what reads the i-th sample of a row, or nil for a kind of sample that is not read.
func (t *tiffImage) reader() func(row []byte, i int) float32 {
	order := binary.NativeEndian
	type kind struct{ format, bits int }
	switch (kind{t.Format, t.Bits}) {
	case kind{libtiff.Unsigned, 8}:
		return func(row []byte, i int) float32 { return float32(row[i]) }
	case kind{libtiff.Unsigned, 16}:
		return func(row []byte, i int) float32 { return float32(order.Uint16(row[2*i:])) }
	case kind{libtiff.Unsigned, 32}:
		return func(row []byte, i int) float32 { return float32(order.Uint32(row[4*i:])) }
	case kind{libtiff.Signed, 16}:
		return func(row []byte, i int) float32 { return float32(int16(order.Uint16(row[2*i:]))) }
	case kind{libtiff.Signed, 32}:
		return func(row []byte, i int) float32 { return float32(int32(order.Uint32(row[4*i:]))) }
	case kind{libtiff.Float, 32}:
		return func(row []byte, i int) float32 { return math.Float32frombits(order.Uint32(row[4*i:])) }
	case kind{libtiff.Float, 64}:
		return func(row []byte, i int) float32 { return float32(math.Float64frombits(order.Uint64(row[8*i:]))) }
	}
	if t.Format != libtiff.Unsigned || t.Bits > 16 {
		return nil
	}
	return func(row []byte, i int) float32 { return float32(packedSample(row, i, t.Bits)) }
}

// packedSample returns the i-th of a row's samples, which start at the highest bit of each byte.
func packedSample(row []byte, i, bits int) (value int) {
	for at := i * bits; at < (i+1)*bits; at++ {
		value = value<<1 | int(row[at/8]>>(7-at%8)&1)
	}
	return value
}

func (t *tiffImage) samplesOf(data []byte) *samples.Image {
	m := &samples.Image{Height: t.Height, Width: t.Width, Channels: t.colors, Alpha: t.alpha, Deep: t.Bits > 8 && t.Photometric != libtiff.Palette}
	if t.Format == libtiff.Unsigned && t.Bits <= 16 {
		m.FullScale = float32(int(1)<<t.Bits - 1)
	}
	read, rowBytes, inPlane := t.reader(), t.RowBytes(), t.Samples/t.Planes
	toColors, used := t.colorConversion(m.FullScale), t.used()
	if missing, err := strconv.ParseFloat(strings.TrimSpace(t.NoData), 64); err == nil && toColors == nil {
		m.Missing = new(float32(missing))
	}
	size := used - t.inks + t.colors
	raw := make([]float32, t.Width*used)
	m.Row = func(y int, values []float32) {
		into := raw
		if toColors == nil {
			into = values
		}
		for sample := range used {
			row, first := data[(sample/inPlane*t.Height+y)*rowBytes:], sample%inPlane
			for x := range t.Width {
				into[x*used+sample] = read(row, x*inPlane+first)
			}
		}
		for x := 0; toColors != nil && x < t.Width; x++ {
			pixel := raw[x*used:][:used]
			toColors(values[x*size:], pixel)
			copy(values[x*size+t.colors:], pixel[t.inks:])
		}
	}
	return m
}

// colorConversion returns what turns a pixel's samples into gray, or into red, green and blue. It is nil if they are that already.
func (t *tiffImage) colorConversion(white float32) func(colors, pixel []float32) {
	switch {
	case t.Photometric == libtiff.WhiteIsZero && white > 0:
		return func(colors, pixel []float32) { colors[0] = white - pixel[0] }
	case t.Photometric == libtiff.Palette:
		return func(colors, pixel []float32) {
			for c, entries := range t.Palette {
				colors[c] = (float32(entries[int(pixel[0])]>>8)*0x101 + 0.5) * white / 0xffff
			}
		}
	case t.Photometric == libtiff.Inks:
		return func(colors, pixel []float32) {
			for c := range 3 {
				colors[c] = float32(math.Round(float64((white - pixel[c]) * (white - pixel[3]) / white)))
			}
		}
	case t.Photometric == libtiff.Lab:
		return labToRGB
	}
	return nil
}
