//go:build !amd64

package ycbcr

func writePhotoRow(pixels, luma []byte, chroma []rgb, step, base int) {
	writePhotoRowPlain(pixels, luma, chroma, step, base)
}
