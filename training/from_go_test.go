package training

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestARunWithRelativePathsIsTrainedAgainFromItsConfig(t *testing.T) {
	base := train(t, tinyConfig(t, "fit.epochs=1"), Options{})
	t.Chdir(t.TempDir())
	testkit.Must(t, errors.Join(os.Symlink(shapesDir, "photos"), os.Symlink(base.Dir, "base")))
	cfg := tinyConfig(t, "fit.epochs=1")
	cfg.Data.Train, cfg.Model = "photos", config.Model{From: "base"}
	run := train(t, cfg, Options{})
	stored, err := config.Load(filepath.Join(run.Dir, runfolder.ConfigFile))
	testkit.Must(t, err)
	sameRun(t, run, train(t, stored, Options{}))

	// The first release hashed such a path as it was stated.
	folder := runfolder.Follow(run.Dir, run.Dir)
	saved, err := runfolder.ReadCheckpoint[position](folder)
	testkit.Must(t, err)
	text, err := schema.MarshalJSON(cfg.Model)
	testkit.Must(t, err)
	saved.Identity[modelPart], saved.Groups, saved.Lengths = sha256.Sum256(text), nil, nil
	testkit.Must(t, errors.Join(saved.Write(folder), folder.Write(runfolder.ConfigFile, runfolder.Header(1))))
	cfg.Fit.Epochs = 2
	if resumed := train(t, cfg, Options{Dir: run.Dir, Resume: true}); len(resumed.History) != 2 {
		t.Errorf("got %d epochs", len(resumed.History))
	}
}

func TestMistakesInGoAreErrorsThatNameTheField(t *testing.T) {
	withoutUnits := tinyConfig(t)
	withoutUnits.Model.Layers = layers.Specs(layers.Flatten{}, layers.Dense{})
	negative := Callback{TrainBegin: func(f *Fit) error { f.SetLearningRate(-1); return nil }}
	for want, c := range map[string]struct {
		cfg      *config.Config
		callback Callback
	}{
		"a config is needed":                         {},
		"model.layers.1.Dense.units":                 {cfg: withoutUnits},
		"Options.Callbacks[0] must point to a value": {tinyConfig(t), Callback{State: 3}},
		"at least 0, got -1":                         {tinyConfig(t), negative},
	} {
		if _, err := Train(t.Context(), c.cfg, Options{Dir: t.TempDir(), Callbacks: []Callback{c.callback}}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
