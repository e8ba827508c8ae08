package network

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// knownModels returns the applications, and the example configs' models that have no base.
func knownModels(t *testing.T) map[string]*layers.Model {
	models := map[string]*layers.Model{}
	for _, name := range append(applications.Names(), "timm ResNet50") {
		plain, timm := strings.CutPrefix(name, "timm ")
		model, err := applications.New(plain, layers.Shape{224, 224, 3}, applications.Options{Classes: 10, Timm: timm})
		must(t, err)
		models[name] = model
	}
	paths, err := filepath.Glob("../../../examples/*.yaml")
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		cfg, err := config.Parse(text)
		must(t, err)
		if slices.ContainsFunc(cfg.Model.Layers, func(spec config.Spec) bool { return models[spec.Name] != nil }) {
			continue
		}
		size := cfg.Preprocess.TargetSize
		model, err := layers.NewModel("model", layers.Shape{size[0], size[1], 3})
		must(t, err)
		for _, spec := range cfg.Model.Layers {
			_, err := model.Add(spec)
			must(t, err)
		}
		models[filepath.Base(path)] = model
	}
	return models
}

func TestHowKnownModelsAreFused(t *testing.T) {
	models := knownModels(t)
	// The fused steps, and the layers with a stock op before the logits: in prediction, then in training.
	for name, want := range map[string][4]int{
		"MobileNetV2": {17, 1, 69, 1}, "ResNet18": {21, 11, 30, 3}, "ResNet50": {22, 3, 71, 3}, "timm ResNet50": {22, 3, 71, 3},
		"VGG16": {4, 1, 16, 1}, "VGG19": {4, 1, 19, 1}, "Xception": {19, 9, 104, 5},
		"cats-dogs.yaml": {3, 1, 6, 1}, "cifar10-fast.yaml": {2, 2, 11, 2}, "cifar10.yaml": {3, 1, 4, 1}, "coral-cnn.yaml": {4, 1, 6, 1},
		"food10-plain.yaml": {2, 1, 5, 1}, "food10.yaml": {2, 1, 5, 1}, "pizza-steak-augmented.yaml": {2, 1, 5, 1},
		"pizza-steak-small.yaml": {2, 1, 5, 1}, "pizza-steak.yaml": {2, 1, 5, 1},
	} {
		var got [4]int
		for i, mode := range []Mode{{}, {Training: true, Gradients: true}} {
			p, stock := newPlan(models[name], mode, kernels.NewTeam(simd.AVX2)), map[string]bool{}
			for _, step := range p.steps {
				if output := step.Output(); !step.Stock {
					got[2*i]++
				} else if output.Batched() && !slices.Contains(output.Inputs, p.Logits) {
					stock[output.Layer] = true
				}
			}
			got[2*i+1] = len(stock)
		}
		if got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestTensorFlowOptimizesWhatTheFastPathLeaves(t *testing.T) {
	for list, want := range map[string]bool{
		"{Conv2D: {filters: 8, kernel_size: 3}}, Flatten, {Dense: {units: 2, activation: softmax}}": false,
		"{Conv2D: {filters: 8, kernel_size: 3, dilation_rate: 2}}":                                  true,
		"LayerNormalization, {Dense: {units: 2, activation: gelu}}":                                 false,
	} {
		net := New(modelOf(t, layers.Shape{8, 8, 3}, list), Options{})
		if net.Forward(Mode{}); net.Fast() && net.optimize != want {
			t.Errorf("%s: the optimizer is on: %v", list, net.optimize)
		}
	}
}

func TestActivationsLeaveOutWhatIsFusedAway(t *testing.T) {
	model := modelOf(t, layers.Shape{10, 10, 3}, "{Conv2D: {filters: 8, kernel_size: 3}}, ReLU, MaxPooling2D, Flatten, {Dense: 2}")
	if all, largest := Activations(model, Options{StockOps: true}, true); all != 512+512+128+2 || largest != 512 {
		t.Errorf("stock ops: got %d and %d", all, largest)
	}
	if all, largest := Activations(model, Options{}, true); FastPath() != "" && (all != 128+2 || largest != 128) {
		t.Errorf("the fast path: got %d and %d", all, largest)
	}
}
