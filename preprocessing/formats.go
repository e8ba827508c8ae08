package preprocessing

import (
	"fmt"
	"image/gif"
	"image/png"

	"golang.org/x/image/bmp"
)

var (
	jpegFormat = &format{"JPEG", probeJPEG, decodeJPEG}
	webpFormat = &format{"WebP", probeWebP, decodeWebP}
	pngFormat  = goFormat("PNG", png.DecodeConfig, png.Decode, describePNG)
	gifFormat  = goFormat("GIF", gif.DecodeConfig, gif.Decode, nil)
	bmpFormat  = goFormat("BMP", bmp.DecodeConfig, decodeBMP, nil)
	tiffFormat = &format{"TIFF", probeTIFF, decodeTIFF}
	heicFormat = heifFormat("HEIC")
	avifFormat = heifFormat("AVIF")

	netpbmFormat = &format{"Netpbm", probeNetpbm, decodeNetpbm}
)

// signatures are how files begin; ? is any byte. The first match counts. A format with only a name
// is known but not read.
var signatures = []struct {
	start  string
	format *format
}{
	{"\xff\xd8\xff", jpegFormat},
	{"\x89PNG\r\n\x1a\n", pngFormat},
	{"GIF8?a", gifFormat},
	{"RIFF????WEBP", webpFormat},
	{"BM?????????????\x00\x00\x00", bmpFormat},
	{"II*\x00????CR", &format{name: "Canon RAW"}},
	{"II*\x00", tiffFormat},
	{"MM\x00*", tiffFormat},
	{"II+\x00", tiffFormat},
	{"MM\x00+", tiffFormat},
	{"????ftypavi", avifFormat},
	{"????ftyphe", heicFormat},
	{"????ftypm?f1", heicFormat},
	{"????ftypcrx", &format{name: "Canon RAW"}},
	{"FUJIFILMCCD-RAW", &format{name: "Fujifilm RAW"}},
	{"\xff\x0a", &format{name: "JPEG XL"}},
	{"????JXL \r\n", &format{name: "JPEG XL"}},
	{"????jP  \r\n", &format{name: "JPEG 2000"}},
	{"\xff\x4f\xff\x51", &format{name: "JPEG 2000"}},
	{"8BPS", &format{name: "Photoshop"}},
	{"v/1\x01", &format{name: "OpenEXR"}},
	{"<svg", &format{name: "SVG"}},
	{string(make([]byte, 128)) + "DICM", &format{name: "DICOM"}},
}

// identify returns the format of a file, which is never nil.
func identify(file []byte) (*format, error) {
	if len(file) == 0 {
		return &format{}, fmt.Errorf("%w: the file is empty", ErrDamaged)
	}
	for _, signature := range signatures {
		if !startsLike(file, signature.start) {
			continue
		}
		if signature.format.decode == nil {
			return signature.format, unsupported(signature.format.name)
		}
		if signature.format == heicFormat && hasAVIFBrand(file) {
			return avifFormat, nil
		}
		return signature.format, nil
	}
	if netpbmStart.Match(file) {
		return netpbmFormat, nil
	}
	if startsLike(file, "version https://git-lfs.") {
		return &format{}, fmt.Errorf("%w: it is a Git LFS pointer; `git lfs pull` in its repository fetches the image", ErrNotImage)
	}
	return &format{}, fmt.Errorf("%w: the content is not JPEG, PNG, GIF, BMP, TIFF, WebP, HEIC, AVIF or Netpbm", ErrNotImage)
}

func startsLike(file []byte, start string) bool {
	for i := range len(start) {
		if i == len(file) || (start[i] != '?' && start[i] != file[i]) {
			return false
		}
	}
	return true
}
