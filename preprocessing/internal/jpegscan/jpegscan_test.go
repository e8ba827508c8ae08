package jpegscan

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func baseline(t testing.TB) []byte {
	noise := image.NewRGBA(image.Rect(0, 0, 19, 9))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	testkit.Must(t, jpeg.Encode(&file, noise, nil))
	return file.Bytes()
}

// progressive has one gray block: its DC, its AC but for one bit, and that bit.
const progressive = "\xff\xd8\xff\xc2\x00\x0b\x08\x00\x08\x00\x08\x01\x01\x11\x00" +
	"\xff\xc4\x00\x14\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\xff\xc4\x00\x15\x10\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01" +
	"\xff\xda\x00\x08\x01\x01\x00\x00\x00\x00\x7f" +
	"\xff\xda\x00\x08\x01\x01\x00\x01\x3f\x01\xaf" +
	"\xff\xda\x00\x08\x01\x01\x00\x01\x3f\x10\x7f\xff\xd9"

func TestOnlyAFileWithEveryByteOfItsScansIsComplete(t *testing.T) {
	for _, file := range [][]byte{baseline(t), []byte(progressive)} {
		for length := range len(file) + 1 {
			end, err := End(t.Context(), file[:length])
			if whole := length >= len(file)-2; whole != (err == nil) || whole && end != len(file)-2 {
				t.Errorf("%d of %d bytes: got the end %d and %v", length, len(file), end, err)
			}
		}
	}
}

func FuzzEnd(f *testing.F) {
	f.Add(baseline(f))
	f.Add([]byte(progressive))
	f.Fuzz(func(t *testing.T, file []byte) {
		if at := bytes.Index(file, []byte{0xff, progressiveFrame}); at >= 0 && at+7 < len(file) && binary.BigEndian.Uint16(file[at+5:]) > 500 {
			t.Skip("the caller limits the size")
		}
		if end, err := End(t.Context(), file); err == nil {
			if again, err := End(t.Context(), file[:end]); err != nil || again != end {
				t.Errorf("the end is at %d, but cut there the file gives %d and %v", end, again, err)
			}
		}
	})
}
