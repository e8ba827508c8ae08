package dataset

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// openOnRanks opens a data set on goroutines that stand for ranks, and exchange their findings once.
func openOnRanks(t *testing.T, c *config.Config, ranks int) []*Dataset {
	opened, failures, findings := make([]*Dataset, ranks), make([]error, ranks), make([]Findings, ranks)
	var arrived, done sync.WaitGroup
	arrived.Add(ranks)
	for rank := range ranks {
		done.Go(func() {
			opened[rank], failures[rank] = tryOpen(t, c, Options{MemoryBudget: 9 * imageValues, Share: &Share{rank, ranks, func(own Findings) ([]Findings, error) {
				findings[rank] = own
				arrived.Done()
				arrived.Wait()
				return findings, nil
			}}})
		})
	}
	done.Wait()
	for _, err := range failures {
		testkit.Must(t, err)
	}
	return opened
}

func TestRanksDecodeTheirOwnImagesAndDivideEachBatch(t *testing.T) {
	t.Setenv("STAGHORN_CACHE", t.TempDir())
	files := tree{}.with(10, "a", "b")
	files["b/broken.bmp"], files["b/copy.bmp"] = []byte("BM"), files["b/01.bmp"]
	c := load(t, files.write(t), "train: .")
	whole, ranks := open(t, c, Options{}), openOnRanks(t, c, 3)
	for rank, d := range ranks {
		equal(t, "audit", d.Audit, whole.Audit)
		if kept := held(d); len(kept) < 6 || slices.ContainsFunc(kept, func(number int) bool { return number%3 != rank }) {
			t.Errorf("rank %d keeps %v", rank, kept)
		}
	}
	for epoch := range 5 {
		options := BatchOptions{Size: 10, Shuffle: true, Epoch: epoch, Divided: true}
		for i, batch := range whole.Train.Plan(options) {
			var together []int
			for _, d := range ranks {
				portion := d.Train.Plan(options)[i]
				if together = append(together, portion.Indices...); portion.Whole != batch.Whole || len(portion.Indices) > (batch.Whole+2)/3 {
					t.Errorf("of a batch of %d, a rank has %+v", batch.Whole, portion)
				}
			}
			equal(t, "the portions", slices.Sorted(slices.Values(together)), slices.Sorted(slices.Values(batch.Indices)))
		}
		for _, d := range ranks {
			got := collect(t, d.Train, options)
			for row, index := range got.indices {
				equal(t, "image", got.images[row*imageValues:][:imageValues], inputOf(t, whole, whole.Train.Items[index]))
			}
		}
	}
}

func TestAugmentedPixelsAreTheNearestLevels(t *testing.T) {
	c := load(t, tree{}.with(4, "a", "b").write(t), "train: .", "preprocess.preprocess_input=caffe",
		"augment={rotation_range: 30, brightness_range: [0.5, 2], hue_range: 0.2, cutout: 4, cval: 255, mixup: 1}")
	d := open(t, c, Options{})
	augmenter, err := preprocessing.NewAugmenter(c.Augment, 1)
	testkit.Must(t, err)
	options := BatchOptions{Size: 8, Augmenter: augmenter}
	want, scaling := collect(t, d.Train, options), d.Recipe.PixelScaling()
	options.Pixels = true
	for batch, err := range d.Train.Batches(t.Context(), options) {
		testkit.Must(t, err)
		equal(t, "targets", batch.Targets, want.targets)
		pixels := tf.View[uint8](batch.Images)
		for i, value := range want.images {
			channel := i % 3
			if got := float32(pixels[i+2-2*channel])*scaling.Scale[channel] + scaling.Offset[channel]; math.Abs(float64(got-value)) > 0.501 {
				t.Fatalf("value %d is %v, want %v", i, got, value)
			}
		}
	}
}
