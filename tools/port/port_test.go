package port

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels/pretrained"
	"github.com/staghorn-ml/staghorn/training"
)

// meaning describes all that a config trains, apart from its paths and its spelling.
func meaning(t *testing.T, cfg *config.Config) string {
	built, err := pretrained.Build(t.Context(), cfg)
	testkit.Must(t, err)
	var nodes []any
	for _, node := range built.Model.Nodes[1:] {
		spec, err := config.SpecOf(node.Class, node.Layer)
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
	text, err := config.MarshalYAML([]any{cfg.Seed, cfg.Data.ValidationSplit, cfg.Data.TestSplit, cfg.Data.Validation != "", cfg.Preprocess, cfg.Augment, cfg.Compile, cfg.Fit, nodes})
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
				written, err := config.Load("../../examples/" + example + ".yaml")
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
	examples, _ := filepath.Glob("../../examples/*.yaml")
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

// around is a script with code in its third line, between the model and its training.
func around(code string) string {
	return "import keras, numpy as np, helper; from keras.layers import *; (x, y), _ = keras.datasets.mnist.load_data()\n" +
		"m = keras.Sequential([Flatten(input_shape=(28, 28)), Dense(10, activation='softmax')]); o = 'sgd'; c = []\n" +
		code + "\nm.compile(o, 'sparse_categorical_crossentropy')\nm.fit(x, y, callbacks=c)\n"
}

var folder = fstest.MapFS{"helper.py": {Data: []byte("class Scaler:\n  def __init__(self, n): self.n = n\n  def on(self, x): return x / self.n\n")}}

func TestWhatIsNotPortedIsNamedAndRefused(t *testing.T) {
	for _, code := range []string{
		"x = np.log(x)", "x = x - x.min()", "x = mystery(x)", "y = y == 5", "x[0] = 0", "m.load_weights('w.h5')", "mystery(m)",
		"m.add(LSTM(3))", "m.add(Dropout(mystery()))", "if mystery(): m.add(Dropout(0.5))", "if mystery(): x /= 255",
		"for _ in mystery(): m.add(Dropout(0.5))", "o = keras.optimizers.Adadelta()", "c.append(keras.callbacks.LambdaCallback())", "x = ) 1",
	} {
		result, err := script(t.Context(), "a.py", []byte(around(code)), folder, Options{})
		testkit.Must(t, err)
		if _, err := config.Parse(result.Config); err == nil || !strings.Contains(err.Error(), "TO DO (line 3)") {
			t.Errorf("%s: got %v from\n%s", code, err, result.Config)
		}
	}
}

func TestNotebookIsFollowed(t *testing.T) {
	for code, want := range map[string]string{
		"!pip install keras\n%load_ext tensorboard\nx = helper.Scaler(255).on(x)": "rescale: 1/255",
		"x = x / 127.5 - 1": "rescale: 1/127.5\n  mean: [1]",
		"i = Input((28, 28, 1)); a = Conv2D(1, 1)(i); m = keras.Model(i, Dense(10)(Flatten()(add([i, a]))))": "Add: {inputs: [input_layer, branch_2]}",
		"m.compile('adam', 'sparse_categorical_crossentropy'); m.fit(x, y, epochs=2)":                        "- {epochs: 1, optimizer: SGD}",
	} {
		notebook, err := json.Marshal(map[string]any{"cells": []any{map[string]any{"cell_type": "code", "source": strings.SplitAfter(around(code), "\n")}}})
		testkit.Must(t, err)
		result, err := script(t.Context(), "a.ipynb", notebook, folder, Options{})
		testkit.Must(t, err)
		if len(result.Problems) > 0 || !strings.Contains(string(result.Config), want) {
			t.Errorf("%s: want %q in\n%s", code, want, result.Config)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	for _, code := range []string{
		"def f(): f()\nf()", "[[[0 for a in range(999)] for b in range(999)] for c in range(999)]",
		"a = [0]\nfor i in range(99): a = a + a", strings.Repeat("(", 500) + "1" + strings.Repeat(")", 500),
	} {
		if _, err := script(t.Context(), "a.py", []byte(code), folder, Options{}); err == nil || !strings.Contains(err.Error(), "line ") {
			t.Errorf("%.40s: got %v", code, err)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add(around("x = x[:100].reshape(-1, 784) / 2; d = {'a': [i for i in (1, 2) if i]}"))
	f.Add(around("def f(a, *b, c=1, **d):\n  with a as b: return f'{c}'\ntry: f(*c)\nfinally: pass"))
	f.Fuzz(func(t *testing.T, code string) {
		result, err := script(t.Context(), "a.py", []byte(code), folder, Options{Data: "absent"})
		if err != nil {
			return
		}
		if _, err := config.Parse(result.Config); (err != nil) != (len(result.Problems) > 0) {
			t.Errorf("got %v from\n%s", err, result.Config)
		}
	})
}
