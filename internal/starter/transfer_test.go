package starter

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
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

// transfer returns the config and the model for a folder with so many images of each class, and what the user is told.
func transfer(t *testing.T, options Options, counts ...int) (cfg *config.Config, built *builder.Built, said string) {
	t.Helper()
	t.Setenv("HF_HUB_OFFLINE", "1")
	dir := filepath.Join(t.TempDir(), "reef", "train")
	emptyImages(t, dir, counts...)
	options.Notify = func(message string) { said += message }
	cfg, err := Transfer(t.Context(), dir, options)
	testkit.Must(t, err)
	built, err = savedmodels.Build(t.Context(), cfg)
	testkit.Must(t, err)
	return cfg, built, said
}

func TestTransferFollowsTheSizeOfTheData(t *testing.T) {
	for _, c := range []struct {
		counts    []int
		base      string
		testShare float64
	}{
		{[]int{2, 2, 2}, "DINOv2", 0},
		{[]int{5000, 49}, "DINOv2", 0},
		{[]int{10_000, 10_000}, "EfficientNetB0", 0.1},
	} {
		cfg, _, said := transfer(t, Options{}, c.counts...)
		if cfg.Name != "reef" || cfg.Fit.LinearProbe == nil ||
			cfg.Data.TestSplit != c.testShare || cfg.Data.ValidationSplit != 0 {
			t.Errorf("%v: got the name %q, %+v and %+v", c.counts, cfg.Name, cfg.Fit, cfg.Data)
		}
		if base := cfg.Model.Layers[0].Name; base != c.base || strings.Contains(said, "--base DINOv2") != (base != "DINOv2") {
			t.Errorf("%v: got the base %s, and was told %q", c.counts, base, said)
		}
	}
}

func TestEveryBaseHasTapsAndSeesTheWholePhoto(t *testing.T) {
	wide := image.NewGray(image.Rect(0, 0, 500, 200))
	draw.Draw(wide, image.Rect(0, 0, 10, 200), image.NewUniform(color.White), image.Point{}, draw.Src)
	known := map[string]string{
		"DINOv2":   "block3_class block3_mean block3_max block6_class block6_mean block6_max block9_class block9_mean block9_max final_norm_class final_norm_mean final_norm_max",
		"ResNet50": "layer1.2.act3_mean layer2.3.act3_mean layer3.5.act3_mean layer4.2.act3_mean",
		"VGG16":    "block3_conv3_mean block4_conv3_mean block5_conv3_mean block5_pool_mean",
	}
	for _, name := range applications.Names() {
		var overrides []string
		if name == "ResNet34" { // its config.json would have to be downloaded
			overrides = []string{"model.layers.0.weights=none", "preprocess.target_size=[224, 224]"}
		}
		cfg, built, _ := transfer(t, Options{Base: strings.ToLower(name), Overrides: overrides}, 2, 2)
		sets := cfg.Fit.LinearProbe.Features
		all := slices.MaxFunc(sets, func(a, b []string) int { return len(a) - len(b) })
		if want, isKnown := known[name]; len(all) < tapDepths || isKnown && strings.Join(all, " ") != want {
			t.Errorf("%s has the taps %q", name, all)
		}
		if slices.ContainsFunc(built.Model.Nodes, (*layers.Node).IsRandom) {
			t.Errorf("%s has a random layer, which a linear probe refuses", name)
		}
		side := applications.Describe(name).InputSize
		input := make([]float32, side*side*3)
		testkit.Must(t, built.Recipe.InputFromImage(input, wide))
		if first, last := input[0], input[len(input)-3]; first <= last {
			t.Errorf("%s: the white edge gives %v, and the black one %v", name, first, last)
		}
	}
}

func TestTapsFollowTheOverridesOfTheBase(t *testing.T) {
	_, built, _ := transfer(t, Options{Overrides: []string{"preprocess.target_size=[112, 280]", "model.layers.0.cut_at=block4"}}, 2, 2)
	if patches := built.Model.Node("block4_mean").Inputs[0].Shape; !slices.Equal(patches, []int{8 * 20, 384}) {
		t.Errorf("the mean is over the shape %v", patches)
	}
}

func TestLongPhotosKeepTheirShape(t *testing.T) {
	for photo, want := range map[[2]int][2]int{{90, 160}: {224, 224}, {40, 100}: {140, 350}, {80, 40}: {322, 154}, {2, 900}: {112, 448}} {
		var file bytes.Buffer
		testkit.Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, photo[1], photo[0]))))
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, fstest.MapFS{"a/1.png": {Data: file.Bytes()}, "b/1.png": {Data: file.Bytes()}}))
		cfg, err := Transfer(t.Context(), dir, Options{})
		testkit.Must(t, err)
		built, err := savedmodels.Build(t.Context(), cfg)
		if testkit.Must(t, err); built.Recipe.TargetSize != want {
			t.Errorf("photos of %v get the size %v, want %v", photo, built.Recipe.TargetSize, want)
		}
	}
}

func TestKeysOfEpochsTakeThePlaceOfTheProbe(t *testing.T) {
	for override, inEpochs := range map[string]bool{"fit.epochs=3": true, "Augment.horizontal_flip=true": true, "compile.optimizer=sgd": true,
		"fit.stages=[{epochs: 1, train_last: 9}]": true, "fit.batch_size=4": false, "data.folds=3": false, "compile.metrics=[accuracy]": false} {
		cfg, built, said := transfer(t, Options{Overrides: []string{override}}, 50, 10)
		if (cfg.Fit.LinearProbe == nil) != inEpochs || (cfg.Data.ValidationSplit > 0) != inEpochs ||
			cfg.Fit.ClassWeight.Balanced != inEpochs || strings.Contains(said, "in epochs") != inEpochs {
			t.Errorf("%s: got %+v and %+v, and was told %q", override, cfg.Fit, cfg.Data, said)
		}
		if _, trained := built.Model.Parameters(); inEpochs && trained != (3*384+1)*2 {
			t.Errorf("%s: %d parameters train", override, trained)
		}
	}
}

func TestThawingTheBaseTrainsInEpochs(t *testing.T) {
	cfg, built, _ := transfer(t, Options{Base: "ResNet18", Overrides: []string{"model.layers.0.train_from=layer4.0.conv1"}}, 10, 10)
	if cfg.Fit.LinearProbe != nil || !built.Model.Node("layer4.0.conv1").Trainable || built.Model.Node("conv1").Trainable {
		t.Errorf("got %+v, or other layers train", cfg.Fit)
	}
}

func TestTransferUsesTheFoldersOwnSplitsAndTheOverrides(t *testing.T) {
	dir := t.TempDir()
	emptyImages(t, filepath.Join(dir, "Train"), 5, 5, 5)
	emptyImages(t, filepath.Join(dir, "test"), 2, 2, 2)
	cfg, err := Transfer(t.Context(), dir, Options{Overrides: []string{"data.classes=[class0, class2]", "fit.epochs=3"}})
	testkit.Must(t, err)
	head := cfg.Model.Layers[len(cfg.Model.Layers)-1]
	listing, err := dataset.List(t.Context(), cfg.Data)
	testkit.Must(t, err)
	if listing.Data.Test != filepath.Join(dir, "test") || cfg.Data.TestSplit != 0 || cfg.Fit.Epochs != 3 || head.Args["units"] != 2 {
		t.Errorf("got %+v, %d epochs and %v", cfg.Data, cfg.Fit.Epochs, head.Args)
	}
}

func TestAnAuditHasTheSplitsOfTransfer(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, shapes.Draw(dir, 3, 16, 1))
	for _, overrides := range [][]string{nil, {"fit.epochs=2"}, {"data.test_split=0.3"}} {
		trained, err := Transfer(t.Context(), dir, Options{Overrides: overrides})
		testkit.Must(t, err)
		audited, err := ForAudit(t.Context(), dir, overrides...)
		testkit.Must(t, err)
		trained.Data.Classes = audited.Data.Classes // the audit lists what Transfer leaves to be found
		if audited.Seed != trained.Seed || !reflect.DeepEqual(audited.Data, trained.Data) {
			t.Errorf("%v: the audit has seed %d and %+v, want %d and %+v", overrides, audited.Seed, audited.Data, trained.Seed, trained.Data)
		}
	}
}
