package training

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// shapesDir holds 12 images of each of four classes.
var shapesDir string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == childArgument {
		os.Exit(trainAsChild(os.Args[2], os.Args[3]))
	}
	if len(os.Args) > 1 && os.Args[1] == rankArgument {
		os.Exit(trainAsRank(os.Args[2]))
	}
	dir, err := os.MkdirTemp("", "shapes")
	if err == nil {
		err = shapes.Draw(dir, 12, 16, 1)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	shapesDir = dir
	m.Run()
}

const tinyText = `
seed: 3
device: cpu
data: {validation_split: 0.25}
preprocess: {target_size: [16, 16], rescale: 1/255}
model:
  layers:
    - Conv2D: {filters: 6, kernel_size: 3, activation: relu}
    - BatchNormalization
    - MaxPooling2D
    - Dropout: 0.2
    - Flatten
    - Dense: {units: 4, activation: softmax}
compile: {optimizer: adam}
fit: {epochs: 2, batch_size: 8}
`

func tinyConfig(t *testing.T, overrides ...string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(tinyText), append([]string{"data.train=" + shapesDir}, overrides...)...)
	testkit.Must(t, err)
	return cfg
}

func train(t *testing.T, cfg *config.Config, options Options) *Result {
	t.Helper()
	if options.Dir == "" {
		options.Dir = filepath.Join(t.TempDir(), "run")
	}
	result, err := Train(t.Context(), cfg, options)
	testkit.Must(t, err)
	return result
}

func prepare(ctx context.Context, cfg *config.Config) (*job, error) {
	return resolve(ctx, cfg, Options{})
}

// openFit returns a run that is ready for its first stage, and has no folder.
func openFit(t *testing.T, cfg *config.Config) *Fit {
	t.Helper()
	j, err := prepare(t.Context(), cfg)
	testkit.Must(t, err)
	f, err := j.open(t.Context(), Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, f.data.Close()) })
	return f
}

func modelIn(t *testing.T, path string) *layers.Model {
	t.Helper()
	saved, err := savedmodels.Read(path, savedmodels.Options{})
	testkit.Must(t, err)
	return saved.Model
}

// valuesOf returns the weights of the named layers, or of all, end to end.
func valuesOf(model *layers.Model, names ...string) (values []float32) {
	for _, node := range model.Nodes {
		for _, weight := range node.Weights {
			if len(names) == 0 || slices.Contains(names, node.Name) {
				values = append(values, weight.Values...)
			}
		}
	}
	return values
}
