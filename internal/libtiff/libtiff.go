// Package libtiff reads the samples of a TIFF file's first image with libtiff, which it keeps from printing.
package libtiff

/*
#cgo CFLAGS: -std=gnu23
#cgo LDFLAGS: -ltiff
#include <stdlib.h>

#include "reader.h"
*/
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"
)

// Version returns the version of the loaded library.
func Version() string {
	first, _, _ := strings.Cut(C.GoString(C.TIFFGetVersion()), "\n")
	return strings.TrimPrefix(first, "LIBTIFF, Version ")
}

// Values of the tags PhotometricInterpretation, SampleFormat and ExtraSamples.
const (
	WhiteIsZero = C.PHOTOMETRIC_MINISWHITE
	BlackIsZero = C.PHOTOMETRIC_MINISBLACK
	RGB         = C.PHOTOMETRIC_RGB
	Palette     = C.PHOTOMETRIC_PALETTE
	Inks        = C.PHOTOMETRIC_SEPARATED
	YCbCr       = C.PHOTOMETRIC_YCBCR
	Lab         = C.PHOTOMETRIC_CIELAB

	Unsigned = C.SAMPLEFORMAT_UINT
	Signed   = C.SAMPLEFORMAT_INT
	Float    = C.SAMPLEFORMAT_IEEEFP
	Untyped  = C.SAMPLEFORMAT_VOID

	PremultipliedAlpha = C.EXTRASAMPLE_ASSOCALPHA
	StraightAlpha      = C.EXTRASAMPLE_UNASSALPHA
)

// Layout is how an image is stored. JPEG-compressed YCbCr counts as RGB, since libtiff converts it.
type Layout struct {
	Width, Height       int
	Bits, Samples       int // in a sample; in a pixel
	Planes              int // 1, or Samples if each has its own
	Format, Photometric int
	FirstExtra          int // the kind of the first sample after the colours
	Orientation         int
	Compression         int
	HasCodec            bool
	IsCMYK              bool
	NoData              string      // the value that marks missing data, as GDAL writes it
	Palette             [3][]uint16 // red, green and blue; valid until the file is closed
}

// RowBytes returns the size of a row of one plane.
func (l *Layout) RowBytes() int { return l.bytesOf(l.Width) }

func (l *Layout) bytesOf(pixels int) int { return (pixels*l.Samples/l.Planes*l.Bits + 7) / 8 }

// File is an open file, for one goroutine.
type File struct {
	Layout

	reader                  *C.reader
	pinner                  runtime.Pinner
	tiled                   bool
	blockWidth, blockHeight int // of a tile or a strip
}

// Open reads a file's first directory. libtiff then allocates at most so many bytes at a time. The caller closes the file.
func Open(file []byte, largestAllocation int) (*File, error) {
	f := &File{reader: (*C.reader)(C.calloc(1, C.sizeof_reader))}
	if f.reader == nil {
		return nil, errors.New("there is no memory to read it")
	}
	f.pinner.Pin(unsafe.SliceData(file))
	var l C.layout
	if !C.reader_open(f.reader, (*C.uint8_t)(unsafe.SliceData(file)), C.uint64_t(len(file)), C.int64_t(largestAllocation), &l) {
		defer f.Close()
		return nil, f.failure()
	}
	f.tiled, f.blockWidth, f.blockHeight = bool(l.tiled), int(l.block_width), int(l.block_height)
	f.Layout = Layout{Width: int(l.width), Height: int(l.height), Bits: int(l.bits), Samples: int(l.samples), Planes: 1,
		Format: int(l.format), Photometric: int(l.photometric), FirstExtra: int(l.first_extra), Orientation: int(l.orientation),
		Compression: int(l.compression), HasCodec: bool(l.has_codec), IsCMYK: l.ink_set == C.INKSET_CMYK, NoData: C.GoString(&l.no_data[0])}
	if l.planar == C.PLANARCONFIG_SEPARATE {
		f.Planes = f.Samples
	}
	for i, colors := range l.palette {
		if colors != nil && f.Bits <= 16 {
			f.Palette[i] = unsafe.Slice((*uint16)(colors), 1<<f.Bits)
		}
	}
	return f, nil
}

// Close frees what libtiff holds.
func (f *File) Close() {
	if f.reader.tiff != nil {
		C.TIFFClose(f.reader.tiff)
	}
	C.free(unsafe.Pointer(f.reader))
	f.pinner.Unpin()
}

func (f *File) failure() error {
	message := strings.TrimPrefix(C.GoString(&f.reader.error[0]), "the file: ")
	return errors.New(cmp.Or(strings.Join(strings.Fields(message), " "), "its pixels are cut short or corrupt"))
}

// checkBlocks refuses tiles that would take far more memory than the image.
func (f *File) checkBlocks() error {
	const usualSide = 2048
	if f.blockWidth < 1 || f.blockHeight < 1 || f.blockWidth > max(2*f.Width, usualSide) || f.blockHeight > max(2*f.Height, usualSide) {
		return fmt.Errorf("its pixels come in blocks of %dx%d, in an image of %dx%d", f.blockWidth, f.blockHeight, f.Width, f.Height)
	}
	if f.tiled && f.blockWidth < f.Width && f.bytesOf(8*f.blockWidth) != 8*f.bytesOf(f.blockWidth) {
		return fmt.Errorf("its tiles of %d pixels across end within a byte", f.blockWidth)
	}
	return nil
}

// Read returns the first planes, one after the other, each of Height rows. Samples of 16, 32 and 64 bits are in
// this machine's byte order. It stops between two strips or tiles once the context is done.
func (f *File) Read(ctx context.Context, planes int) ([]byte, error) {
	if err := f.checkBlocks(); err != nil {
		return nil, err
	}
	rowBytes, tileRowBytes := f.RowBytes(), f.bytesOf(f.blockWidth)
	data := make([]byte, planes*f.Height*rowBytes)
	var tile []byte
	if f.tiled {
		tile = make([]byte, f.blockHeight*tileRowBytes)
	}
	block := C.uint32_t(0)
	for plane := range planes {
		for top := 0; top < f.Height; top += f.blockHeight {
			rows := min(f.blockHeight, f.Height-top)
			band := data[(plane*f.Height+top)*rowBytes:][:rows*rowBytes]
			for left := 0; left < f.Width; left, block = left+f.blockWidth, block+1 {
				if err := ctx.Err(); err != nil {
					return nil, err
				}
				if !f.readBlock(block, band, tile) {
					return nil, f.failure()
				}
				for y := 0; f.tiled && y < rows; y++ {
					copy(band[y*rowBytes+f.bytesOf(left):(y+1)*rowBytes], tile[y*tileRowBytes:][:tileRowBytes])
				}
			}
		}
	}
	return data, nil
}

func (f *File) readBlock(block C.uint32_t, strip, tile []byte) bool {
	var whole bool
	if f.tiled {
		whole = int(C.TIFFReadEncodedTile(f.reader.tiff, block, unsafe.Pointer(&tile[0]), C.tmsize_t(len(tile)))) == len(tile)
	} else {
		whole = int(C.TIFFReadEncodedStrip(f.reader.tiff, block, unsafe.Pointer(&strip[0]), C.tmsize_t(len(strip)))) == len(strip)
	}
	return whole && !bool(f.reader.lost_pixels)
}

// ReadRGBA has libtiff convert the image to red, green, blue and alpha, as it is stored.
func (f *File) ReadRGBA() ([]byte, error) {
	if err := f.checkBlocks(); err != nil {
		return nil, err
	}
	packed := make([]C.uint32_t, f.Width*f.Height) // red is the lowest byte, and so the first on every supported platform
	const stopOnError = 1
	if C.TIFFReadRGBAImageOriented(f.reader.tiff, C.uint32_t(f.Width), C.uint32_t(f.Height), &packed[0], C.int(f.Orientation), stopOnError) == 0 {
		return nil, f.failure()
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&packed[0])), 4*len(packed)), nil
}
