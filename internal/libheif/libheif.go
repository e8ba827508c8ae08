// Package libheif reads the primary image of a HEIC or AVIF file with libheif. The library is loaded at
// the first use, so that other formats neither wait for it nor depend on its C++ runtime.
package libheif

/*
#cgo CFLAGS: -std=gnu23
#cgo linux LDFLAGS: -ldl
#include <stdlib.h>

#include "decoder.h"
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/staghorn-ml/staghorn/internal/libheif/ycbcr"
)

// Unsupported is the error of a valid file that the library cannot read, or of a library that cannot be loaded.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

var load = sync.OnceValue(func() error {
	runtime.LockOSThread() // dlerror's text belongs to the thread
	defer runtime.UnlockOSThread()
	name := C.CString(map[string]string{"linux": "libheif.so.1", "darwin": "/opt/homebrew/lib/libheif.1.dylib"}[runtime.GOOS])
	defer C.free(unsafe.Pointer(name))
	if failure := C.decoder_load(name); failure != nil {
		return Unsupported(fmt.Sprintf("libheif cannot be loaded: %s", C.GoString(failure)))
	}
	return nil
})

// Version loads the library, and returns its version.
func Version() (string, error) {
	if err := load(); err != nil {
		return "", err
	}
	return C.GoString(C.decoder_version()), nil
}

// File is an open file, for one goroutine.
type File struct {
	Width, Height           int // once it is cropped, and before it is turned
	Orientation             int // as in EXIF
	CodedWidth, CodedHeight int
	Colors                  int // 1 or 3
	Alpha, Premultiplied    bool

	placement placement
	decoder   *C.decoder
	pinner    runtime.Pinner
}

// Open reads a file's boxes. The caller closes the file.
func Open(file []byte) (*File, error) {
	if err := load(); err != nil {
		return nil, err
	}
	f := &File{Colors: 3, decoder: (*C.decoder)(C.calloc(1, C.sizeof_decoder))}
	if f.decoder == nil {
		return nil, errors.New("there is no memory to read it")
	}
	f.pinner.Pin(unsafe.SliceData(file))
	if !C.decoder_open(f.decoder, (*C.uint8_t)(unsafe.SliceData(file)), C.size_t(len(file))) {
		defer f.Close()
		return nil, f.failure()
	}
	f.CodedWidth, f.CodedHeight, f.Alpha, f.Premultiplied = int(f.decoder.width), int(f.decoder.height), bool(f.decoder.alpha), bool(f.decoder.premultiplied)
	if f.decoder.gray {
		f.Colors = 1
	}
	f.place()
	return f, nil
}

func (f *File) place() {
	p := placementOf(image.Pt(f.CodedWidth, f.CodedHeight))
	var t C.transformation
	for i := 0; p.size.X > 0 && p.size.Y > 0 && C.decoder_transformation(f.decoder, C.int(i), C.int(p.size.X), C.int(p.size.Y), &t); i++ {
		switch {
		case bool(t.crops):
			p.crop(image.Rectangle{image.Pt(int(t.left), int(t.top)), p.size.Sub(image.Pt(int(t.right), int(t.bottom)))})
		case bool(t.mirrors):
			p.mirror(bool(t.left_and_right))
		default:
			p.turn(int(t.degrees))
		}
	}
	f.placement, f.Width, f.Height, f.Orientation = p, p.part().Dx(), p.part().Dy(), p.orientation()
}

// Close frees what libheif holds.
func (f *File) Close() {
	C.decoder_close(f.decoder)
	C.free(unsafe.Pointer(f.decoder))
	f.pinner.Unpin()
}

func (f *File) failure() error {
	message := strings.Join(strings.Fields(strings.TrimPrefix(C.GoString(&f.decoder.error[0]), "Invalid input: ")), " ")
	if f.decoder.error_code == C.heif_error_Unsupported_feature || f.decoder.error_code == C.heif_error_Plugin_loading_error {
		return Unsupported(message)
	}
	return errors.New(message)
}

// PixelBytes returns the number of samples in a pixel.
func (f *File) PixelBytes() int {
	if f.Alpha {
		return f.Colors + 1
	}
	return f.Colors
}

// Read fills pixels, which has Height*Width*PixelBytes bytes, with 8-bit samples: as libavif gives them
// for AVIF, and otherwise as libheif does. It stops between two tiles once the context is done.
func (f *File) Read(ctx context.Context, pixels []byte, avif bool) error {
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() { C.decoder_cancel(f.decoder); close(cancelled) })
	defer func() {
		if !stop() {
			<-cancelled
		}
	}()
	// Tiles may overhang the image, but the limits must hold for a file that only claims to be small.
	const spare = 4 << 20
	limit := 2*f.CodedWidth*f.CodedHeight + spare
	if frame := f.largestAV1Frame(); frame > limit {
		return fmt.Errorf("its header says %dx%d, but its pixels are %d", f.CodedWidth, f.CodedHeight, frame)
	}
	var decoded C.picture
	if !C.decoder_decode(f.decoder, C.int(math.Sqrt(float64(limit))), &decoded) {
		return f.failure()
	}
	p := ycbcr.Picture{Matrix: int(decoded.matrix), FullRange: bool(decoded.full_range), AsLibavif: avif,
		Smooth420: avif || f.placement.splits420, Smooth422: avif || f.placement.splits422}
	for i, into := range []*ycbcr.Plane{&p.Luma, &p.Blue, &p.Red, &p.Alpha} {
		if from := decoded.planes[i]; from.data != nil {
			*into = ycbcr.Plane{Data: unsafe.Slice((*byte)(from.data), int(from.stride)*int(from.height)),
				Stride: int(from.stride), Bits: int(from.bits), Size: image.Pt(int(from.width), int(from.height))}
		}
	}
	if !p.IsWhole(image.Pt(f.CodedWidth, f.CodedHeight)) {
		return errors.New("its pixels do not have the size that its header states")
	}
	p.Convert(pixels, f.placement.part(), f.Colors)
	return nil
}

func (f *File) largestAV1Frame() (largest int) {
	var ids [1000]C.heif_item_id // libheif refuses a file with more
	for _, id := range ids[:C.decoder_items(f.decoder, &ids[0], C.int(len(ids)))] {
		var size C.size_t
		if stream := C.decoder_av1_stream(f.decoder, id, &size); stream != nil {
			largest = max(largest, largestAV1Frame(unsafe.Slice((*byte)(stream), size)))
			C.decoder_release_stream(f.decoder, stream)
		}
	}
	return largest
}
