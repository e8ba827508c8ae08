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

// upright returns the stored pixels turned and mirrored as the tag says, or p itself if they need
// neither.
func (o orientation) upright(p *Pixels) *Pixels {
	if o <= 1 {
		return p
	}
	// The stored offset of the upright image's first pixel, and of a step right and a step down in it.
	first, right, down := 0, p.Channels, p.stride()
	if o == 2 || o == 3 || o == 7 || o == 8 {
		first, right = p.stride()-p.Channels, -right
	}
	if o == 3 || o == 4 || o == 6 || o == 7 {
		first, down = first+len(p.Data)-p.stride(), -down
	}
	turned := newPixels(p.Height, p.Width, p.Channels)
	if o.transposes() {
		turned.Height, turned.Width, right, down = p.Width, p.Height, down, right
	}
	const strip = 64 // columns at a time: their stored rows stay in the cache
	var offsets [strip]int
	for left := 0; left < turned.Width; left += strip {
		columns := offsets[:min(strip, turned.Width-left)]
		for i := range columns {
			columns[i] = (left + i) * right
		}
		for y := range turned.Height {
			pickPixels(turned.row(y)[left*p.Channels:], p, first+y*down, columns)
		}
	}
	return turned
}
