package preprocessing

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/staghorn-ml/staghorn/internal/libheif"
	"github.com/staghorn-ml/staghorn/internal/samples"
)

// heifFormat reads HEIC or AVIF. The file's boxes give its orientation, which the EXIF tag only repeats.
func heifFormat(name string) *format {
	return &format{
		name: name,
		probe: func(file []byte) (header, error) {
			f, err := libheif.Open(file)
			if err != nil {
				return header{}, heifError(err)
			}
			defer f.Close()
			h := header{width: f.Width, height: f.Height, colorMode: colorModeFor(f.Colors, f.Alpha), orientation: orientation(f.Orientation)}
			if coded := f.CodedWidth * f.CodedHeight; coded > 4*f.Width*f.Height+1<<20 { // the limits go by the cropped size
				return h, fmt.Errorf("it shows only %dx%d of its %dx%d pixels", f.Width, f.Height, f.CodedWidth, f.CodedHeight)
			}
			return h, nil
		},
		decode: func(ctx context.Context, file []byte, _ header) (stored, error) {
			return decodeHEIF(ctx, file, name == "AVIF")
		},
	}
}

// heifPixels saves the system's work of clearing the pages of each photo.
var heifPixels = sync.Pool{New: func() any { return new(Pixels) }}

func decodeHEIF(ctx context.Context, file []byte, avif bool) (stored, error) {
	f, err := libheif.Open(file)
	if err != nil {
		return stored{}, heifError(err)
	}
	defer f.Close()
	p := heifPixels.Get().(*Pixels)
	p.reshape(f.Height, f.Width, f.PixelBytes())
	s := stored{pixels: p, release: func() { heifPixels.Put(p) }}
	if f.Alpha {
		s.pixels, s.samples = nil, &samples.Image{Height: p.Height, Width: p.Width, Channels: f.Colors, Alpha: samples.Straight,
			FullScale: 255, Row: samples.Bytes(p.Data, p.stride())}
		if f.Premultiplied {
			s.samples.Alpha = samples.Premultiplied
		}
	}
	return s, heifError(f.Read(ctx, p.Data, avif))
}

func heifError(err error) error {
	if cause, ok := errors.AsType[libheif.Unsupported](err); ok {
		return unsupportedVariant("the libraries at hand (" + string(cause) + ")")
	}
	return err
}

// hasAVIFBrand reports whether the first box of a HEIF file lists AVIF among its brands.
func hasAVIFBrand(file []byte) bool {
	return bytes.Contains(file[:min(len(file), int(binary.BigEndian.Uint32(file)))], []byte("avif"))
}
