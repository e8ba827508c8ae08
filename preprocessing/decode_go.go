package preprocessing

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"

	"golang.org/x/image/bmp"
)

// goFormat reads a format with one of Go's decoders. describe, if not nil, adds what that leaves
// out of the header.
func goFormat(name string, decodeConfig func(io.Reader) (image.Config, error),
	decode func(io.Reader) (image.Image, error), describe func(file []byte, h *header),
) *format {
	return &format{
		name: name,
		probe: func(file []byte) (header, error) {
			found, err := decodeConfig(bytes.NewReader(file))
			if err != nil {
				return header{}, nameVariant(file, err)
			}
			h := header{width: found.Width, height: found.Height, colorMode: colorModeOf(found.ColorModel)}
			if describe != nil {
				describe(file, &h)
			}
			return h, nil
		},
		decode: func(ctx context.Context, file []byte, h header) (stored, error) {
			img, err := decode(contextReader{ctx, bytes.NewReader(file)})
			if err != nil {
				return stored{}, nameVariant(file, err)
			}
			return storedOf(img, image.Rect(0, 0, h.width, h.height)), nil
		},
	}
}

// contextReader stops a decoder at its next read once the context is done.
type contextReader struct {
	ctx  context.Context
	file *bytes.Reader
}

func (r contextReader) Read(into []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.file.Read(into)
}

func colorModeOf(model color.Model) string {
	if _, ok := model.(color.Palette); ok {
		return "palette"
	}
	switch model {
	case color.GrayModel, color.Gray16Model:
		return "grayscale"
	case color.NRGBAModel, color.NRGBA64Model:
		return "rgba"
	}
	return "rgb"
}

// nameVariant turns a decoder's refusal of a valid file into an [unsupportedVariant].
func nameVariant(file []byte, err error) error {
	if errors.Is(err, bmp.ErrUnsupported) {
		return bmpVariant(file)
	}
	if feature, ok := errors.AsType[png.UnsupportedError](err); ok {
		return unsupportedVariant("this " + string(feature))
	}
	return err
}

// decodeBMP takes a fourth byte that is zero in every pixel for padding, as many programs write it.
func decodeBMP(file io.Reader) (image.Image, error) {
	img, err := bmp.Decode(file)
	withAlpha, ok := img.(*image.NRGBA)
	if !ok || err != nil {
		return img, err
	}
	for i := 3; i < len(withAlpha.Pix); i += 4 {
		if withAlpha.Pix[i] != 0 {
			return img, nil
		}
	}
	for i := 3; i < len(withAlpha.Pix); i += 4 {
		withAlpha.Pix[i] = 0xff
	}
	return img, nil
}

func bmpVariant(file []byte) error {
	if len(file) < 34 {
		return io.ErrUnexpectedEOF
	}
	headerSize, bits, compression := file[14], file[28], file[30]
	switch {
	case headerSize < 40:
		return unsupportedVariant("an OS/2 header")
	case compression == 1 || compression == 2:
		return unsupportedVariant("run-length compression")
	case compression == 3:
		return unsupportedVariant(fmt.Sprintf("bit fields in %d-bit pixels", bits))
	case bits >= 24 && int(binary.LittleEndian.Uint32(file[10:])) > 14+int(headerSize):
		return unsupportedVariant(fmt.Sprintf("a gap before its %d-bit pixels", bits))
	}
	return unsupportedVariant(fmt.Sprintf("%d-bit pixels and a %d-byte header", bits, headerSize))
}

// describePNG finds the eXIf chunk, which may come before or after the pixels.
func describePNG(file []byte, h *header) {
	const signatureSize, chunkOverhead = 8, 12
	for rest := file[signatureSize:]; len(rest) >= chunkOverhead; {
		size := int(binary.BigEndian.Uint32(rest))
		if size > len(rest)-chunkOverhead {
			return
		}
		if string(rest[4:8]) == "eXIf" {
			h.orientation = exifOrientation(rest[8:][:size])
			return
		}
		rest = rest[chunkOverhead+size:]
	}
}
