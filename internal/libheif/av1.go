package libheif

import "encoding/binary"

// largestAV1Frame returns the most pixels that a sequence header among the units of an AV1 stream allows
// a frame. The decoder allocates that many whatever size the file states, and libheif sets it no limit.
func largestAV1Frame(units []byte) (largest int) {
	const sequenceHeader, hasExtension, hasSize = 1, 4, 2
	for len(units) > 1 {
		header := units[0]
		if units = units[1:]; header&hasExtension != 0 {
			units = units[1:]
		}
		size := uint64(len(units))
		if header&hasSize != 0 {
			stated, length := binary.Uvarint(units)
			if length <= 0 {
				break
			}
			units = units[length:]
			size = min(stated, uint64(len(units)))
		}
		if header>>3&15 == sequenceHeader {
			largest = max(largest, framePixels(&bitReader{data: units[:size]}))
		}
		units = units[size:]
	}
	return largest
}

// framePixels follows section 5.5 of the AV1 specification as far as the frame's size.
func framePixels(r *bitReader) int {
	r.read(4) // the profile, and whether it is a still picture
	if reduced := r.flag(); reduced {
		r.read(5)
	} else {
		r.skipOperatingPoints()
	}
	widthBits, heightBits := r.read(4)+1, r.read(4)+1
	return (r.read(widthBits) + 1) * (r.read(heightBits) + 1)
}

func (r *bitReader) skipOperatingPoints() {
	delayBits := 0 // without a decoder model
	if hasTiming := r.flag(); hasTiming {
		if r.read(64); r.flag() {
			zeros := 0
			for zeros < 32 && !r.flag() {
				zeros++
			}
			r.read(zeros % 32)
		}
		if r.flag() {
			delayBits = r.read(5) + 1
			r.read(42)
		}
	}
	hasDisplayDelay := r.flag()
	for range r.read(5) + 1 {
		if r.read(12); r.read(5) > 7 { // such levels have a tier
			r.read(1)
		}
		if delayBits > 0 && r.flag() {
			r.read(2*delayBits + 1)
		}
		if hasDisplayDelay && r.flag() {
			r.read(4)
		}
	}
}

// bitReader gives zeros past its end.
type bitReader struct {
	data []byte
	at   int
}

func (r *bitReader) read(count int) (value int) {
	for range count {
		if value <<= 1; r.at/8 < len(r.data) {
			value |= int(r.data[r.at/8] >> (7 - r.at%8) & 1)
		}
		r.at++
	}
	return value
}

func (r *bitReader) flag() bool { return r.read(1) == 1 }
