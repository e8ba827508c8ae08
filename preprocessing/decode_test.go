package preprocessing

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// refusedBMPs are the files that golang.org/x/image cannot read, with the words that name them.
var refusedBMPs = map[string]string{
	"pal4rle.bmp": "run-length", "pal8rle.bmp": "run-length", "pal8os2.bmp": "OS/2", "rgb16.bmp": "16-bit",
	"rgb16-565.bmp": "bit fields", "rgb16-565pal.bmp": "bit fields", "rgb32bf.bmp": "bit fields",
}

func contentOf(t testing.TB, path string) []byte {
	file, err := os.ReadFile(path)
	testkit.Must(t, err)
	return file
}

func TestOddImagesDecodeToPillowsPixels(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testkit.Data(t, "odd-images"), "*", "*.*"))
	testkit.Must(t, err)
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Ext(path) == ".txt" })
	if len(paths) < 250 {
		t.Fatalf("found %d files, want the whole set", len(paths))
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		words, refused := refusedBMPs[filepath.Base(path)]
		if refused {
			if _, _, err := Decode(contentOf(t, path)); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), words) {
				t.Errorf("%s: got %v, want a refusal that says %q", path, err, words)
			}
		}
		return refused
	})
	for batch := range slices.Chunk(paths, 40) {
		var questions []question
		for _, path := range batch {
			questions = append(questions, question{"decode", nil, config.Args{"path": path}})
		}
		for i, want := range ask(t, questions) {
			name := filepath.Base(batch[i])
			if got, info, err := Decode(contentOf(t, batch[i])); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if gap := largestGap(got.withChannels(3).Data, want.Data); gap > 1 || got.Width != want.Width || info.Width != want.Width {
				t.Errorf("%s: width %d (header %d), want %d; differs by %v levels", name, got.Width, info.Width, want.Width, gap)
			}
		}
	}
}

// variants are lossless ways for Pillow to save an image with EXIF data.
var variants = []config.Args{
	{"file_format": "PNG"}, {"file_format": "TIFF"}, {"file_format": "WEBP", "lossless": true},
	{"file_format": "WEBP", "lossless": true, "frames": 3},
}

func TestOrientationInEveryFormat(t *testing.T) {
	stored := texture(seeded(1), 5, 270, 3)
	var questions []question
	for o := 1; o <= 8; o++ {
		questions = append(questions, question{"upright", stored, config.Args{"orientation": o}})
		for _, variant := range variants {
			args := config.Args{"orientation": o}
			maps.Copy(args, variant)
			questions = append(questions, question{"encode", stored, args})
		}
	}
	var want Pixels
	for i, a := range ask(t, questions) {
		if questions[i].Function == "upright" {
			want = a.Pixels
			continue
		}
		got, info, err := Decode(a.Data)
		if err != nil || !bytes.Equal(got.Data, want.Data) || info.Width != want.Width || got.Height != want.Height {
			t.Errorf("%v: not upright (%+v, error %v)", questions[i], info, err)
		}
		if got, _, err := recipeFor(t, &want, "").PrepareFile(a.Data); err != nil || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("%v: not upright as a model's input, error %v", questions[i], err)
		}
	}
}

func TestFilesThatPillowSaves(t *testing.T) {
	flat := &Pixels{2, 4, 3, bytes.Repeat([]byte{200, 30, 90}, 8)}
	cases := []struct {
		args    config.Args
		want    Info
		refusal string
	}{
		{args: config.Args{"file_format": "JPEG", "orientation": 6}, want: Info{"JPEG", 2, 4, "rgb"}},
		{args: config.Args{"file_format": "JPEG", "mode": "CMYK"}, want: Info{"JPEG", 4, 2, "cmyk"}},
		{args: config.Args{"file_format": "JPEG", "progressive": true}, want: Info{"JPEG", 4, 2, "rgb"}},
		{args: config.Args{"file_format": "MPO", "frames": 2}, want: Info{"JPEG", 4, 2, "rgb"}},
		{args: config.Args{"file_format": "PNG", "mode": "RGBA"}, want: Info{"PNG", 4, 2, "rgba"}},
		{args: config.Args{"file_format": "GIF", "frames": 2}, want: Info{"GIF", 4, 2, "palette"}},
		{args: config.Args{"file_format": "BMP", "mode": "RGBA"}, want: Info{"BMP", 4, 2, "rgb"}},
		{args: config.Args{"file_format": "WEBP"}, want: Info{"WebP", 4, 2, "rgb"}},
		{args: config.Args{"file_format": "TIFF", "compression": "tiff_lzw"}, want: Info{"TIFF", 4, 2, "rgb"}},
		{args: config.Args{"file_format": "TIFF", "mode": "CMYK"}, want: Info{"TIFF", 4, 2, "cmyk"}},
		{args: config.Args{"file_format": "JPEG2000"}, refusal: "JPEG 2000"},
		{args: config.Args{"file_format": "AVIF"}, want: Info{"AVIF", 4, 2, "rgb"}},
	}
	var questions []question
	for _, c := range cases {
		questions = append(questions, question{"encode", flat, c.args})
	}
	for i, file := range ask(t, questions) {
		got, info, err := Decode(file.Data)
		if c := cases[i]; c.refusal != "" {
			if !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%v: got %v, want a refusal that says %q", c.args, err, c.refusal)
			}
		} else if err != nil || info != c.want || got.Width != c.want.Width || largestGap(got.Data, flat.Data) > 4 {
			t.Errorf("%v: got %+v, %v, error %v; want %+v", c.args, info, got, err, c.want)
		}
	}
}

func TestFirstFrameOfAnAnimatedWebP(t *testing.T) {
	p := texture(seeded(2), 40, 60, 3)
	var files []question
	for _, lossless := range []bool{false, true} {
		for _, margin := range []int{0, 7} {
			files = append(files, question{"encode", p, config.Args{"file_format": "WEBP", "frames": 3, "lossless": lossless, "margin": margin}})
		}
	}
	var c comparisons
	for _, file := range ask(t, files) {
		path := filepath.Join(t.TempDir(), "animation.webp")
		testkit.Must(t, os.WriteFile(path, file.Data, 0o600))
		got, _, err := Decode(file.Data)
		testkit.Must(t, err)
		c.add(question{"decode", nil, config.Args{"path": path}}, floatsOf(got), 1)
	}
	c.check(t)
}

var encoders = map[string]func(io.Writer, image.Image) error{
	"JPEG": func(w io.Writer, img image.Image) error { return jpeg.Encode(w, img, &jpeg.Options{Quality: 90}) },
	"GIF":  func(w io.Writer, img image.Image) error { return gif.Encode(w, img, nil) },
	"TIFF": func(w io.Writer, img image.Image) error { return tiff.Encode(w, img, nil) },
	"PNG":  png.Encode,
	"BMP":  bmp.Encode,
}

func encoded(t testing.TB, format string, img image.Image) []byte {
	t.Helper()
	var file bytes.Buffer
	testkit.Must(t, encoders[format](&file, img))
	return file.Bytes()
}

func TestAFileCutInHalfIsDamaged(t *testing.T) {
	for format := range encoders {
		file := encoded(t, format, texture(seeded(1), 64, 64, 3).Image())
		if _, info, err := Decode(file[:len(file)/2]); !errors.Is(err, ErrDamaged) || info.Format != format {
			t.Errorf("%s: got %+v, %v", format, info, err)
		}
	}
}

func TestJPEGWithDataAfterItsEnd(t *testing.T) {
	file := encoded(t, "JPEG", texture(seeded(1), 16, 16, 3).Image())
	want, _, err := Decode(file)
	testkit.Must(t, err)
	got, _, err := Decode(append(file, "a phone's video clip"...))
	if err != nil || !bytes.Equal(got.Data, want.Data) {
		t.Errorf("the pixels differ, error %v", err)
	}
}

func pngClaiming(t *testing.T, width, height uint32) []byte {
	file := encoded(t, "PNG", newPixels(1, 1, 1).Image())
	binary.BigEndian.PutUint32(file[16:], width)
	binary.BigEndian.PutUint32(file[20:], height)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	return file
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		file  string
		kind  error
		words string
	}{
		{"", ErrDamaged, "empty"},
		{"<!DOCTYPE html><title>404</title>", ErrNotImage, "JPEG, PNG"},
		{"BMW models, 2020 to 2024, by price", ErrNotImage, "JPEG, PNG"},
		{"\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic", ErrDamaged, "HEIC"},
		{"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", ErrNotImage, "git lfs pull"},
		{"P1 is the first patient", ErrNotImage, "JPEG, PNG"},
		{"RIFF\xff\x00\x00\x00WEBPVP8 ", ErrDamaged, "cut short"},
		{string(pngClaiming(t, 20_000, 20_000)), ErrTooLarge, "20000x20000"},
		{string(pngClaiming(t, 70_000, 1)), ErrTooLarge, "65535"},
	} {
		_, probeErr := Probe([]byte(c.file))
		_, _, err := Decode([]byte(c.file))
		if !errors.Is(probeErr, c.kind) || !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%.20q: got %v and %v, want %v with %q", c.file, probeErr, err, c.kind, c.words)
		}
	}
}

func TestBlackOnTransparentIsBlackOnWhite(t *testing.T) {
	shape := image.NewNRGBA(image.Rect(0, 0, 3, 1))
	shape.Set(1, 0, color.Black)
	shape.Set(2, 0, color.NRGBA{A: 102})
	got, _, err := Decode(encoded(t, "PNG", shape))
	testkit.Must(t, err)
	if want := []byte{255, 255, 255, 0, 0, 0, 153, 153, 153}; !bytes.Equal(got.Data, want) {
		t.Errorf("got %v, want %v", got.Data, want)
	}
}

func FuzzHeaders(f *testing.F) {
	for format := range encoders {
		f.Add(encoded(f, format, texture(seeded(1), 3, 4, 3).Image()))
	}
	const exif = "MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	f.Add([]byte("\xff\xd8\xff\xe1\x00\x1eExif\x00\x00" + exif))
	f.Add([]byte("RIFF\x34\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x08\x00\x00\x00\x01\x00\x00\x01\x00\x00EXIF\x16\x00\x00\x00" + exif))
	f.Fuzz(func(t *testing.T, file []byte) { testkit.Must(t, checkDecoding(file)) })
}

// checkDecoding holds any file to what its header says, and its error to the four kinds.
func checkDecoding(file []byte) error {
	info, err := Probe(file)
	if err == nil && info.Width*info.Height < 1<<16 {
		var p *Pixels
		if p, _, err = Decode(file); err == nil && (p.check() != nil || p.Width != info.Width || p.Height != info.Height) {
			return fmt.Errorf("the header says %+v, but the pixels are %dx%dx%d", info, p.Height, p.Width, p.Channels)
		}
	}
	kinds := []error{nil, ErrNotImage, ErrUnsupported, ErrDamaged, ErrTooLarge}
	if !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) || strings.Contains(fmt.Sprint(err), "the decoder failed") {
		return fmt.Errorf("the error is a panic, or none of the four kinds: %w", err)
	}
	return nil
}
