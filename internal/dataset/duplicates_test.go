package dataset

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nfnt/resize"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// duplicatesOf returns each duplicate as its files' sorted names.
func duplicatesOf(d *Dataset) (found []string) {
	for _, duplicate := range d.Audit.Duplicates {
		var names []string
		for _, file := range duplicate.Copies {
			names = append(names, filepath.Base(file.Path))
		}
		found = append(found, strings.Join(slices.Sorted(slices.Values(names)), " "))
	}
	return slices.Sorted(slices.Values(found))
}

func decoded(t *testing.T, path string) image.Image {
	t.Helper()
	file, err := ReadFile(path)
	testkit.Must(t, err)
	pixels, _, err := preprocessing.Decode(file)
	testkit.Must(t, err)
	return pixels.Image()
}

// plant lists real images in a table, with an altered copy of every so many, and returns the data
// set and the pairs that it should find.
func plant(t *testing.T, paths []string, every int, alterations ...func(image.Image) []byte) (*Dataset, []string) {
	t.Helper()
	files, table := tree{}, []byte("filepath,label\n")
	var pairs []string
	for i, path := range paths {
		class := filepath.Base(filepath.Dir(path))
		table = fmt.Appendf(table, "%s,%s\n", path, class)
		if i%every == every-1 {
			name := fmt.Sprintf("~%d.jpg", i)
			files[name] = alterations[len(pairs)%len(alterations)](decoded(t, path))
			table, pairs = fmt.Appendf(table, "%s,%s\n", name, class), append(pairs, filepath.Base(path)+" "+name)
		}
	}
	files["labels.csv"] = table
	return open(t, load(t, files.write(t), "train: labels.csv"), Options{MemoryBudget: NoCache}), pairs
}

func reencoded(quality int) func(image.Image) []byte {
	return func(picture image.Image) []byte { return jpegOf(picture, quality) }
}

func scaledTo(width, height uint, filter resize.InterpolationFunction) func(image.Image) []byte {
	return func(picture image.Image) []byte { return jpegOf(resize.Resize(width, height, picture, filter), 80) }
}

func TestRSMASHasTwoTestImagesThatCopyTrainingImages(t *testing.T) {
	root := testkit.Data(t, "rsmas")
	d := open(t, load(t, t.TempDir(), fmt.Sprintf("train: %q, test: %q", root+"/train", root+"/test")), Options{MemoryBudget: NoCache})
	equal(t, "duplicates", duplicatesOf(d), []string{"T29.jpg hT30.jpg", "T69.jpg aT68.jpg", "T7.jpg T8.jpg"})
	equal(t, "images", [3]int{len(d.Train.Items), len(d.Audit.LeftOut), len(d.Test.Items)}, [3]int{618, 2, 146})
}

func TestPlantedCopiesOfCoralsAreFoundAndNothingElse(t *testing.T) {
	paths, err := Files(testkit.Data(t, "rsmas", "train"))
	testkit.Must(t, err)
	d, want := plant(t, paths, 10, reencoded(40), reencoded(85), scaledTo(128, 128, resize.Bicubic), scaledTo(300, 200, resize.Bilinear), scaledTo(90, 90, resize.Lanczos3))
	equal(t, "duplicates", duplicatesOf(d), slices.Sorted(slices.Values(append(want, "T7.jpg T8.jpg"))))
}

func TestTinyImagesRaiseNoFalseAlarm(t *testing.T) {
	paths, err := Files(testkit.Data(t, "cifar10", "test", "airplane"), testkit.Data(t, "cifar10", "test", "ship"))
	testkit.Must(t, err)
	d, want := plant(t, paths, 50, reencoded(90), scaledTo(64, 64, resize.Lanczos3))
	equal(t, "duplicates", duplicatesOf(d), slices.Sorted(slices.Values(want)))
}

func TestLookAlikesAreNotCopies(t *testing.T) {
	files := tree{}
	marked := func(number int, mark image.Rectangle, paint color.Color) []byte {
		picture := scene(number, 192, 192)
		draw.Draw(picture, mark, image.NewUniform(paint), image.Point{}, draw.Src)
		return jpegOf(picture, 90)
	}
	files["a/part.jpg"] = marked(1, image.Rectangle{}, color.Black)
	files["b/part-with-defect.jpg"] = marked(1, image.Rect(90, 90, 95, 95), color.Black)
	files["a/red.jpg"] = marked(2, image.Rect(40, 40, 140, 140), color.RGBA{200, 0, 0, 255})
	files["b/green.jpg"] = marked(2, image.Rect(40, 40, 140, 140), color.RGBA{0, 102, 98, 255})
	for frame := range 2 * maxVersions {
		files[fmt.Sprintf("a/frame%d.jpg", frame)] = jpegOf(scene(3, 48, 48), 60+frame)
	}
	d := open(t, load(t, files.write(t), "train: ., validation_split: 0.25"), Options{})
	equal(t, "duplicates", duplicatesOf(d), nil)
	equal(t, "the largest scene", len(d.Audit.Scenes[0].Paths), 2*maxVersions)
}

func TestTheFastSignatureEqualsExactAveraging(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	var s shrinker
	for range 200 {
		p := &preprocessing.Pixels{Height: 4 * (1 + random.IntN(40)), Width: 1 + random.IntN(90), Channels: 1 + 2*random.IntN(2)}
		p.Data = make([]uint8, p.Height*p.Width*p.Channels)
		for i := range p.Data {
			p.Data[i] = uint8(random.Uint32())
		}
		got, exact := s.sign(p).gray, s.shrink(p, signatureSide)
		for i, level := range got {
			if difference := float32(level) - (exact[3*i]+exact[3*i+1]+exact[3*i+2])/3; max(difference, -difference) > 0.51 {
				t.Fatalf("%dx%dx%d: cell %d is off by %g", p.Height, p.Width, p.Channels, i, difference)
			}
		}
	}
}

func TestTheSearchFindsCopiesAmongMany(t *testing.T) {
	const count, copies = 30_000, 300
	random := rand.New(rand.NewPCG(6, 6))
	photos, candidates := make([]photo, count), make([]int, count)
	var cells [signatureCells]float32
	for i := range photos {
		slope := random.Float32()*16 - 8 // as in photos, most of the variance lies in few directions
		for at := range cells {
			if cells[at] = 128 + slope*float32(at/signatureSide-8) + random.Float32()*40; i >= count-copies {
				cells[at] = float32(photos[count-1-i].signature.gray[at]) + random.Float32()*3 - 1.5
			}
		}
		photos[i].signature, candidates[i] = signatureOf(&cells), i
	}
	sets := resembling(photos, candidates)
	if len(sets) < copies*99/100 || slices.ContainsFunc(sets, func(set []int) bool { return set[0]+set[1] != count-1 }) {
		t.Errorf("found %d sets, want only the %d planted pairs", len(sets), copies)
	}
}

func FuzzQuantizationTables(f *testing.F) {
	f.Add(jpegOf(scene(1, 8, 8), 90))
	f.Add([]byte("\xff\xd8\xff\xdb\x00\x00\xff\xdb\xff\xff"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if tables := quantizationTables(file); len(tables) > len(file) || tables != "" && !strings.HasPrefix(tables, "\xff\xdb") {
			t.Errorf("got %q", tables)
		}
	})
}
