package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// emptyImages makes class folders of empty files: choosing a config decodes none.
func emptyImages(t *testing.T, dir string, counts ...int) {
	for class, count := range counts {
		folder := filepath.Join(dir, fmt.Sprint("class", class))
		testkit.Must(t, os.MkdirAll(folder, 0o777))
		for i := range count {
			testkit.Must(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".jpg")), nil, 0o666))
		}
	}
}

func TestTransferFollowsTheSizeOfTheData(t *testing.T) {
	for _, c := range []struct {
		counts   []int
		base     base
		epochs   int
		balanced bool
	}{
		{[]int{10, 12, 8}, resNet50, 100, false},
		{[]int{500, 100}, resNet50, 32, true},
		{[]int{10_000, 10_000}, resNet18, 20, false},
	} {
		dir := filepath.Join(t.TempDir(), "reef", "train")
		emptyImages(t, dir, c.counts...)
		cfg, err := Transfer(t.Context(), dir)
		testkit.Must(t, err)
		if cfg.Name != "reef" || cfg.Fit.Epochs != c.epochs || cfg.Fit.ClassWeight.Balanced != c.balanced || cfg.Data.TestSplit != 0.1 {
			t.Errorf("%v: got the name %q, %+v and %+v", c.counts, cfg.Name, cfg.Fit, cfg.Data)
		}
		built, err := savedmodels.Build(t.Context(), cfg)
		testkit.Must(t, err)
		if _, trained := built.Model.Parameters(); trained != (c.base.features+1)*len(c.counts) || built.Recipe.Interpolation != "bicubic" {
			t.Errorf("%v: %d trained parameters, and the recipe %+v", c.counts, trained, built.Recipe.Preprocess)
		}
	}
}

func TestTransferUsesTheFoldersOwnSplitsAndTheOverrides(t *testing.T) {
	dir := t.TempDir()
	emptyImages(t, filepath.Join(dir, "Train"), 5, 5, 5)
	emptyImages(t, filepath.Join(dir, "test"), 2, 2, 2)
	cfg, err := Transfer(t.Context(), dir, "data.classes=[class0, class2]", "fit.epochs=3")
	testkit.Must(t, err)
	head := cfg.Model.Layers[len(cfg.Model.Layers)-1]
	if cfg.Data.Test != filepath.Join(dir, "test") || cfg.Data.TestSplit != 0 || cfg.Fit.Epochs != 3 || head.Args["units"] != 2 {
		t.Errorf("got %+v, %d epochs and %v", cfg.Data, cfg.Fit.Epochs, head.Args)
	}
}

func TestAnAuditHasTheSplitsOfTransfer(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, shapes.Draw(dir, 3, 16, 1))
	trained, err := Transfer(t.Context(), dir)
	testkit.Must(t, err)
	audited, err := ForAudit(t.Context(), dir)
	testkit.Must(t, err)
	trained.Data.Classes = audited.Data.Classes // the audit lists what Transfer leaves to be found
	if audited.Seed != trained.Seed || !reflect.DeepEqual(audited.Data, trained.Data) {
		t.Errorf("the audit has seed %d and %+v, want %d and %+v", audited.Seed, audited.Data, trained.Seed, trained.Data)
	}
}
