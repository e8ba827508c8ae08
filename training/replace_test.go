package training

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

func TestAForcedRunLeavesTheEarlierOneUntilItIsWhole(t *testing.T) {
	first := train(t, tinyConfig(t, "fit.callbacks=[ModelCheckpoint, TensorBoard]"), Options{})
	old, mine := valuesOf(modelIn(t, first.Dir)), filepath.Join(first.Dir, "figures/paper.svg")
	testkit.Must(t, os.WriteFile(mine, nil, 0o666))
	cfg := tinyConfig(t, "model={from: "+first.Dir+"}")
	want := train(t, cfg, Options{})

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := Train(ctx, cfg, Options{Dir: first.Dir, Force: true, Callbacks: []Callback{{EpochEnd: func(*Fit) error { interrupt(); return nil }}}})
	if interrupted, ok := errors.AsType[*Interrupted](err); !ok || interrupted.Dir != first.Dir {
		t.Fatalf("got %v, want an interruption of %s", err, first.Dir)
	}
	if !slices.Equal(valuesOf(modelIn(t, first.Dir)), old) {
		t.Error("the earlier model changed")
	}
	longer := tinyConfig(t, "model={from: "+first.Dir+"}", "fit.epochs=9")
	checkpoint := filepath.Join(first.Dir, ".replacement", runfolder.CheckpointFile)
	for range 2 { // with the checkpoint, and as if killed before it
		if _, err := Train(t.Context(), longer, Options{Dir: first.Dir, Resume: true}); err == nil || !strings.Contains(err.Error(), "earlier run still stands") {
			t.Errorf("other epochs got %v", err)
		}
		_ = os.Rename(checkpoint, checkpoint+".away") // the second time it is gone
	}
	testkit.Must(t, os.Rename(checkpoint+".away", checkpoint))
	sameRun(t, train(t, cfg, Options{Dir: first.Dir, Resume: true}), want)
	for name, want := range map[string]bool{"figures/paper.svg": true, "checkpoints/model.h5": false, "tensorboard": false, ".replacement": false} {
		if _, err := os.Stat(filepath.Join(first.Dir, name)); (err == nil) != want {
			t.Errorf("%s: got %v, want it there: %v", name, err, want)
		}
	}
}

func TestSaveCarriesTheStatedMetricsAndReplacesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "mine.h5"), nil, 0o666))
	save := Callback{EpochEnd: func(f *Fit) error {
		for name, want := range map[string]string{"mine.h5": "never replaced", "m.pt": "not as .pt"} {
			if err := f.Save(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", name, err, want)
			}
		}
		return f.Save(filepath.Join(dir, "saved.keras"))
	}}
	run := train(t, tinyConfig(t, "compile.metrics=[AUC, {TopKCategoricalAccuracy: {k: 2}}, Recall]"), Options{Callbacks: []Callback{save}})
	for _, path := range []string{run.Dir, filepath.Join(dir, "saved.keras")} {
		saved, err := savedmodels.Read(path, savedmodels.Options{})
		testkit.Must(t, err)
		if got := saved.Compile.Metrics; len(got) != 4 || len(got[3].Args) != 2 || got[1].Name != "AUC" || got[2].Args["k"] != 2 {
			t.Errorf("%s has the metrics %v", path, got)
		}
	}
}

func TestNewFoldsKeepTheFormatOfTheirRun(t *testing.T) {
	old := train(t, tinyConfig(t, "fit.epochs=1"), Options{}).Dir
	testkit.Must(t, os.WriteFile(filepath.Join(old, runfolder.ConfigFile), runfolder.Header(1), 0o666))
	run := train(t, tinyConfig(t, "fit.epochs=1", "data.folds=2"), Options{SplitLike: old})
	if format, err := runfolder.FormatOf(filepath.Join(run.Dir, "folds/2")); format != 1 {
		t.Errorf("got format %d and %v, want 1", format, err)
	}
}
