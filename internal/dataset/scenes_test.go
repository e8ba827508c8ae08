package dataset

import (
	"fmt"
	"image"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/draw"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// camera says how the frames of a burst differ.
type camera struct {
	size            int
	shake, pan      float64 // pixels; pan is for each frame
	degrees         float64
	exposure, noise float64
	object          float64                                     // the side of a moving square, as a share of the frame's
	subject         func(number int) func(x, y float64) float64 // nil: landscape
}

var handHeld = camera{size: 64, shake: 2, degrees: 1, exposure: 0.2, noise: 3, object: 0.12}

// landscape returns the level at any place of an endless picture with forms and details, as photos have.
// A frame is 1 wide.
func landscape(number int) func(x, y float64) float64 {
	random := rand.New(rand.NewPCG(uint64(number), 11))
	var lattice [64][64]float64
	for i := range 64 * 64 {
		lattice[i/64][i%64] = random.Float64() - 0.5
	}
	return func(x, y float64) float64 {
		level := 125.0
		for octave, cells := range [...]float64{3, 7, 17} {
			u, v := (x+1)*cells, (y+1)*cells+float64(20*octave)
			column, row := int(u), int(v)
			across := func(row int) float64 {
				return lattice[row%64][column%64]*(float64(column+1)-u) + lattice[row%64][(column+1)%64]*(u-float64(column))
			}
			level += (across(row)*(float64(row+1)-v) + across(row+1)*(v-float64(row))) * float64(90-25*octave)
		}
		return level
	}
}

// film adds frames of a landscape to a folder, named NUMBER_FRAME.jpg.
func (c camera) film(files tree, folder string, number, frames int) tree {
	if c.subject == nil {
		c.subject = landscape
	}
	random, view, size := rand.New(rand.NewPCG(uint64(number), uint64(len(files)))), c.subject(number), float64(c.size)
	within := func(limit float64) float64 { return (2*random.Float64() - 1) * limit }
	for frame := range frames {
		picture := image.NewGray(image.Rect(0, 0, c.size, c.size))
		dx, dy, gain := within(c.shake)+c.pan*float64(frame), within(c.shake), 1+within(c.exposure)
		sin, cos := math.Sincos(within(c.degrees) * math.Pi / 180)
		side := int(c.object * size)
		object := image.Rect(0, 0, side, side).Add(image.Pt(random.IntN(c.size-side), random.IntN(c.size-side)))
		for i := range picture.Pix {
			x, y, level := float64(i%c.size)-size/2, float64(i/c.size)-size/2, 240.0
			if !image.Pt(i%c.size, i/c.size).In(object) {
				level = view((x*cos-y*sin+dx)/size, (x*sin+y*cos+dy)/size)
			}
			picture.Pix[i] = uint8(min(255, max(0, level*gain+random.NormFloat64()*c.noise)))
		}
		files[fmt.Sprintf("%s/%d_%d.jpg", folder, number, frame)] = jpegOf(picture, 90)
	}
	return files
}

// bursts films so many landscapes, for the classes a and b in turn.
func (c camera) bursts(count, frames int) tree {
	files := tree{}
	for number := range count {
		c.film(files, "ab"[number%2:][:1], number, frames)
	}
	return files
}

func burstOf(item Item) string {
	burst, _, _ := strings.Cut(filepath.Base(item.Path), "_")
	return burst
}

// checkBursts checks that each burst is one scene of its own, in one split.
func checkBursts(t *testing.T, d *Dataset) {
	t.Helper()
	places, bursts := map[string]string{}, map[int]string{}
	for _, split := range []*Split{d.Train, d.Validation, d.Test} {
		equal(t, "why "+split.Name+" is optimistic", split.Optimistic, "")
		for _, item := range split.Items {
			burst, place := burstOf(item), fmt.Sprint(split.Name, " as scene ", item.Scene)
			if places[burst] != "" && places[burst] != place || bursts[item.Scene] != "" && bursts[item.Scene] != burst {
				t.Fatalf("%s is in %s, which has burst %q; its own is in %s", item.Path, place, bursts[item.Scene], places[burst])
			}
			places[burst], bursts[item.Scene] = place, burst
		}
	}
}

func TestBurstsStayInOneSplit(t *testing.T) {
	for name, test := range map[string]struct {
		camera
		frames int
	}{
		"still":         {camera{size: 48, noise: 2}, 17},
		"shake":         {camera{size: 32, shake: 2}, 10},
		"moving object": {camera{size: 64, object: 0.2}, 10},
		"large object":  {camera{size: 64, object: 0.34, noise: 3}, 3},
		"exposure":      {camera{size: 40, exposure: 0.4}, 5},
		"slow pan":      {camera{size: 64, pan: 3, shake: 1, noise: 2}, 30},
		"all, 5":        {handHeld, 5},
		"all, 20":       {handHeld, 20},
		"all, large":    {camera{size: 200, shake: 4, degrees: 1, exposure: 0.2, noise: 6, object: 0.15}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			d := open(t, load(t, test.bursts(10, test.frames).write(t), drawnSplits), Options{})
			checkBursts(t, d)
			one := []int{test.frames, test.frames}
			equal(t, "held out", [][]int{d.Validation.Counts(), d.Test.Counts()}, [][]int{one, one})
			equal(t, "scenes and duplicates", [2]int{len(d.Audit.Scenes), len(d.Audit.Duplicates)}, [2]int{10, 0})
		})
	}
}

func TestALongVideoStaysWholeAndTheRestFillsEverySplit(t *testing.T) {
	small := camera{size: 32, shake: 1, exposure: 0.1, noise: 2, object: 0.12}
	files := small.film(small.bursts(36, 1), "a", 99, 1000)
	d := open(t, load(t, files.write(t), drawnSplits), Options{})
	checkBursts(t, d)
	equal(t, "counts", [][]int{d.Train.Counts(), d.Validation.Counts(), d.Test.Counts()}, [][]int{{1008, 10}, {4, 4}, {6, 4}})
}

func TestScenesDependOnContentAlone(t *testing.T) {
	files, renamed := handHeld.bursts(12, 4), tree{}
	for name, content := range files {
		renamed[fmt.Sprintf("%s/%s.jpg", name[:1], fingerprintOf(content))] = content
	}
	splits := func(files tree, threads int) map[Fingerprint]string {
		d, in := open(t, load(t, files.write(t), drawnSplits), Options{Seed: 3, Threads: threads}), map[Fingerprint]string{}
		for _, split := range []*Split{d.Train, d.Validation, d.Test} {
			for _, item := range split.Items {
				in[item.Fingerprint] = split.Name
			}
		}
		return in
	}
	equal(t, "splits", splits(renamed, 5), splits(files, 1))
}

func TestEachSceneIsInOneFold(t *testing.T) {
	root, held := handHeld.bursts(14, 4).write(t), map[int]int{}
	for fold := 1; fold <= 3; fold++ {
		d := open(t, load(t, root, fmt.Sprint(drawnSplits, ", folds: 3, fold: ", fold)), Options{})
		checkBursts(t, d)
		for _, item := range d.Test.Items {
			held[item.Scene]++
		}
	}
	equal(t, "frames of each scene that some fold holds", slices.Collect(maps.Values(held)), slices.Repeat([]int{4}, 12))
}

func TestImagesTooAlikeAreSplitAnywayAndMarked(t *testing.T) {
	const tooAlike = "too alike to keep every scene in one split"
	oneScene := func() tree { return handHeld.film(handHeld.film(tree{}, "a", 1, 20), "b", 1, 20) }
	for name, test := range map[string]struct {
		files  tree
		shared string
	}{
		"the whole set":   {oneScene(), "8 of the 8 test images"},
		"each class":      {handHeld.bursts(2, 20), "8 of the 8 test images"},
		"one class":       {handHeld.film(tree{}.with(20, "b"), "a", 1, 20), "4 of the 8 test images"},
		"but for a stray": {handHeld.film(tree{}.with(20, "b").with(1, "a"), "a", 1, 19), "of the 8 test images"},
	} {
		t.Run(name, func(t *testing.T) {
			root := test.files.write(t)
			d := open(t, load(t, root, drawnSplits), Options{})
			equal(t, "counts", [][]int{d.Validation.Counts(), d.Test.Counts()}, [][]int{{4, 4}, {4, 4}})
			mentions(t, d.Test.Optimistic, tooAlike, test.shared)
			mentions(t, d.Audit.Warnings, "a test score will be optimistic")
			fold := open(t, load(t, root, "train: ., folds: 4, fold: 2"), Options{}).Test
			equal(t, "a fold", fold.Counts(), []int{5, 5})
			mentions(t, fold.Optimistic, tooAlike, "fold images")
		})
	}
	d := open(t, load(t, handHeld.bursts(4, 8).write(t), drawnSplits), Options{})
	equal(t, "with two scenes a class, the test split", fmt.Sprint(d.Test.Counts(), d.Test.Optimistic), "[8 8]")
	mentions(t, d.Validation.Optimistic, tooAlike)
}

func TestStrokesOnOneGroundAreNoScene(t *testing.T) {
	random, files := rand.New(rand.NewPCG(4, 4)), tree{}
	for i := range 300 {
		picture, slant, at, width := image.NewGray(image.Rect(0, 0, 28, 28)), random.Float64()*0.5, 13+2*random.Float64(), 1.5+random.Float64()
		for cell := 4 * 28; cell < 24*28; cell++ {
			picture.Pix[cell] = uint8(255 * min(1, max(0, width-math.Abs(float64(cell%28)-at-slant*float64((cell/28-14)*(i%2*2-1))))))
		}
		files[fmt.Sprintf("%d/%d.png", i%2, i)] = pngOf(picture)
	}
	d := open(t, load(t, files.write(t), drawnSplits), Options{})
	equal(t, "test", fmt.Sprint(d.Test.Counts(), len(d.Audit.Scenes), d.Test.Optimistic), "[30 30] 0")
}

func TestEnlargedGlyphsOfEightPixelsAreNoScene(t *testing.T) {
	for _, side := range []int{8, 32, 64} {
		for name, scaler := range map[string]draw.Scaler{"blocky": draw.NearestNeighbor, "blurred": draw.CatmullRom} {
			random, files := rand.New(rand.NewPCG(4, 4)), tree{}
			for i := range 40 {
				ring, large := image.NewGray(image.Rect(0, 0, 8, 8)), image.NewGray(image.Rect(0, 0, side, side))
				for cell := range ring.Pix {
					if off := math.Abs(math.Hypot((float64(cell%8)-3.5)/1.9, (float64(cell/8)-3.5)/3.2) - 1); off < 0.45 {
						ring.Pix[cell] = uint8((255 - 300*off) * (0.4 + 0.6*random.Float64()))
					}
				}
				scaler.Scale(large, large.Rect, ring, ring.Rect, draw.Src, nil)
				files[fmt.Sprintf("%d/%d.png", i%2, i)] = pngOf(large)
			}
			equal(t, fmt.Sprint(name, " scenes at ", side), len(open(t, load(t, files.write(t), "train: ."), Options{}).Audit.Scenes), 0)
		}
	}
}

func TestDividedScenesAreStillMarked(t *testing.T) {
	d := open(t, load(t, handHeld.bursts(10, 6).write(t), drawnSplits+", divide_scenes: true"), Options{})
	equal(t, "why", strings.HasPrefix(d.Test.Optimistic, "training has the scenes of 12 of the 12"), true)
}

func FuzzDecodeSignatures(f *testing.F) {
	f.Add(encodeSignatures([]photo{{path: "/a.png"}, {path: "/b.png"}}))
	f.Fuzz(func(t *testing.T, file []byte) {
		photos := decodeSignatures(file)
		if len(photos) > 0 && !slices.ContainsFunc(photos, func(p photo) bool { return !filepath.IsAbs(p.path) }) {
			equal(t, "encoded again", encodeSignatures(photos), file)
		}
	})
}

func TestShapesOnANoisyGroundAreNoScene(t *testing.T) {
	for _, side := range []int{24, 64} {
		root := t.TempDir()
		testkit.Must(t, shapes.Draw(root, 25, side, 1))
		equal(t, "scenes", open(t, load(t, root, "train: ."), Options{}).Audit.Scenes, []Scene{})
	}
}

func TestGivenSplitsKeepTheFramesThatTheyShare(t *testing.T) {
	for _, c := range []camera{handHeld, {size: 200, noise: 3}} {
		files := tree{}.with(3, "train/a", "train/b", "test/b")
		c.film(c.film(files, "train/a", 1, 3), "test/a", 1, 2)
		files["train/b/copy.jpg"], files["test/b/photo.png"] = jpegOf(scene(99, 96, 96), 80), pngOf(scene(99, 96, 96))
		root := files.write(t)
		d := open(t, load(t, root, "train: train, test: test"), Options{})
		equal(t, "left out", d.Audit.LeftOut, []Skipped{{root + "/train/b/copy.jpg", string(copyHeldOut)}})
		equal(t, "why", d.Test.Optimistic, "training has the scenes of 2 of the 6 test images, such as "+root+"/test/a/1_0.jpg")
		d = open(t, load(t, root, "train: "+handHeld.film(handHeld.film(tree{}, "a", 2, 1), "b", 3, 1).write(t)+", validation: train, test: test"), Options{})
		mentions(t, d.Test.Optimistic, "validation has the scenes of 3 of the 6")
	}
}

func TestScenesThatAnEarlierRunTrainedOn(t *testing.T) {
	files := handHeld.bursts(10, 4)
	root := files.write(t)
	firstFrames := func(bursts int) (options Options) {
		for number := range bursts {
			options.TrainedOn = append(options.TrainedOn, fingerprintOf(files[fmt.Sprintf("%c/%d_0.jpg", "ab"[number%2], number)]))
		}
		return options
	}
	d := open(t, load(t, root, "train: ., test_split: 0.2"), firstFrames(8))
	checkBursts(t, d)
	equal(t, "tested", []string{burstOf(d.Test.Items[0]), burstOf(d.Test.Items[7])}, []string{"8", "9"})

	d = open(t, load(t, root, "train: ., test_split: 0.2"), firstFrames(10))
	equal(t, "with every scene known", d.Test.Counts(), []int{4, 4})
	mentions(t, d.Test.Optimistic, "8 of the 8 test images")

	listing, err := ListForModel(t.Context(), root, config.Data{})
	testkit.Must(t, err)
	recipe, err := preprocessing.NewRecipe(load(t, root, "").Preprocess)
	testkit.Must(t, err)
	d, err = Open(t.Context(), listing, recipe, firstFrames(3))
	testkit.Must(t, err)
	defer d.Close()
	equal(t, "evaluated", d.Test.Optimistic, "the model was trained on 12 of these 40 images, or on other frames of their scenes")
	d.Test.Optimistic = ""
	checkBursts(t, d)
}

func TestFormat1DrawsItsOwnSplits(t *testing.T) {
	files := camera{size: 200, noise: 3}.film(handHeld.bursts(4, 5), "a", 7, 3)
	files["a/unread.pgm"] = []byte("P2 2 1 255 0 255\n") // a format that the first release skipped
	root := files.write(t)
	for data, want := range map[string]string{ // as the last version without scenes drew them
		"":                    "validation:7_0 7_1 7_2 1_3 3_2 test:2_0 2_3 2_4 1_4 3_0 ",
		", folds: 3, fold: 2": "validation:7_0 7_1 7_2 1_3 fold:0_0 0_1 2_1 3_1 3_2 3_3 ",
	} {
		d, got := open(t, load(t, root, drawnSplits+data), Options{Seed: 5, Format1: true}), ""
		for _, split := range []*Split{d.Validation, d.Test} {
			got += split.Name + ":"
			for _, item := range split.Items {
				got += strings.TrimSuffix(filepath.Base(item.Path), ".jpg") + " "
			}
		}
		equal(t, "splits", got, want)
		equal(t, "why", strings.HasPrefix(d.Test.Optimistic, "training has the scenes of"), true)
	}
}

func TestExclusionsAreCountedAndIdleOnesNamed(t *testing.T) {
	files := tree{"some.txt": []byte("a/00.bmp\na/01.bmp\n"), "none.txt": []byte("00.bmp\n")}.with(5, "a", "b")
	d := open(t, load(t, files.write(t), `train: ., exclude: [some.txt, none.txt, "00.*", "a/01.*", "*.gif"]`), Options{})
	equal(t, "images, excluded and warnings", [3]int{d.Audit.Images, len(d.Audit.Excluded), len(d.Warnings)}, [3]int{7, 3, 2})
	mentions(t, d.Warnings, `none.txt" matches no image`, `"*.gif" matches no image`)
}

func TestCacheMBOfZeroKeepsNothingInMemory(t *testing.T) {
	root := tree{}.with(2, "a", "b").write(t)
	for data, want := range map[string]int{"": 4 * imageValues, ", cache_mb: 0": 0} {
		equal(t, "bytes"+data, len(open(t, load(t, root, "train: ."+data), Options{}).cache.memory), want)
	}
}

// ruledPart returns a part with bright bands and dark bars, as all of its design have, and a grain of its own.
func ruledPart(number int) func(x, y float64) float64 {
	grain := landscape(number)
	return func(x, y float64) float64 {
		return 130 + 45*math.Cos(6*math.Pi*y) + 25*math.Cos(28*y) + 30*math.Cos(2*math.Pi*x) + (grain(x, y)-125)/3
	}
}

func TestPartsOfOneDesignAreNoSceneButTheirFramesAre(t *testing.T) {
	rig := camera{size: 128, exposure: 0.1, noise: 1, subject: ruledPart}
	equal(t, "scenes", open(t, load(t, rig.bursts(60, 1).write(t), "train: ."), Options{}).Audit.Scenes, []Scene{})
	rig.object = 0.12
	checkBursts(t, open(t, load(t, rig.bursts(6, 3).write(t), drawnSplits), Options{}))
}
