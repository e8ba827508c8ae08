package preprocessing

import (
	"bytes"
	"encoding/binary"
)

// orientation is EXIF's tag of that name, 1 to 8, or 0 where a file has none.
type orientation int

// exifOrientation reads the tag from EXIF data or a TIFF file. Broken metadata does not spoil the
// pixels, so it counts as no tag.
func exifOrientation(exif []byte) orientation {
	const orientationTag, longType, entrySize = 0x0112, 4, 12
	exif = bytes.TrimPrefix(exif, []byte("Exif\x00\x00"))
	var order binary.ByteOrder
	switch {
	case startsLike(exif, "II*\x00????"):
		order = binary.LittleEndian
	case startsLike(exif, "MM\x00*????"):
		order = binary.BigEndian
	default:
		return 0
	}
	directory := int(order.Uint32(exif[4:]))
	if directory > len(exif)-2 {
		return 0
	}
	entries := exif[directory+2:]
	for i := range min(int(order.Uint16(exif[directory:])), len(entries)/entrySize) {
		entry := entries[i*entrySize:]
		value := uint32(order.Uint16(entry[8:]))
		if order.Uint16(entry[2:]) == longType {
			value = order.Uint32(entry[8:])
		}
		if order.Uint16(entry) == orientationTag && value <= 8 {
			return orientation(value)
		}
	}
	return 0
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
