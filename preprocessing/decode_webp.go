package preprocessing

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"iter"

	"golang.org/x/image/webp"
)

const (
	riffHeaderSize      = 12
	riffChunkHeaderSize = 8
	webpFrameHeaderSize = 16
	webpAlphaFlag       = 0x10 // in the first byte of VP8X, and in the fifth of VP8L
)

// riffChunks yields the name and the content of each whole chunk.
func riffChunks(chunks []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for len(chunks) >= riffChunkHeaderSize {
			size, rest := int(binary.LittleEndian.Uint32(chunks[4:])), chunks[riffChunkHeaderSize:]
			if size > len(rest) || !yield(string(chunks[:4]), rest[:size]) {
				return
			}
			chunks = rest[min(size+size%2, len(rest)):]
		}
	}
}

func appendRIFFChunk(chunks []byte, name string, content []byte) []byte {
	chunks = binary.LittleEndian.AppendUint32(append(chunks, name...), uint32(len(content)))
	return append(append(chunks, content...), make([]byte, len(content)%2)...)
}

func probeWebP(file []byte) (header, error) {
	if int(binary.LittleEndian.Uint32(file[4:])) > len(file)-riffChunkHeaderSize {
		return header{}, errCutShort
	}
	found, err := webp.DecodeConfig(bytes.NewReader(file))
	h := header{width: found.Width, height: found.Height, colorMode: "rgb"}
	for name, content := range riffChunks(file[riffHeaderSize:]) {
		switch {
		case name == "EXIF":
			h.orientation = exifOrientation(content)
		case len(content) > 4 && (name == "VP8X" && content[0]&webpAlphaFlag != 0 || name == "VP8L" && content[4]&webpAlphaFlag != 0):
			h.colorMode = "rgba"
		}
	}
	return h, err
}

func decodeWebP(_ context.Context, file []byte, h header) (stored, error) {
	canvas := image.Rect(0, 0, h.width, h.height)
	chunks, place := firstWebPFrame(file[riffHeaderSize:], canvas)
	if !place.In(canvas) {
		return stored{}, errors.New("its first frame lies outside the image")
	}
	d, err := decoders()
	if err != nil {
		return stored{}, err
	}
	s, err := d.run(d.webp, stillWebP(chunks, place.Size()), place.Size())
	p := s.pixels
	if err != nil || (p.Channels == 3 && place == canvas) {
		return s, err
	}
	frame := &image.NRGBA{Pix: p.Data, Stride: 4 * p.Width, Rect: place}
	if p.Channels == 3 {
		frame.Pix = p.Image().(*image.RGBA).Pix
	}
	onCanvas := storedOf(frame, canvas)
	onCanvas.release = s.release
	return onCanvas, nil
}

// firstWebPFrame returns the chunks of an animation's first frame and its place, or those of a still
// image as they are.
func firstWebPFrame(chunks []byte, canvas image.Rectangle) ([]byte, image.Rectangle) {
	for name, frame := range riffChunks(chunks) {
		if name == "ANMF" && len(frame) >= webpFrameHeaderSize {
			field := func(i int) int { return int(binary.LittleEndian.Uint32(frame[3*i:]) & 0xffffff) }
			return frame[webpFrameHeaderSize:], image.Rect(0, 0, field(2)+1, field(3)+1).Add(image.Pt(2*field(0), 2*field(1)))
		}
	}
	return chunks, canvas
}

// stillWebP wraps the pixel chunks as a file that is no animation and states its size. TensorFlow
// must never see an animation: it decodes every frame, and version 2.21 corrupts the heap on one
// without transparency.
func stillWebP(chunks []byte, size image.Point) []byte {
	var features [11]byte // the last is room for a field of three bytes to be written as four
	binary.LittleEndian.PutUint32(features[4:], uint32(size.X-1))
	binary.LittleEndian.PutUint32(features[7:], uint32(size.Y-1))
	var pixels []byte
	for name, content := range riffChunks(chunks) {
		if name == "ALPH" {
			features[0] = webpAlphaFlag
		}
		if name == "ALPH" || name == "VP8 " || name == "VP8L" {
			pixels = appendRIFFChunk(pixels, name, content)
		}
	}
	return appendRIFFChunk(nil, "RIFF", append(appendRIFFChunk([]byte("WEBP"), "VP8X", features[:10]), pixels...))
}
