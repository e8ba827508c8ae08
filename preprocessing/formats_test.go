package preprocessing

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// sample is a file that testdata/formats.py wrote, with Pillow's pixels for it.
type sample struct {
	name string
	file []byte
	want Pixels
}

var writtenSamples []sample

func samplesEnding(t testing.TB, endings ...string) []sample {
	if writtenSamples == nil {
		folder := t.TempDir()
		var pixels map[string]Pixels
		testkit.Python(t, "testdata/formats.py", folder, &pixels)
		for _, name := range slices.Sorted(maps.Keys(pixels)) {
			writtenSamples = append(writtenSamples, sample{name, contentOf(t, filepath.Join(folder, name)), pixels[name]})
		}
	}
	found := slices.DeleteFunc(slices.Clone(writtenSamples), func(s sample) bool {
		return !slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(s.name, ending) })
	})
	if len(found) == 0 {
		t.Fatalf("no sample ends with %v", endings)
	}
	return found
}

func TestFormatsEqualPillowAndPillowHEIF(t *testing.T) {
	for ending, format := range map[string]string{".tif": "TIFF", ".heic": "HEIC", ".avif": "AVIF", ".pbm": "Netpbm", ".pgm": "Netpbm", ".ppm": "Netpbm"} {
		for _, s := range samplesEnding(t, ending) {
			got, info, err := Decode(s.file)
			if err != nil {
				t.Errorf("%s: %v", s.name, err)
			} else if gap := largestGap(got.withChannels(3).Data, s.want.Data); gap > 2 || got.Width != s.want.Width ||
				info.Width != got.Width || info.Height != got.Height || info.Format != format {
				t.Errorf("%s: got %+v and a width of %d, want %d; differs by %v levels", s.name, info, got.Width, s.want.Width, gap)
			}
		}
	}
}

// withoutOutput fails the test if anything in the process, such as a C library, prints while run does.
func withoutOutput(t *testing.T, run func()) {
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	testkit.Must(t, err)
	defer log.Close()
	func() {
		for _, stream := range []int{unix.Stdout, unix.Stderr} {
			saved, err := unix.Dup(stream)
			testkit.Must(t, err)
			defer unix.Close(saved)
			testkit.Must(t, unix.Dup2(int(log.Fd()), stream))
			defer func() { testkit.Must(t, unix.Dup2(saved, stream)) }()
		}
		run()
	}()
	if printed := contentOf(t, log.Name()); len(printed) > 0 {
		t.Errorf("this was printed: %.500s", printed)
	}
}

func TestDamagedFilesGiveErrorsInSilence(t *testing.T) {
	samples, r := samplesEnding(t, ".tif", ".heic", ".avif", "m"), seeded(1)
	var faults []error
	withoutOutput(t, func() {
		for _, s := range samples {
			if _, _, err := Decode(s.file[:len(s.file)*2/3]); err == nil {
				faults = append(faults, fmt.Errorf("%s is read without its last third", s.name))
			}
			for range 10 {
				file := bytes.Clone(s.file)
				for range 1 + r.IntN(3) {
					file[r.IntN(min(len(file), pick(r, 600, len(file))))] = byte(r.IntN(256))
				}
				faults = append(faults, checkDecoding(file))
			}
		}
	})
	testkit.Must(t, errors.Join(faults...))
}

func TestAHeaderThatClaimsTooMuchIsRefused(t *testing.T) {
	for _, s := range samplesEnding(t, "turn-1-96.heic", "turn-1-96.avif") {
		for side, want := range map[uint32]error{20_000: ErrTooLarge, 60_000: ErrTooLarge, 200: ErrDamaged} {
			file := bytes.Clone(s.file)
			size := file[bytes.Index(file, []byte("ispe"))+8:]
			binary.BigEndian.PutUint32(size, side)
			binary.BigEndian.PutUint32(size[4:], side)
			if _, _, err := Decode(file); !errors.Is(err, want) {
				t.Errorf("%s with sides of %d: got %v, want %v", s.name, side, err, want)
			}
		}
	}
	for _, s := range samplesEnding(t, "large.avif", "large.heic") { // too little, that is
		file := bytes.Clone(s.file)
		copy(file[bytes.Index(file, []byte("ispe"))+8:], []byte{0, 0, 0, 16, 0, 0, 0, 16})
		if _, _, err := Decode(file); !errors.Is(err, ErrDamaged) || s.name == "large.avif" && !strings.Contains(err.Error(), "4410000") {
			t.Errorf("%s that claims 16x16: got %v, want a damaged image", s.name, err)
		}
	}
	for file, want := range map[string]error{"P5 20000 20000 255 ": ErrTooLarge, "P6 12000 12000 65535 ": ErrDamaged, "P5 1 1 0 x": ErrDamaged} {
		if _, _, err := Decode([]byte(file)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", file, err, want)
		}
	}
}

func TestATIFFStopsBetweenStrips(t *testing.T) {
	ctx := &countedContext{Context: t.Context(), patience: 3}
	_, err := WithDecodedContext(ctx, samplesEnding(t, "RGB-tiff_lzw.tif")[0].file, func(*Pixels) { t.Error("the pixels were used") })
	if !errors.Is(err, context.DeadlineExceeded) || ctx.asked > 6 {
		t.Errorf("got %v after %d questions, want the deadline at once", err, ctx.asked)
	}
}

func TestAJPEGNeedsItsBlocksButNotItsEndMarker(t *testing.T) {
	for _, s := range samplesEnding(t, ".jpg") {
		want, _, err := Decode(s.file)
		testkit.Must(t, err)
		scans := s.file[:len(s.file)-2]
		for _, trailer := range []string{"", "\xff", strings.Repeat("\x00", 3000), "\x00\x00\x01\x0a\x0e\x00\x00\x00Image_UTC_DataSEFT", "\xff\xd8 a second image \xff\xd9"} {
			if got, _, err := Decode(slices.Concat(scans, []byte(trailer))); err != nil || !bytes.Equal(got.Data, want.Data) {
				t.Errorf("%s with %.20q: other pixels, error %v", s.name, trailer, err)
			}
		}
		lastScan := bytes.LastIndex(scans, []byte{0xff, jpegScan})
		for _, file := range [][]byte{scans[:len(scans)-2], scans[:lastScan], slices.Concat(scans[:len(scans)-40], make([]byte, 9000))} {
			if _, _, err := Decode(file); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "cut short") {
				t.Errorf("%s as %d of %d bytes: got %v, want it cut short", s.name, len(file), len(scans), err)
			}
		}
	}
}

func TestABMPsFourthByteOfZeroIsPadding(t *testing.T) {
	for alpha, want := range map[byte][]byte{0: {30, 20, 10, 60, 50, 40}, 255: {255, 255, 255, 60, 50, 40}} {
		const v4HeaderSize = 108
		file, _ := binary.Append([]byte("BM"), binary.LittleEndian, []uint32{0, 0, 14 + v4HeaderSize, v4HeaderSize, 2, 1, 32<<16 | 1})
		file = append(append(file, make([]byte, v4HeaderSize-16)...), 10, 20, 30, 0, 40, 50, 60, alpha)
		if got, _, err := Decode(file); err != nil || !bytes.Equal(got.Data, want) {
			t.Errorf("with a last alpha of %d: got %v, %v; want %v", alpha, got, err, want)
		}
	}
}

func TestTheCasesOfFormats(t *testing.T) {
	for _, name := range []string{"phone.HEIC", "web.avif", "sign.ppm", "face.pgm", "f32.tif", "jpegc.tif"} {
		got, _, err := Decode(contentOf(t, testkit.Data(t, "cases", "formats-refused", name)))
		if err != nil || image.Pt(got.Width, got.Height) != image.Pt(64, 64) || slices.Max(got.Data)-slices.Min(got.Data) < 30 {
			t.Errorf("%s is not a picture of 64 by 64; error %v", name, err)
		}
	}
	want, _, err := Decode(contentOf(t, testkit.Data(t, "cases", "jpeg-no-end-marker", "plain.jpg")))
	testkit.Must(t, err)
	for _, name := range []string{"noeoi.jpg", "panorama.jpg", "zeropad.jpg"} {
		if got, _, err := Decode(contentOf(t, testkit.Data(t, "cases", "jpeg-no-end-marker", name))); err != nil || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("%s differs from plain.jpg; error %v", name, err)
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, s := range samplesEnding(f, "-37.heic", "-37.avif", "grid.heic", "RGBA-420-1.heic", "RGBA-420-1.avif", "lzw.tif", "jpeg.tif", "planes.tif", "m") {
		f.Add(s.file)
	}
	f.Fuzz(func(t *testing.T, file []byte) { testkit.Must(t, checkDecoding(file)) })
}
