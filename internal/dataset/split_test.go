package dataset

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

const drawnSplits = "train: ., test_split: 0.2, validation_split: 0.25"

func TestSplitsAreSeededAndStratified(t *testing.T) {
	root := tree{}.with(10, "x").with(20, "y").with(3, "z").write(t)
	c := load(t, root, drawnSplits)
	d := open(t, c, Options{Seed: 1, Threads: 1})
	equal(t, "counts", [][]int{d.Train.Counts(), d.Validation.Counts(), d.Test.Counts()}, [][]int{{6, 12, 1}, {2, 4, 1}, {2, 4, 1}})
	equal(t, "with more threads", splitsOf(t, open(t, c, Options{Seed: 1, Threads: 5}), root), splitsOf(t, d, root))
	mentions(t, d.Warnings, "imbalanced: y has 12 training images and z has 1")
	everTested := map[string]bool{}
	for seed := range int64(30) {
		for _, item := range open(t, c, Options{Seed: seed}).Test.Items {
			everTested[item.Path] = true
		}
	}
	equal(t, "images that some seed tests", len(everTested), 33)
}

func TestCopiesLandInOneSplitAndTwoLabelsAreReported(t *testing.T) {
	files := tree{}.with(8, "a", "b")
	files["a/again.jpg"], files["b/mislabelled.bmp"] = files["a/00.bmp"], files["a/01.bmp"]
	files["b/large.png"], files["b/small.jpg"] = pngOf(scene(99, 120, 90)), jpegOf(scene(99, 52, 39), 70)
	root := files.write(t)
	var d *Dataset
	for seed := range int64(12) {
		d = open(t, load(t, root, drawnSplits), Options{Seed: seed})
		in := splitsOf(t, d, root)
		equal(t, "images", len(in), 20)
		equal(t, "splits", [3]string{in["a/again.jpg"], in["b/mislabelled.bmp"], in["b/small.jpg"]}, [3]string{in["a/00.bmp"], in["a/01.bmp"], in["b/large.png"]})
	}
	mentions(t, d.Warnings, "1 photo under two labels", "mislabelled.bmp", "2 photos listed more than once")

	tree{"lists/drop.csv": d.Audit.ExcludeList(root + "/lists")}.writeTo(t, root)
	cleaned := open(t, load(t, root, drawnSplits+", exclude: lists/drop.csv"), Options{})
	equal(t, "after excluding", [2]int{cleaned.Audit.Images, len(cleaned.Audit.Duplicates)}, [2]int{16, 0})
	if splitsOf(t, cleaned, root)["b/large.png"] == "" {
		t.Error("the larger copy was excluded")
	}
}

func TestGivenSplitsAreKeptAndACopyIsLeftOutOfTraining(t *testing.T) {
	files := tree{}.with(5, "train/a", "train/b").with(2, "test/a", "test/b")
	files["train/a/copy.bmp"] = files["test/a/00.bmp"]
	root := files.write(t)
	d := open(t, load(t, root, "train: train, test: test, validation_split: 0.2"), Options{})
	equal(t, "counts", [][]int{d.Train.Counts(), d.Validation.Counts(), d.Test.Counts()}, [][]int{{4, 4}, {1, 1}, {2, 2}})
	equal(t, "left out", d.Audit.LeftOut, []Skipped{{root + "/train/a/copy.bmp", string(copyHeldOut)}})
	equal(t, "leak", d.Audit.Duplicates[0].Leak, true)
	mentions(t, d.Warnings, "left 1 image out of the train split", "copy.bmp")

	d = open(t, load(t, root, "train: train, validation: test, test: ./test/"), Options{})
	equal(t, "one folder for both", [2]int{len(d.Validation.Items), len(d.Test.Items)}, [2]int{4, 0})

	testkit.Must(t, os.CopyFS(root+"/same", os.DirFS(root+"/train")))
	_, err := tryOpen(t, load(t, root, "train: train, test: same"), Options{})
	mentions(t, err, `"a" has no image to train on`, string(copyHeldOut))
}

func TestEvaluationDropsNothing(t *testing.T) {
	root := tree{"a/1.bmp": photoFile(1), "a/2.bmp": photoFile(1)}.write(t)
	listing, err := ListForModel(t.Context(), root, config.Data{Classes: []string{"b", "a"}})
	testkit.Must(t, err)
	recipe, err := preprocessing.NewRecipe(load(t, root, "").Preprocess)
	testkit.Must(t, err)
	d, err := Open(t.Context(), listing, recipe, Options{})
	testkit.Must(t, err)
	defer d.Close()
	equal(t, "counts", [][]int{d.Train.Counts(), d.Test.Counts()}, [][]int{{0, 0}, {0, 2}})
}

func TestWhatAnEarlierRunTrainedOnStaysOutOfTheTestSplit(t *testing.T) {
	root := tree{}.with(15, "a", "b").write(t)
	trained := map[Fingerprint]bool{}
	options := Options{Seed: 2}
	for _, item := range open(t, load(t, root, drawnSplits), Options{Seed: 1}).Train.Items {
		var stored Fingerprint
		testkit.Must(t, stored.UnmarshalText([]byte(item.Fingerprint.String())))
		trained[item.Fingerprint], options.TrainedOn = true, append(options.TrainedOn, stored)
	}
	testkit.Must(t, os.CopyFS(root+"/.old", os.DirFS(root+"/a")))
	d := open(t, load(t, root, drawnSplits), options)
	equal(t, "test counts", d.Test.Counts(), []int{3, 3})

	other := tree{}.with(50, "unused").with(2, "train/a", "train/b").write(t)
	given := open(t, load(t, other, "train: train, test: "+root), options)
	equal(t, "given test counts", given.Test.Counts(), []int{6, 6})
	mentions(t, given.Warnings, "left 18 images out of the test split")
	for _, item := range append(d.Test.Items, given.Test.Items...) {
		if trained[item.Fingerprint] {
			t.Errorf("%s was trained on, and is tested", item.Path)
		}
	}
}

func TestGroupsStayInOneSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	files, table := tree{}, "filepath,label,Patient ID\n"
	for patient := range 20 {
		for _, class := range []string{"a", "b"} {
			files.with(random.IntN(4), fmt.Sprintf("%s/p%d", class, patient))
		}
	}
	for path := range maps.Keys(files) {
		parts := strings.Split(path, "/")
		table += fmt.Sprintf("%s,%s,%s\n", path, parts[0], parts[1])
	}
	images := len(files)
	files["labels.csv"] = []byte(table)
	root := files.write(t)
	for seed := range int64(10) {
		d := open(t, load(t, root, drawnSplits+", group_by: subfolder"), Options{Seed: seed})
		splits, patients := splitsOf(t, d, root), map[string]string{}
		for path, split := range splits {
			patient := strings.Split(path, "/")[1]
			if other, seen := patients[patient]; seen && other != split {
				t.Fatalf("seed %d: %s is in %s and %s", seed, patient, split, other)
			}
			patients[patient] = split
		}
		if share := float64(len(d.Test.Items)) / float64(images); share < 0.13 || share > 0.27 {
			t.Errorf("seed %d: the test split has %.2f of the images, want about 0.2", seed, share)
		}
		byColumn := load(t, root, drawnSplits+", group_by: patient_id", "data.train="+root+"/labels.csv")
		equal(t, "by column", splitsOf(t, open(t, byColumn, Options{Seed: seed}), root), splits)
	}
}

func TestGroupsThatCannotBeDivided(t *testing.T) {
	root := tree{}.with(2, "train/a/p1", "train/a/p2", "train/b/p3", "test/a/p2").write(t)
	d := open(t, load(t, root, "train: train, test: test, group_by: subfolder"), Options{})
	equal(t, "counts", d.Train.Counts(), []int{2, 2})
	mentions(t, d.Warnings, string(groupHeldOut), "the test split has no image of b")
	_, err := tryOpen(t, load(t, root, "train: train, test: test, group_by: subfolder, validation_split: 0.2"), Options{})
	mentions(t, err, "data.validation_split: no image can be held out")
}

func TestDamagedFilesAreNamedSkippedAndKept(t *testing.T) {
	whole := jpegOf(scene(50, 64, 64), 90)
	files := tree{"a/half.jpg": whole[:len(whole)*3/4], "a/empty.jpg": {}, "b/png-inside.JPG": pngOf(scene(51, 9, 5))}.with(2, "a", "b")
	root := files.write(t)
	done := 0
	d := open(t, load(t, root, "train: ."), Options{Progress: func(now, total int) {
		done++
		equal(t, "progress", [2]int{now, total}, [2]int{done, 7})
	}})
	equal(t, "counts", d.Train.Counts(), []int{2, 3})
	equal(t, "formats", d.Audit.Formats, map[string]int{"BMP": 4, "PNG": 1})
	equal(t, "sizes", d.Audit.Sizes, []SizeCount{{16, 16, 4}, {9, 5, 1}})
	equal(t, "skipped", []string{d.Skipped[0].Path, d.Skipped[1].Path}, []string{root + "/a/empty.jpg", root + "/a/half.jpg"})
	mentions(t, d.Warnings, "skipped 2 files", "half.jpg (damaged")
	for name, want := range files {
		got, err := os.ReadFile(root + "/" + name)
		testkit.Must(t, err)
		equal(t, name, got, want)
	}
}

func TestDrawingSplitsOfManyClassesTakesMemoryByTheImage(t *testing.T) {
	const classes, each = 10_000, 5
	photos := make([]photo, classes*each)
	related := relations{inseparable: newPartition(len(photos)), scenes: newPartition(len(photos))}
	for i := range photos {
		if photos[i].label, photos[i].fingerprint = i/each, fingerprintOf(fmt.Append(nil, i)); i%each == 0 {
			related.scenes.join(0, i) // one scene has an image of every class
		}
	}
	listing := &Listing{Classes: make([]string, classes), shares: [splitCount]float64{validation: 0.25, test: 0.2}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	testkit.Must(t, drawSplits(photos, related, listing, Options{}))
	runtime.ReadMemStats(&after)
	var counts [splitCount]int
	for i := range photos {
		counts[photos[i].split]++
	}
	equal(t, "counts", counts, [splitCount]int{3 * classes, classes, classes})
	if perImage := (after.TotalAlloc - before.TotalAlloc) / uint64(len(photos)); perImage > 1000 {
		t.Errorf("took %d bytes for each image", perImage)
	}
}
