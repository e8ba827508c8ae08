package port

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training"
)

// meaning describes all that a config trains, apart from its paths and its spelling.
func meaning(t *testing.T, cfg *config.Config) string {
	built, err := savedmodels.Build(t.Context(), cfg)
	testkit.Must(t, err)
	cfg = (*config.Config)(built.Config)
	var nodes []any
	for _, node := range built.Model.Nodes[1:] {
		spec, err := schema.SpecOf(node.Class, node.Layer)
		testkit.Must(t, err)
		if strings.HasSuffix(node.Class, "Pooling2D") {
			delete(spec.Args, "strides") // the shape tells
		}
		nodes = append(nodes, spec, node.Shape, node.Trainable && len(node.Weights) > 0)
	}
	for i, filter := range cfg.Preprocess.Filters {
		if filter.Name == "gaussian_blur" && reflect.DeepEqual(filter.Args, config.Args{"kernel_size": []any{5, 5}, "sigma": 0}) {
			cfg.Preprocess.Filters[i].Args = config.Args{"kernel_size": 5}
		}
	}
	if cfg.Preprocess.PreprocessInput == "vgg19" {
		cfg.Preprocess.PreprocessInput = "caffe"
	}
	text, err := schema.MarshalYAML([]any{cfg.Seed, cfg.Data.ValidationSplit, cfg.Data.TestSplit, cfg.Data.Validation != "", cfg.Preprocess, cfg.Augment, cfg.Compile, cfg.Fit, nodes})
	testkit.Must(t, err)
	return strings.ToLower(string(text))
}

func TestTutorialsPortToTheExamples(t *testing.T) {
	for file, examples := range map[string]string{
		"cifar10": "cifar10", "cats_dogs": "cats-dogs", "coral": "coral-cnn coral-vgg19", "rsmas": "rsmas-vgg16 rsmas-vgg16-cut rsmas-xception",
		"food": "pizza-steak-small pizza-steak-augmented pizza-steak food10-plain food10",
	} {
		for i, example := range strings.Fields(examples) {
			t.Run(example, func(t *testing.T) {
				result, err := File(t.Context(), "testdata/"+file+".py", Options{Model: fmt.Sprint(i + 1)})
				testkit.Must(t, err)
				ported, err := config.Parse(result.Config)
				testkit.Must(t, err)
				written, err := config.Load("../../../examples/" + example + ".yaml")
				testkit.Must(t, err)
				got, want := strings.Split(meaning(t, ported), "\n"), strings.Split(meaning(t, written), "\n")
				for line := range want {
					if got[line] != want[line] {
						t.Fatalf("got %s, want %s, from\n%s", got[line], want[line], result.Config)
					}
				}
			})
		}
	}
}

func TestEveryExampleTakesAStep(t *testing.T) {
	drawn := t.TempDir()
	testkit.Must(t, shapes.Draw(drawn, 50, 32, 1))
	photos, _ := filepath.Glob(drawn + "/*/*.png")
	examples, _ := filepath.Glob("../../../examples/*.yaml")
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		t.Run(filepath.Base(example), func(t *testing.T) {
			cfg, err := config.Load(example, "preprocess.target_size=48", "compile.optimizer.learning_rate=1e-12", // random bases diverge easily
				"fit.epochs=1", "fit.batch_size=2", "fit.steps_per_epoch=1", "fit.validation_steps=1")
			testkit.Must(t, err)
			if base := cfg.Model.Layers[0]; base.Args["weights"] != nil {
				base.Args["weights"], cfg.Preprocess.TargetSize = "none", [2]int{32, 32}
			}
			classes, folder := max(2, cfg.Model.Layers[len(cfg.Model.Layers)-1].Args["units"].(int)), t.TempDir()
			for i := range 3 * classes {
				class := filepath.Join(folder, fmt.Sprint(i%classes))
				testkit.Must(t, os.MkdirAll(class, 0o777))
				testkit.Must(t, os.Link(photos[i], filepath.Join(class, fmt.Sprint(i, ".png"))))
			}
			cfg.Data = config.Data{Train: folder, ValidationSplit: 0.2}
			result, err := training.Train(t.Context(), cfg, training.Options{Dir: filepath.Join(t.TempDir(), "run")})
			testkit.Must(t, err)
			if len(result.Scores.Classes) != classes {
				t.Errorf("scored %q, want %d classes", result.Scores.Classes, classes)
			}
		})
	}
}
