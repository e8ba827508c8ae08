package dataset

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

const imageValues = 16 * 16 * 3

// pass is all that one epoch delivered.
type pass struct {
	sizes, indices  []int
	images, targets []float32
}

func collect(t *testing.T, s *Split, options BatchOptions) (p pass) {
	t.Helper()
	for batch, err := range s.Batches(t.Context(), options) {
		testkit.Must(t, err)
		p.sizes, p.indices = append(p.sizes, batch.Images.Shape()[0]), append(p.indices, batch.Indices...)
		p.images, p.targets = append(p.images, batch.Images.Floats()...), append(p.targets, batch.Targets...)
	}
	return p
}

func inputOf(t *testing.T, d *Dataset, item Item) []float32 {
	t.Helper()
	file, err := ReadFile(item.Path)
	testkit.Must(t, err)
	input := make([]float32, imageValues)
	testkit.Must(t, d.Recipe.Input(input, file))
	return input
}

func augmenter(t *testing.T, section string) *preprocessing.Augmenter {
	t.Helper()
	c, err := config.Parse([]byte("augment: " + section))
	testkit.Must(t, err)
	a, err := preprocessing.NewAugmenter(c.Augment, 3)
	testkit.Must(t, err)
	return a
}

func TestAnEpochHasEachImageOnceWithItsLabel(t *testing.T) {
	d := open(t, load(t, tree{}.with(11, "a", "b", "c").write(t), "train: .", "preprocess.rescale=1/255"), Options{})
	got := collect(t, d.Train, BatchOptions{Size: 32, Shuffle: true})
	equal(t, "batch sizes", got.sizes, []int{32, 1})
	for at, index := range got.indices {
		target := make([]float32, 3)
		target[index/11] = 1
		equal(t, "target", got.targets[at*3:][:3], target)
		equal(t, "image", got.images[at*imageValues:][:imageValues], inputOf(t, d, d.Train.Items[index]))
	}
	equal(t, "unshuffled", collect(t, d.Train, BatchOptions{Size: 5}).indices, slices.Sorted(slices.Values(got.indices)))
	equal(t, "limited", collect(t, d.Train, BatchOptions{Size: 5, Shuffle: true, Limit: 2}).indices, got.indices[:10])
	equal(t, "an empty split", collect(t, d.Test, BatchOptions{Size: 5}), pass{})
	if slices.Equal(got.indices, collect(t, d.Train, BatchOptions{Size: 32, Shuffle: true, Epoch: 1}).indices) {
		t.Error("two epochs have one order")
	}
}

func TestThreadsAndCacheChangeNothing(t *testing.T) {
	c := load(t, tree{}.with(10, "a", "b").write(t), "train: .")
	options := BatchOptions{Size: 6, Shuffle: true, Epoch: 2, Augmenter: augmenter(t, "{rotation_range: 30, mixup: 0.4}")}
	want := collect(t, open(t, c, Options{Threads: 1}).Train, options)
	for _, budget := range []int64{0, 7*imageValues + 5, 1, NoCache} {
		equal(t, "epoch", collect(t, open(t, c, Options{Threads: 4, MemoryBudget: budget}).Train, options), want)
	}
}

func TestMixUpBlendsImagesAndTargetsAlike(t *testing.T) {
	d := open(t, load(t, tree{}.with(1, "a", "b", "c", "d").write(t), "train: ."), Options{})
	got := collect(t, d.Train, BatchOptions{Size: 4, Augmenter: augmenter(t, "{mixup: 2}")})
	want := make([]float32, 4*imageValues)
	for at, share := range got.targets {
		for i, value := range inputOf(t, d, d.Train.Items[at%4]) {
			want[at/4*imageValues+i] += share * value
		}
	}
	testkit.Close(t, "blend", got.images, want, 1e-6)
	if !slices.ContainsFunc(got.targets, func(share float32) bool { return share > 0.1 && share < 0.9 }) {
		t.Errorf("nothing was mixed: %v", got.targets)
	}
}

func TestStatisticsComeFromTrainingImagesAndValidationIsUntouched(t *testing.T) {
	c := load(t, tree{}.with(6, "a", "b").write(t), "train: ., validation_split: 0.5", "preprocess.featurewise_center=true")
	d := open(t, c, Options{})
	mean := func(s *Split) (sum float64) {
		images := collect(t, s, BatchOptions{Size: 4}).images
		for _, value := range images {
			sum += float64(value) / float64(len(images))
		}
		return max(sum, -sum)
	}
	if mean(d.Train) > 1e-3 || mean(d.Validation) < 0.05 {
		t.Errorf("the means are %g in training and %g in validation; want only the first to be 0", mean(d.Train), mean(d.Validation))
	}
	collect(t, d.Train, BatchOptions{Size: 4, Augmenter: augmenter(t, "{rotation_range: 90}")})
	equal(t, "validation", collect(t, d.Validation, BatchOptions{Size: 1, Limit: 1}).images, inputOf(t, d, d.Validation.Items[0]))
}

func firstError(ctx context.Context, s *Split, each func()) error {
	for _, err := range s.Batches(ctx, BatchOptions{Size: 1}) {
		if err != nil {
			return err
		}
		each()
	}
	return nil
}

func TestStoppingEarlyLeavesNothingRunning(t *testing.T) {
	d := open(t, load(t, tree{}.with(5, "a", "b").write(t), "train: ."), Options{})
	before := runtime.NumGoroutine()
	for range 50 {
		for _, err := range d.Train.Batches(t.Context(), BatchOptions{Size: 2}) {
			testkit.Must(t, err)
			break
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := firstError(ctx, d.Train, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
	mentions(t, firstError(t.Context(), d.Train, func() { testkit.Must(t, d.Close()) }), "closed")
	for start := time.Now(); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatalf("%d goroutines, were %d", runtime.NumGoroutine(), before)
		}
	}
}

func TestTheSpillIsPrivateAndHasNoName(t *testing.T) {
	defer func(usual func(*os.File) int64) { freeBytes = usual }(freeBytes)
	freeBytes = func(*os.File) int64 { return 100 << 30 }
	t.Setenv("STAGHORN_CACHE", t.TempDir())
	d := open(t, load(t, tree{}.with(5, "a", "b").write(t), "train: ."), Options{MemoryBudget: 4 * imageValues})
	info, err := d.cache.spill.Stat()
	testkit.Must(t, err)
	names, err := os.ReadDir(os.Getenv("STAGHORN_CACHE"))
	testkit.Must(t, err)
	equal(t, "memory, size, mode and names", []any{len(d.cache.memory), info.Size(), info.Mode(), len(names)},
		[]any{4 * imageValues, int64(6 * imageValues), os.FileMode(0o600), 0})
}

func TestAFullDiskMeansDecodingAgainAndNeverAStaleImage(t *testing.T) {
	defer func(usual func(*os.File) int64) { freeBytes = usual }(freeBytes)
	freeBytes = func(*os.File) int64 { return diskReserve }
	root := tree{}.with(2, "a", "b").write(t)
	c := load(t, root, "train: .")
	d := open(t, c, Options{MemoryBudget: imageValues})
	equal(t, "held", held(d), []int{0})
	equal(t, "last image", collect(t, d.Train, BatchOptions{Size: 4}).images[3*imageValues:], inputOf(t, d, d.Train.Items[3]))

	tree{"a/00.bmp": photoFile(70), "b/01.bmp": photoFile(71)}.writeTo(t, root)
	mentions(t, firstError(t.Context(), d.Train, func() {}), "b/01.bmp has changed")
	d = open(t, c, Options{MemoryBudget: imageValues})
	equal(t, "the next run", collect(t, d.Train, BatchOptions{Size: 1, Limit: 1}).images, inputOf(t, d, d.Train.Items[0]))
}

// held returns the numbers of the images in the cache.
func held(d *Dataset) (numbers []int) {
	for number := range d.cache.held {
		if d.cache.held[number].Load() {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
