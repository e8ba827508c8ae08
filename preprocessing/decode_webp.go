package preprocessing

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"iter"

	"golang.org/x/image/webp"
)

const riffHeaderSize, riffChunkHeaderSize = 12, 8

// riffChunk is a part of a WebP file. end is the offset of the byte after it.
type riffChunk struct {
	name    string
	content []byte
	end     int
}

func riffChunks(file []byte) iter.Seq[riffChunk] {
	return func(yield func(riffChunk) bool) {
		for at := riffHeaderSize; at+riffChunkHeaderSize <= len(file); {
			start, size := at+riffChunkHeaderSize, int(binary.LittleEndian.Uint32(file[at+4:]))
			end := min(start+size+size%2, len(file))
			if size > len(file)-start || !yield(riffChunk{string(file[at:][:4]), file[start:][:size], end}) {
				return
			}
			at = end
		}
	}
}

func probeWebP(file []byte) (header, error) {
	if int(binary.LittleEndian.Uint32(file[4:])) > len(file)-riffChunkHeaderSize {
		return header{}, errCutShort
	}
	found, err := webp.DecodeConfig(bytes.NewReader(file))
	h := header{width: found.Width, height: found.Height, colorMode: "rgb"}
	if found.ColorModel == color.NYCbCrAModel {
		h.colorMode = "rgba"
	}
	for chunk := range riffChunks(file) {
		const alphaByte, alphaBit = 4, 0x10 // in the header of lossless pixels
		switch {
		case chunk.name == "EXIF":
			h.orientation = exifOrientation(chunk.content)
		case chunk.name == "VP8L" && len(chunk.content) > alphaByte && chunk.content[alphaByte]&alphaBit != 0:
			h.colorMode = "rgba"
		}
	}
	return h, err
}

func decodeWebP(file []byte, h header) (*Pixels, func(), error) {
	d, err := decoders()
	if err != nil {
		return nil, nil, err
	}
	p, release, err := d.run(d.webp, firstWebPFrame(file), h)
	if err != nil || p.Channels == 3 {
		return p, release, err
	}
	defer release()
	transparent := &image.NRGBA{Pix: p.Data, Stride: p.stride(), Rect: image.Rect(0, 0, p.Width, p.Height)}
	return pixelsOf(transparent, transparent.Rect), nil, nil
}

// firstWebPFrame cuts an animation after its first frame, since TensorFlow would decode them all.
func firstWebPFrame(file []byte) []byte {
	for chunk := range riffChunks(file) {
		if chunk.name == "ANMF" {
			cut := bytes.Clone(file[:chunk.end])
			binary.LittleEndian.PutUint32(cut[4:], uint32(len(cut)-riffChunkHeaderSize))
			return cut
		}
	}
	return file
}
