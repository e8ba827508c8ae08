package preprocessing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/staghorn-ml/staghorn/internal/samples"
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
	maxSide   = 65_535
)

// Info describes an image file.
type Info struct {
	Format        string // JPEG, PNG, GIF, BMP, TIFF, WebP, HEIC, AVIF or Netpbm; with ErrUnsupported, the format that was found
	Width, Height int    // of the upright image
	ColorMode     string // grayscale, rgb, rgba, palette or cmyk
}

// IsHuge reports whether the image has over 32 megapixels. Such images are decoded one at a time, and
// smaller ones do not wait for them.
func (i Info) IsHuge() bool { return i.Width*i.Height > maxDecoding/2 }

// header is what a file says before its pixels are decoded.
type header struct {
	width, height int // as stored
	colorMode     string
	orientation   orientation
	scansSize     int // of a JPEG: the bytes after the header of its first scan
}

func colorModeFor(colors int, alpha bool) string {
	switch {
	case alpha:
		return "rgba"
	case colors == 1:
		return "grayscale"
	}
	return "rgb"
}

// format reads one kind of file. decode may stop early once the context is done, and may return
// something to release with an error.
type format struct {
	name   string
	probe  func(file []byte) (header, error)
	decode func(ctx context.Context, file []byte, h header) (stored, error)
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
	var h header
	err = unpanicked(func() (err error) { h, err = f.probe(file); return err })
	if err != nil {
		return nil, h, Info{Format: f.name}, f.explain(err)
	}
	info := Info{f.name, h.width, h.height, h.colorMode}
	if h.orientation.transposes() {
		info.Width, info.Height = h.height, h.width
	}
	return f, h, info, checkSize(info.Width, info.Height)
}

// unpanicked makes a decoder's panic the error of the one file that caused it.
func unpanicked(decoder func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the decoder failed: %v", value)
		}
	}()
	return decoder()
}

func checkSize(width, height int) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("%w: its size is %dx%d", ErrDamaged, width, height)
	}
	if width > maxSide || height > maxSide || width*height > MaxPixels {
		return fmt.Errorf("%w: the limit is %d megapixels and %d pixels a side, got %dx%d",
			ErrTooLarge, MaxPixels/1_000_000, maxSide, width, height)
	}
	return nil
}

// unsupportedVariant names a valid kind of file that its format's decoder cannot read.
type unsupportedVariant string

func (v unsupportedVariant) Error() string { return string(v) }

func (f *format) explain(err error) error {
	if errors.Is(err, ErrTooLarge) {
		return err
	}
	if variant, ok := errors.AsType[unsupportedVariant](err); ok {
		return unsupported(f.name + " with " + string(variant))
	}
	return fmt.Errorf("%w: %s: %w", ErrDamaged, f.name, err)
}

func unsupported(name string) error {
	return fmt.Errorf("%w: %s; save it as JPEG or PNG", ErrUnsupported, name)
}

// Decode reads a JPEG, PNG, GIF, BMP, TIFF, WebP, HEIC, AVIF or Netpbm file, told apart by content. The
// pixels are upright, with transparency laid on white; of an animation they are the first frame. An error
// wraps [ErrNotImage], [ErrUnsupported], [ErrDamaged] or [ErrTooLarge].
//
// For a model's input, use [Recipe.WithDecoded] or [Recipe.PrepareFile], which apply its range and
// background. They and [WithDecoded] are also faster, as they keep no full-size pixels.
func Decode(file []byte) (decoded *Pixels, info Info, err error) {
	info, err = withStored(context.Background(), file, func(s stored, o orientation) {
		if p := s.read(samples.Reading{}); o.isUpright() {
			decoded = p.clone()
		} else {
			decoded = new(Pixels)
			o.turn(decoded, p)
		}
	})
	return decoded, info, err
}

// WithDecoded is [Decode] without a copy and without garbage: it lends the pixels to use, which must
// neither keep them nor decode another file. use is not called on an error.
func WithDecoded(file []byte, use func(p *Pixels)) (Info, error) {
	return WithDecodedContext(context.Background(), file, use)
}

// WithDecodedContext is [WithDecoded], which gives up with the context's error once that is done. A
// JPEG or WebP decoder that has started runs to its end first, and so does that of a tile or a strip.
func WithDecodedContext(ctx context.Context, file []byte, use func(p *Pixels)) (Info, error) {
	return new(Recipe).AllowingBlank().WithDecoded(ctx, file, use)
}

// WithDecoded is [WithDecodedContext] with the recipe's value range and background. If those turn
// an image that has content blank, the error is [ErrBlank].
func (r *Recipe) WithDecoded(ctx context.Context, file []byte, use func(p *Pixels)) (Info, error) {
	var blank error
	info, err := withStored(ctx, file, func(s stored, o orientation) {
		var p *Pixels
		if p, blank = r.read(s); blank == nil {
			o.lendUpright(p, use)
		}
	})
	return info, cmp.Or(err, blank)
}

// WithSurveyed is [WithDecoded] for a training image, before a recipe has its value range and background.
// It tells what the image needs of those, and lends pixels that show it whatever they will be.
func WithSurveyed(file []byte, use func(p *Pixels, survey samples.Survey)) (Info, error) {
	return withStored(context.Background(), file, func(s stored, o orientation) {
		survey, p := s.survey()
		o.lendUpright(p, func(upright *Pixels) { use(upright, survey) })
	})
}

func (o orientation) lendUpright(p *Pixels, use func(*Pixels)) {
	if o.isUpright() {
		use(p)
		return
	}
	turned := turnedPixels.Get().(*Pixels)
	defer turnedPixels.Put(turned)
	o.turn(turned, p)
	use(turned)
}

// turnedPixels holds full-size images, and so is apart from scratchPixels.
var turnedPixels = sync.Pool{New: func() any { return new(Pixels) }}

// These bound the pixels that all goroutines are decoding at once, and so the memory that many large
// photos take.
var decoding, decodingHuge = semaphore.NewWeighted(maxDecoding), semaphore.NewWeighted(1)

const maxDecoding = 64_000_000

// withStored decodes a file and lends use the pixels as they are stored.
func withStored(ctx context.Context, file []byte, use func(stored, orientation)) (Info, error) {
	f, h, info, err := probe(file)
	if err != nil {
		return info, err
	}
	bound, weight := decoding, int64(h.width*h.height)
	if info.IsHuge() {
		bound, weight = decodingHuge, 1
	}
	if err := bound.Acquire(ctx, weight); err != nil {
		return info, err
	}
	defer bound.Release(weight)
	var s stored
	err = unpanicked(func() (err error) { s, err = f.decode(ctx, file, h); return err })
	if s.release != nil {
		defer s.release()
	}
	if ctx.Err() != nil {
		return info, ctx.Err()
	}
	if err != nil {
		return info, f.explain(err)
	}
	use(s, h.orientation)
	return info, nil
}
