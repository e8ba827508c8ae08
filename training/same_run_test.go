package training

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

var drawnConfigs = flag.Int("configs", 160, "the configs that TestARunsConfigGivesTheSameRun draws; it trains a tenth of them")

// statement is one thing that a config can say: as an override and, where that differs, as a Go user would.
type statement struct {
	override string
	inGo     func(*config.Config)
}

// statements holds groups, of each of which a config takes at most one.
var statements = [][]statement{
	{{"preprocess.target_size=256", func(c *config.Config) { c.Preprocess.TargetSize = [2]int{256, 256} }}},
	{{"preprocess.interpolation=nearest", func(c *config.Config) { c.Preprocess.Interpolation = "nearest" }}, {"preprocess.interpolation=bicubic", nil}},
	{{"preprocess.resize_mode=stretch", func(c *config.Config) { c.Preprocess.ResizeMode = "stretch" }}, {"preprocess.resize_mode=pad", nil}},
	{{"preprocess.filters=[]", func(c *config.Config) { c.Preprocess.Filters = []config.Spec{} }},
		{"preprocess.filters=[clahe]", func(c *config.Config) { c.Preprocess.Filters = []config.Spec{config.Named("clahe", nil)} }}},
	{{"preprocess.rescale=1/128", func(c *config.Config) { c.Preprocess.Rescale = 1.0 / 128 }}, {"preprocess.rescale=null", nil},
		{"preprocess.preprocess_input=none", nil}},
	{{"preprocess.samplewise_center=true", func(c *config.Config) { c.Preprocess.SamplewiseCenter = true }}, {"preprocess.samplewise_center=false", nil}},
	{{"preprocess.mean=[]", func(c *config.Config) { c.Preprocess.Mean = []float64{} }}, {"preprocess.mean=[0.1]", nil}},
	{{"preprocess.featurewise_std_normalization=true", nil}, {"preprocess.featurewise_center=false", nil}},
	{{"augment={zoom_range: 0.25, random_resized_crop: false}", nil},
		{"augment={mixup: 0.2, width_shift_range: [-1, 1]}", func(c *config.Config) {
			c.Augment = config.Augment{MixUp: 0.2, WidthShiftRange: config.Shift{Choices: []float64{-1, 1}}}
		}}},
	{{"seed=-7", func(c *config.Config) { c.Seed = -7 }}},
	{{"data.test_split=0.25", func(c *config.Config) { c.Data.TestSplit = 0.25 }}, {"data.cache_mb=0", nil}},
	{{"compile.optimizer={AdamW: {weight_decay: 0}}", func(c *config.Config) { c.Compile.Optimizer = config.Named("AdamW", config.Args{"weight_decay": 0}) }},
		{"compile.optimizer={Muon: {weight_decay: 0, nesterov: false}}", nil}, {"compile.optimizer={SGD: {lr: {CosineDecay: 1e-5}, momentum: 0.9}}", nil}},
	{{"compile.loss={categorical_crossentropy: {label_smoothing: 0.1}}", nil}, {"compile.metrics=[auc, {TopKCategoricalAccuracy: 2}]", nil},
		{"compile.metrics=[]", func(c *config.Config) { c.Compile.Metrics = nil }}},
	{{"fit.shuffle=false", func(c *config.Config) { c.Fit.Shuffle = false }}, {"fit.feature_cache_mb=0", func(c *config.Config) { c.Fit.FeatureCacheMB = 0 }}},
	{{"fit.class_weight={ring: 2}", func(c *config.Config) { c.Fit.ClassWeight.ByClass = map[string]float64{"ring": 2} }}, {"fit.class_weight=balanced", nil}},
	{{"fit.callbacks=[{EarlyStopping: {baseline: 0, restore_best_weights: true}}]", nil},
		{"fit.stages=[{epochs: 1, lr: 0.01}]", func(c *config.Config) { c.Fit.Stages = []config.Stage{{Epochs: 1, LearningRate: 0.01}} }}},
}

// drawConfig returns one config twice: all in YAML, and completed in Go.
func drawConfig(t *testing.T, random *rand.Rand, model string) (inYAML, inGo *config.Config) {
	all := []string{"data.train=" + shapesDir, "data.validation_split=0.25", "device=cpu"}
	some := slices.Clone(all)
	var changes []func(*config.Config)
	for _, group := range statements {
		if at := random.IntN(3 * len(group)); at < len(group) {
			if all = append(all, group[at].override); group[at].inGo == nil {
				some = append(some, group[at].override)
			} else {
				changes = append(changes, group[at].inGo)
			}
		}
	}
	inYAML, err := config.Parse([]byte(model), all...)
	testkit.Must(t, err)
	inGo, err = config.Parse([]byte(model), some...)
	testkit.Must(t, err)
	for _, change := range changes {
		change(inGo)
	}
	return inYAML, inGo
}

// resolvedText returns the config.yaml that a config leads to, or "" if it is refused.
func resolvedText(t *testing.T, cfg *config.Config) string {
	j, err := prepare(t.Context(), cfg)
	if err != nil {
		return ""
	}
	text, err := schema.MarshalYAML(j.cfg)
	testkit.Must(t, err)
	return string(text)
}

// productsOf returns all that tells one run from another.
func productsOf(t *testing.T, run *Result) []string {
	saved, err := savedmodels.Read(run.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	recipe, err := schema.MarshalYAML(saved.Preprocess)
	testkit.Must(t, err)
	parts := []string{string(recipe), fmt.Sprint(valuesOf(saved.Model))}
	for _, name := range []string{"config.yaml", "splits.csv", "metrics.json"} {
		text, err := os.ReadFile(filepath.Join(run.Dir, name))
		testkit.Must(t, err)
		parts = append(parts, string(text))
	}
	return parts
}

func TestARunsConfigGivesTheSameRun(t *testing.T) {
	const head = "GlobalMaxPooling2D, Dense: {units: 4, activation: softmax, bias_initializer: ones, kernel_regularizer: l2}"
	const application = "MobileNetV2: {alpha: 0.1, weights: %q, trainable: false}, "
	everyStep := []string{"fit.epochs=1", "preprocess={target_size: 32, interpolation: bilinear, resize_mode: crop, crop_fraction: 0.9, " +
		"filters: [gaussian_blur: 3], rescale: 1/255, samplewise_center: true, featurewise_center: true}"}
	saved := train(t, tinyConfig(t, everyStep...), Options{}).Dir
	weights := train(t, tinyConfig(t, append(everyStep, "model.layers=["+fmt.Sprintf(application, "none")+head+"]")...), Options{}).Dir
	models := []string{
		"{preprocess: {target_size: 16}, model: {layers: [Conv2D: {filters: 2, kernel_size: 3, use_bias: false}, LayerNormalization, Dropout: 0, " + head + "]}}",
		fmt.Sprintf("model: {from: %q}", saved),
		fmt.Sprintf("model: {from: %q, cut_at: max_pooling2d, trainable: false, train_batch_norm: true, layers: [%s]}", saved, head),
		"model: {layers: [" + fmt.Sprintf(application, weights) + head + "]}",
	}
	random, accepted := rand.New(rand.NewPCG(1, 1)), make([]int, len(models))
	for i := range *drawnConfigs {
		model := i % len(models)
		inYAML, inGo := drawConfig(t, random, models[model])
		want := resolvedText(t, inYAML)
		if got := resolvedText(t, inGo); got != want {
			t.Fatalf("Go gives\n%s\nand YAML\n%s", got, want)
		}
		if want == "" {
			continue
		}
		again, err := config.Parse([]byte(want))
		testkit.Must(t, err)
		if got := resolvedText(t, again); got != want {
			t.Fatalf("this config.yaml\n%s\nresolves to\n%s", want, got)
		}
		if accepted[model]++; accepted[model]%10 == 1 {
			first := train(t, inGo, Options{})
			again, err = config.Load(filepath.Join(first.Dir, "config.yaml"))
			if testkit.Must(t, err); !slices.Equal(productsOf(t, train(t, again, Options{})), productsOf(t, first)) {
				t.Fatalf("training this config.yaml gives another run:\n%s", want)
			}
			train(t, again, Options{Dir: first.Dir, Resume: true})
		}
	}
	if slices.Min(accepted) < *drawnConfigs/len(models)/4 {
		t.Errorf("only %v of the configs were accepted", accepted)
	}
}

func TestFoldsKeepAStepTurnedOff(t *testing.T) {
	saved := train(t, tinyConfig(t, "fit.epochs=1", "preprocess.filters=[clahe]"), Options{}).Dir
	run := train(t, tinyConfig(t, fmt.Sprintf("model={from: %q}", saved), "fit.epochs=1", "preprocess.filters=[]", "data.folds=2"), Options{})
	fold, err := savedmodels.Read(filepath.Join(run.Dir, "folds/1"), savedmodels.Options{})
	if testkit.Must(t, err); len(fold.Preprocess.Filters) > 0 {
		t.Errorf("the fold has the filters %v, want none", fold.Preprocess.Filters)
	}
}
