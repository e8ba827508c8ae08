package ycbcr

import "golang.org/x/sys/cpu"

//go:generate go run ./asmgen -out row_amd64.s

// writePhotoRowAVX2 takes a count that is a multiple of 8, and writes four bytes past its last pixel.
//
//go:noescape
func writePhotoRowAVX2(pixels, luma *byte, chroma *int64, count, step, base int)

func writePhotoRow(pixels, luma []byte, chroma []rgb, step, base int) {
	done := 0
	if cpu.X86.HasAVX2 && len(luma) >= 10 {
		done = (len(luma) - 2) &^ 7
		writePhotoRowAVX2(&pixels[:3*len(luma)][0], &luma[0], (*int64)(&chroma[:len(luma)][0]), done, step, base+halfLevel/lanes)
	}
	writePhotoRowPlain(pixels[3*done:], luma[done:], chroma[done:], step, base)
}
