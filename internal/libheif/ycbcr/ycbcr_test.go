package ycbcr

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestAPhotosRowEqualsItsPlainTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := 1; width < 70; width++ {
		luma, chroma := make([]byte, width), make([]rgb, width)
		for x := range width {
			luma[x] = byte(random.Uint32())
			for lane := range 3 {
				chroma[x] += rgb(random.IntN(550<<fractionBits)-275<<fractionBits) << (lane * laneBits)
			}
		}
		got, want := make([]byte, 3*width+8), make([]byte, 3*width+8)
		writePhotoRow(got, luma, chroma, 2394, -16*2394)
		writePhotoRowPlain(want, luma, chroma, 2394, -16*2394)
		if !bytes.Equal(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}
