package starter

import (
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestFineTuningThawsTheLaterPartOfEveryBase(t *testing.T) {
	known := map[string]string{"DINOv2": "block7_norm1"}
	for _, name := range applications.Names() {
		side := applications.Describe(name).InputSize
		base, err := applications.New(name, layers.Shape{side, side, 3}, applications.Options{})
		testkit.Must(t, err)
		stage := fineTuningFor(base, 600)
		if want, isKnown := known[name]; isKnown && stage.TrainFrom != want {
			t.Errorf("%s trains from %s, want %s", name, stage.TrainFrom, want)
		}
		var trained, total float64
		first := slices.Index(base.Nodes, base.Node(stage.TrainFrom))
		for i, node := range base.Nodes {
			if total += multiplications(node); i >= first {
				trained += multiplications(node)
			}
		}
		if share := trained / total; share < 0.3 || share > 0.75 {
			t.Errorf("%s trains from %s, which is %.2f of its arithmetic", name, stage.TrainFrom, share)
		}
	}
}

func TestFineTuningKeepsToItsBudget(t *testing.T) {
	base, err := applications.New("DINOv2", layers.Shape{224, 224, 3}, applications.Options{})
	testkit.Must(t, err)
	for images := 50; images < 10_000_000; images = images * 3 / 2 {
		stage := fineTuningFor(base, images)
		examples := stage.Epochs * images * 4 / 5
		if stage.StepsPerEpoch > 0 {
			examples = stage.Epochs * stage.StepsPerEpoch * stage.BatchSize
		}
		if examples < min(9*images, usualExamples/2) || examples > 2.1*usualExamples {
			t.Errorf("%d images: %+v learns from %d examples", images, stage, examples)
		}
	}
}

func TestFineTuningTakesTheKeysOfEpochsAndLeavesTheSplits(t *testing.T) {
	cfg, built, said := transfer(t, Options{FineTune: true, Overrides: []string{"augment.vertical_flip=true", "fit.epochs=2"}}, 50, 50)
	stage := cfg.Fit.Stages[0]
	if cfg.Fit.LinearProbe == nil || !stage.KeepIfBetter || stage.Epochs != 2 || !cfg.Augment.VerticalFlip ||
		cfg.Data.ValidationSplit+cfg.Data.TestSplit > 0 || strings.Contains(said, "in epochs") {
		t.Errorf("got %+v and %+v, and was told %q", cfg.Fit, cfg.Data, said)
	}
	testkit.Must(t, builder.Freeze(built.Base, stage.Freezing))
}
