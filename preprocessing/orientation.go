package preprocessing

import (
	"bytes"
	"encoding/binary"
)

// orientation is EXIF's tag of that name, 1 to 8, or 0 where a file has none.
type orientation int

// exifOrientation reads the tag from EXIF data. Broken metadata does not spoil the pixels, so it counts
// as no tag.
func exifOrientation(exif []byte) orientation {
	const orientationTag = 0x0112
	if value, _ := tiffTag(bytes.TrimPrefix(exif, []byte("Exif\x00\x00")), orientationTag); value <= 8 {
		return orientation(value)
	}
	return 0
}

// tiffTag returns a whole number from the first directory of a TIFF file, but not of a BigTIFF one.
func tiffTag(file []byte, tag uint16) (value uint32, found bool) {
	const longType, entrySize = 4, 12
	var order binary.ByteOrder
	switch {
	case startsLike(file, "II*\x00????"):
		order = binary.LittleEndian
	case startsLike(file, "MM\x00*????"):
		order = binary.BigEndian
	default:
		return 0, false
	}
	directory := int(order.Uint32(file[4:]))
	if directory > len(file)-2 {
		return 0, false
	}
	entries := file[directory+2:]
	for i := range min(int(order.Uint16(file[directory:])), len(entries)/entrySize) {
		switch entry := entries[i*entrySize:]; {
		case order.Uint16(entry) != tag:
		case order.Uint16(entry[2:]) == longType:
			return order.Uint32(entry[8:]), true
		default:
			return uint32(order.Uint16(entry[8:])), true
		}
	}
	return 0, false
}

func (o orientation) transposes() bool { return o >= 5 }

func (o orientation) isUpright() bool { return o <= 1 }

// view is stored pixels seen upright: where in their Data the top left pixel is, and how far a step
// right and a step down go.
type view struct {
	stored             *Pixels
	height, width      int
	first, right, down int
}

func (o orientation) view(p *Pixels) view {
	v := view{p, p.Height, p.Width, 0, p.Channels, p.stride()}
	if o == 2 || o == 3 || o == 7 || o == 8 {
		v.first, v.right = p.stride()-p.Channels, -v.right
	}
	if o == 3 || o == 4 || o == 6 || o == 7 {
		v.first, v.down = v.first+len(p.Data)-p.stride(), -v.down
	}
	if o.transposes() {
		v.height, v.width, v.right, v.down = v.width, v.height, v.down, v.right
	}
	return v
}

// turn sets dst to the stored pixels, turned and mirrored as the tag says.
func (o orientation) turn(dst, stored *Pixels) {
	v := o.view(stored)
	v.pick(dst, wholeAxis(v.height, v.height), wholeAxis(v.width, v.width))
}
