package training

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"gonum.org/v1/gonum/mat"
)

const whitened = "model.layers.0={Conv2D: {filters: 24, kernel_size: 2, kernel_initializer: {Whitening: {epsilon: 1e-9}}, name: white, trainable: false}}"

func TestWhiteningDecorrelatesPatches(t *testing.T) {
	f := openFit(t, tinyConfig(t, whitened))
	patches, err := f.samplePatches(t.Context(), 2, 2)
	testkit.Must(t, err)
	kernel := mat.NewDense(12, 24, nil)
	for at, value := range valuesOf(f.Model, "white")[:12*24] {
		kernel.Set(at/24, at%24, float64(value))
	}
	var outputs, moments mat.Dense
	outputs.Mul(patches, kernel)
	moments.Mul(outputs.T(), &outputs)
	count, _ := patches.Dims()
	for a := range 24 {
		for b := range 24 {
			want := 0.0
			if a/2 == b/2 {
				want = float64(1 - 2*((a+b)%2))
			}
			if got := moments.At(a, b) / float64(count); math.Abs(got-want) > 1e-2 {
				t.Errorf("the mean product of filters %d and %d is %.3f, want %v", a, b, got, want)
			}
		}
	}
}

func TestWhiteningIsKeptInTheConfigAndLeftOutOfExports(t *testing.T) {
	first := train(t, tinyConfig(t, whitened), Options{})
	exported := modelIn(t, filepath.Join(first.Dir, runfolder.H5File))
	if exported.Nodes[1].Weights[0].Whitens() {
		t.Error("the H5 file names an initializer that Keras lacks")
	}
	resolved, err := config.Load(filepath.Join(first.Dir, runfolder.ConfigFile))
	testkit.Must(t, err)
	if !slices.Equal(valuesOf(openFit(t, resolved).Model, "white"), valuesOf(exported, "white")) {
		t.Error("the run's config.yaml gives another whitening kernel")
	}
}

func TestWhiteningElsewhereIsRefused(t *testing.T) {
	for override, want := range map[string]string{
		"model.layers.1={Conv2D: {filters: 4, kernel_size: 1, kernel_initializer: Whitening}}":  "takes the image itself",
		"model.layers.0={Conv2D: {filters: 25, kernel_size: 2, kernel_initializer: Whitening}}": "12 values and 25 filters",
		"model.layers.5.kernel_initializer=Whitening":                                           "for a convolution's kernel",
		"model.layers.5.kernel_initializer=Dirac":                                               "for a convolution's kernel",
	} {
		if _, err := prepare(t.Context(), tinyConfig(t, override)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", override, err, want)
		}
	}
}
