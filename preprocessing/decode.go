package preprocessing

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
)

// The reasons for which a file does not decode.
var (
	ErrNotImage    = errors.New("not an image")
	ErrUnsupported = errors.New("unsupported image format")
	ErrDamaged     = errors.New("damaged image")
	ErrTooLarge    = errors.New("image too large")
)

// The largest image that is decoded. Both limits are checked in the file's header.
const (
	MaxPixels = 150_000_000
	MaxSide   = 65_535
)

// Info describes an image file.
type Info struct {
	Format        string // JPEG, PNG, GIF, BMP, TIFF or WebP; with ErrUnsupported, the format that was found
	Width, Height int    // of the upright image
	ColorMode     string // grayscale, rgb, rgba, palette or cmyk
}

// header is what a file says before its pixels are decoded.
type header struct {
	width, height int // as stored
	colorMode     string
	orientation   orientation
}

// format reads one kind of file. decode's pixels are as stored, and valid until release is called.
type format struct {
	name   string
	probe  func(file []byte) (header, error)
	decode func(file []byte, h header) (p *Pixels, release func(), err error)
}

// Probe describes a file from its header, so a file that passes may still be damaged further on.
// Its errors are those of [Decode].
func Probe(file []byte) (Info, error) {
	_, _, info, err := probe(file)
	return info, err
}

func probe(file []byte) (*format, header, Info, error) {
	f, err := identify(file)
	if err != nil {
		return nil, header{}, Info{Format: f.name}, err
	}
	h, err := f.probe(file)
	if err != nil {
		return nil, h, Info{Format: f.name}, f.explain(err)
	}
	info := Info{f.name, h.width, h.height, h.colorMode}
	if h.orientation.transposes() {
		info.Width, info.Height = h.height, h.width
	}
	return f, h, info, checkSize(info.Width, info.Height)
}

func checkSize(width, height int) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("%w: its size is %dx%d", ErrDamaged, width, height)
	}
	if width > MaxSide || height > MaxSide || width*height > MaxPixels {
		return fmt.Errorf("%w: the limit is %d megapixels and %d pixels a side, got %dx%d",
			ErrTooLarge, MaxPixels/1_000_000, MaxSide, width, height)
	}
	return nil
}

// unsupportedVariant names a valid kind of file that its format's decoder cannot read.
type unsupportedVariant string

func (v unsupportedVariant) Error() string { return string(v) }

func (f *format) explain(err error) error {
	if variant, ok := errors.AsType[unsupportedVariant](err); ok {
		return unsupported(f.name + " with " + string(variant))
	}
	return fmt.Errorf("%w: %s: %w", ErrDamaged, f.name, err)
}

func unsupported(name string) error {
	return fmt.Errorf("%w: %s; save it as JPEG or PNG", ErrUnsupported, name)
}

// Decode reads a JPEG, PNG, GIF, BMP, TIFF or WebP file, told apart by content. The pixels are
// upright, with transparency laid on white; of an animation they are the first frame. An error
// wraps [ErrNotImage], [ErrUnsupported], [ErrDamaged] or [ErrTooLarge].
//
// Where the full-size pixels need not be kept, [WithDecoded] and [Recipe.PrepareFile] are faster.
func Decode(file []byte) (decoded *Pixels, info Info, err error) {
	info, err = withStored(file, func(stored *Pixels, o orientation) {
		if o.isUpright() {
			decoded = stored.clone()
		} else {
			decoded = new(Pixels)
			o.turn(decoded, stored)
		}
	})
	return decoded, info, err
}

// WithDecoded is [Decode] without a copy and without garbage: it lends the pixels to use, which must
// neither keep them nor decode another file. use is not called on an error.
func WithDecoded(file []byte, use func(p *Pixels)) (Info, error) {
	return withStored(file, func(stored *Pixels, o orientation) {
		if o.isUpright() {
			use(stored)
			return
		}
		turned := turnedPixels.Get().(*Pixels)
		defer turnedPixels.Put(turned)
		o.turn(turned, stored)
		use(turned)
	})
}

// turnedPixels holds full-size images, and so is apart from scratchPixels.
var turnedPixels = sync.Pool{New: func() any { return new(Pixels) }}

// decoding bounds the pixels that all goroutines are decoding at once, and so the memory that many
// large photos take. An image above the bound is decoded alone.
var decoding = semaphore.NewWeighted(maxDecoding)

const maxDecoding = 64_000_000

// withStored decodes a file and lends use the pixels as they are stored.
func withStored(file []byte, use func(stored *Pixels, o orientation)) (Info, error) {
	f, h, info, err := probe(file)
	if err != nil {
		return info, err
	}
	weight := int64(min(h.width*h.height, maxDecoding))
	if err := decoding.Acquire(context.Background(), weight); err != nil {
		return info, err
	}
	defer decoding.Release(weight)
	stored, release, err := f.decode(file, h)
	if err != nil {
		return info, f.explain(err)
	}
	if release != nil {
		defer release()
	}
	use(stored, h.orientation)
	return info, nil
}
