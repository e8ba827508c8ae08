package training

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// cachedExtractor returns the extractor of a config's frozen prefix, with the cache of the environment.
func cachedExtractor(t *testing.T, cfg *config.Config) *extractor {
	t.Helper()
	f := openFit(t, cfg)
	e := f.newExtractor(f.stage().frozenEnd(f.Model))
	t.Cleanup(e.close)
	e.useCache(f.featureCache)
	return e
}

// computes reports whether the prefix has to run for a config's training images.
func computes(t *testing.T, cfg *config.Config) bool {
	t.Helper()
	e := cachedExtractor(t, cfg)
	features, err := e.matrix(t.Context(), e.data.Train, func(int, int) {})
	testkit.Must(t, err)
	features.Free()
	return e.predictor != nil
}

func TestFeaturesAreKeptByContentBaseAndRecipe(t *testing.T) {
	base, other := train(t, tinyConfig(t), Options{}), train(t, tinyConfig(t, "fit.epochs=1"), Options{})
	testkit.FeatureCache(t)
	train(t, tinyConfig(t, onTopOf(base)...), Options{})

	moved := filepath.Join(t.TempDir(), "moved")
	testkit.Must(t, os.CopyFS(moved, os.DirFS(shapesDir)))
	files, err := filepath.Glob(filepath.Join(moved, "*", "*"))
	testkit.Must(t, err)
	testkit.Must(t, os.Rename(files[0], filepath.Join(filepath.Dir(files[len(files)-1]), "relabelled"+filepath.Ext(files[0]))))
	for _, c := range []struct {
		overrides []string
		computed  bool
	}{
		{onTopOf(base, "data.train="+moved), false},
		{onTopOf(base, "data.folds=3", "data.fold=2", "seed=9", "fit.batch_size=5"), false},
		{onTopOf(other), true},
		{onTopOf(base, "model.cut_at=batch_normalization"), true},
		{onTopOf(base, "preprocess.samplewise_center=true"), true},
	} {
		if computed := computes(t, tinyConfig(t, c.overrides...)); computed != c.computed {
			t.Errorf("%v: the base ran: %v, want %v", c.overrides, computed, c.computed)
		}
	}
	edited, err := os.ReadFile(files[1])
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(files[1], append(edited, 0), 0o666))
	if !computes(t, tinyConfig(t, onTopOf(base, "data.train="+moved, "data.validation_split=0")...)) {
		t.Error("the base did not run for a changed file")
	}
}

func TestTheCacheOnDiskChangesNoResult(t *testing.T) {
	base := train(t, tinyConfig(t), Options{})
	overrides := onTopOf(base, "data.test_split=0.25", "model.layers.2={Dense: {units: 4, kernel_regularizer: l2}}")
	want := train(t, tinyConfig(t, overrides...), Options{})
	check := func(state string, more ...string) (said string) {
		t.Helper()
		got := train(t, tinyConfig(t, append(more, overrides...)...), Options{Notify: func(message string) { said += message }})
		testkit.Close(t, state+": the head", valuesOf(modelIn(t, got.Dir), "dense"), valuesOf(modelIn(t, want.Dir), "dense"), 1e-5)
		testkit.Close(t, state+": the loss", []float32{float32(got.Scores.Loss)}, []float32{float32(want.Scores.Loss)}, 1e-5)
		for _, name := range []string{runfolder.SplitsFile, runfolder.SignaturesFile} {
			a, errA := os.ReadFile(filepath.Join(got.Dir, name))
			b, errB := os.ReadFile(filepath.Join(want.Dir, name))
			if testkit.Must(t, errors.Join(errA, errB)); !slices.Equal(a, b) {
				t.Errorf("%s: %s differs", state, name)
			}
		}
		return said
	}
	cache := testkit.FeatureCache(t)
	check("empty")
	size := cache.Size()
	check("full")
	check("read for each batch", "fit.feature_cache_mb=0")
	entries, err := filepath.Glob(filepath.Join(cache.Dir, "*", "*"))
	testkit.Must(t, err)
	for i := 0; i < len(entries); i += 3 {
		testkit.Must(t, os.Truncate(entries[i], int64(i)))
	}
	if check("damaged"); size == 0 || cache.Size() != size {
		t.Errorf("the cache had %d bytes, and has %d", size, cache.Size())
	}
	t.Setenv("STAGHORN_CACHE", entries[0]) // no folder can be made there
	if said := check("unusable"); strings.Count(said, "features are not kept") != 1 {
		t.Errorf("the run said %q", said)
	}
}

func TestStaleFeaturesFailTheRunAndAreDeleted(t *testing.T) {
	base := train(t, tinyConfig(t), Options{})
	testkit.FeatureCache(t)
	checkStale(t, tinyConfig(t, onTopOf(base)...))
	checkStale(t, tinyConfig(t, onTopOf(base, "model.layers=[Flatten, {Dense: 4}]", "fit={linear_probe: {}}", "data.validation_split=0")...))
}

func checkStale(t *testing.T, cfg *config.Config) {
	t.Helper()
	e := cachedExtractor(t, cfg)
	testkit.Must(t, e.onDisk.Reserve(e.images()))
	for _, image := range e.images() {
		testkit.Must(t, e.onDisk.Put(image, runfolder.BytesOf(slices.Repeat([]float32{float32(image[0]), float32(image[1])}, e.size()/2))))
	}
	if _, err := Train(t.Context(), cfg, Options{Dir: t.TempDir()}); !errors.Is(err, errStaleFeatures) {
		t.Errorf("got %v", err)
	}
	train(t, cfg, Options{})
}

func TestFeaturesBeyondTheLimitAreNotKept(t *testing.T) {
	cfg := tinyConfig(t, "preprocess.target_size=[64, 64]", "model.layers=[{Conv2D: {filters: 8, kernel_size: 1, trainable: false}}, Flatten, {Dense: 4}]")
	testkit.FeatureCache(t)
	for limit, kept := range map[int]bool{6: false, 7: true} { // 48 images of 132 kB
		t.Setenv(featurecache.LimitVariable, fmt.Sprint(limit))
		if e := cachedExtractor(t, cfg); (e.onDisk != nil) != kept {
			t.Errorf("with %d MB they are kept: %v", limit, !kept)
		}
	}
}
