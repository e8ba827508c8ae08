package preprocessing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing/internal/jpegscan"
)

// The JPEG markers that matter here; each follows a byte of 0xff.
const (
	jpegBaseline  = 0xc0
	jpegLastFrame = 0xcf
	jpegFirstBare = 0xd0 // from here to jpegEnd, markers have no segment
	jpegStart     = 0xd8
	jpegEnd       = 0xd9
	jpegScan      = 0xda
	jpegExif      = 0xe1
)

var errCutShort = errors.New("the file is cut short")

// probeJPEG reads the segments before the first scan.
func probeJPEG(file []byte) (h header, err error) {
	for rest := file[2:]; len(rest) >= 4; {
		marker := rest[1]
		if rest[0] != 0xff || marker == 0xff || marker <= 1 || (marker >= jpegFirstBare && marker <= jpegEnd) {
			rest = rest[1:] // libjpeg also skips stray bytes
			continue
		}
		size := max(2, int(binary.BigEndian.Uint16(rest[2:])))
		if size > len(rest)-2 {
			break
		}
		segment := rest[4 : 2+size]
		rest = rest[2+size:]
		switch {
		case marker == jpegScan:
			h.scansSize = len(rest)
			return h, nil
		case marker == jpegExif && h.orientation == 0:
			h.orientation = exifOrientation(segment)
		case startsJPEGFrame(marker):
			if err := h.readJPEGFrame(marker, segment); err != nil {
				return h, err
			}
		}
	}
	return h, errCutShort
}

var jpegBeginning, jpegEnding = []byte{0xff, jpegStart}, []byte{0xff, jpegEnd}

// startsJPEGFrame holds for 0xc0 to 0xcf, except 0xc4, 0xc8 and 0xcc, which start tables.
func startsJPEGFrame(marker byte) bool {
	return marker == jpegBaseline || (marker > jpegBaseline && marker <= jpegLastFrame && marker%4 != 0)
}

func (h *header) readJPEGFrame(marker byte, frame []byte) error {
	const lossless, hierarchical = 0b011, 0b100 // bits of the marker
	switch {
	case len(frame) < 6 || h.colorMode != "":
		return errors.New("its frame header is corrupt")
	case marker&lossless == lossless || marker&hierarchical != 0:
		return unsupportedVariant("lossless or hierarchical coding")
	case frame[0] != 8:
		return unsupportedVariant(fmt.Sprintf("%d-bit samples", frame[0]))
	}
	h.height, h.width = int(binary.BigEndian.Uint16(frame[1:])), int(binary.BigEndian.Uint16(frame[3:]))
	switch components := frame[5]; components {
	case 1:
		h.colorMode = "grayscale"
	case 3:
		h.colorMode = "rgb"
	case 4:
		h.colorMode = "cmyk"
	default:
		return unsupportedVariant(fmt.Sprintf("%d colour components", components))
	}
	return nil
}

// decodeJPEG gives a file without an end marker one, if it has all of its blocks.
func decodeJPEG(ctx context.Context, file []byte, h header) (s stored, err error) {
	d, err := decoders()
	if err != nil {
		return s, err
	}
	size := image.Pt(h.width, h.height)
	scans, _, hasMarker := bytes.Cut(file[len(file)-h.scansSize:], jpegEnding)
	belongsToAnother := bytes.Contains(scans, jpegBeginning) // image, in a trailer
	if hasMarker && !belongsToAnother {
		if s, err = d.run(d.jpeg, file, size); err == nil {
			return s, nil
		}
	}
	end, scanErr := jpegscan.End(ctx, file)
	switch {
	case scanErr == nil:
		file = slices.Concat(file[:end], jpegEnding)
	case !hasMarker || !belongsToAnother:
		return s, cmp.Or(err, scanErr)
	}
	return d.run(d.jpeg, file, size)
}
