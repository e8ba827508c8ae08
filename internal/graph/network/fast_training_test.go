package network

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// randomNormalizedLayers draws residual blocks as ResNets, MobileNets and EfficientNets have them.
func randomNormalizedLayers(t *rapid.T) string {
	pick := func(options ...any) any { return rapid.SampledFrom(options).Draw(t, "choice") }
	list := []string{"{Conv2D: {filters: 8, kernel_size: 1, name: x0}}"}
	add := func(format string, arguments ...any) { list = append(list, fmt.Sprintf(format, arguments...)) }
	normalize := func(name string, activations ...any) {
		add("{BatchNormalization: {epsilon: 0.1, scale: %v, trainable: %v}}, {Activation: {activation: %s, name: %s}}",
			pick(true, true, false), pick(true, true, false), pick(activations...), name)
	}
	for i := range rapid.IntRange(1, 2).Draw(t, "blocks") {
		strides, wide, filters := pick(1, 2), pick(24, 16, 8), pick(8, 24)
		if pick(false, true) == true {
			normalize(fmt.Sprint("first", i), "relu", "linear")
		}
		add("{Conv2D: {filters: %d, kernel_size: 1, use_bias: %v, activation: %s}}", wide, pick(true, false), pick("linear", "relu"))
		normalize(fmt.Sprint("wide", i), "relu6", "swish", "linear", "tanh")
		add("{%s kernel_size: %d, strides: %d, padding: same, trainable: %v}}",
			pick("DepthwiseConv2D: {", fmt.Sprintf("Conv2D: {filters: %d,", wide)), pick(3, 5), strides, pick(true, true, false))
		if normalize(fmt.Sprint("mixed", i), "swish", "relu", "linear"); pick(false, true) == true {
			add("{GlobalAveragePooling2D: {keepdims: true}}, {Conv2D: {filters: 3, kernel_size: 1, activation: swish}}, "+
				"{Conv2D: {filters: %d, kernel_size: 1, activation: sigmoid, name: gates%d}}, {Multiply: {inputs: [mixed%[2]d, gates%[2]d]}}", wide, i)
		}
		add("{Conv2D: {filters: %d, kernel_size: 1}}", filters)
		normalize(fmt.Sprint("branch", i), "linear")
		add("{Conv2D: {filters: %d, kernel_size: 1, strides: %d, inputs: [x%d]}}, {%s: {name: short%[3]d}}", filters, strides, i, pick("Identity", "BatchNormalization"))
		add("{Add: {inputs: [short%d, branch%[1]d]}}, {Activation: {activation: %s, name: x%d}}", i, pick("relu", "linear", "swish"), i+1)
	}
	return strings.Join(list, ", ")
}

// These models are slow to start with stock ops, so there are fewer cases than rapid would try.
func TestNormalizedBlocksTrainAsWithStockOps(t *testing.T) {
	forEachSet(t, func(t *testing.T) {
		for seed := range 24 {
			random, list := rand.New(rand.NewPCG(uint64(seed), 0)), rapid.Custom(randomNormalizedLayers).Example(seed)
			model := modelOf(t, layers.Shape{5 + random.IntN(5), 5 + random.IntN(5), 3}, list)
			unsettle(model)
			watched := []*layers.Node{model.Nodes[random.IntN(len(model.Nodes))]}
			mode := []Mode{{Training: true, Gradients: true}, {Training: true, Gradients: true, Watch: watched}, {Gradients: true, Watch: watched}}[seed%3]
			t.Log(seed, list)
			compareWithStock(t, model, mode, 2+random.IntN(3), normal)
		}
	})
}

func TestAWatchedLayerGetsTheGradientOfItsSqueeze(t *testing.T) {
	model := modelOf(t, layers.Shape{4, 5, 8}, `BatchNormalization, {Activation: {activation: swish, name: x}}, {GlobalAveragePooling2D: {keepdims: true}},
		{Conv2D: {filters: 8, kernel_size: 1, activation: sigmoid, name: gates}}, {Multiply: {inputs: [x, gates]}}, {Conv2D: {filters: 8, kernel_size: 1}}`)
	compareWithStock(t, model, Mode{Training: true, Gradients: true, Watch: []*layers.Node{model.Node("x")}}, 3, normal)
}

func TestAnInvertedBlockStoresOneTensorForEachConvolution(t *testing.T) {
	model := modelOf(t, layers.Shape{6, 6, 8}, `{Identity: {name: x}}, {Conv2D: {filters: 16, kernel_size: 1}}, BatchNormalization, ReLU, ZeroPadding2D,
		{DepthwiseConv2D: {kernel_size: 3}}, BatchNormalization, {Activation: swish}, {Conv2D: {filters: 8, kernel_size: 1}}, {BatchNormalization: {name: y}}, {Add: {inputs: [x, y]}}`)
	want := "Convolution | BatchNorm Activation Pad DepthwiseConvolution | BatchNorm Activation Convolution | BatchNorm Binary"
	if got := describeSteps(model, Mode{Training: true, Gradients: true}); got != want {
		t.Errorf("got the steps %s", got)
	}
}

func TestATransformerTrainsAsWithStockOps(t *testing.T) {
	for _, classTokenOnly := range []bool{true, false} {
		model, err := applications.New("DINOv2", layers.Shape{8, 8, 3}, applications.Options{Classes: 5, Timm: classTokenOnly,
			Transformer: applications.Transformer{Patch: 2, Width: 48, Depth: 2, Heads: 2, Hidden: 64, Epsilon: 1e-6}})
		must(t, err)
		model.Initialize(1)
		unsettle(model)
		forEachSet(t, func(t *testing.T) { compareWithStock(t, model, Mode{Training: true, Gradients: true}, 3, normal) })
	}
}
