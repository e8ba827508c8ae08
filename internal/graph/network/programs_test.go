package network

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var predicting = Mode{constant: true}

// branches are pieces of models that take the layer X and keep its shape. ID makes their names unique.
var branches = []string{
	"{Conv2D: {filters: 40, kernel_size: 1, activation: swish}}, {DepthwiseConv2D: {kernel_size: 5, padding: same}}, BatchNormalization, {Conv2D: {filters: 16, kernel_size: 1}}",
	"{DepthwiseConv2D: {kernel_size: 3, padding: same, activation: relu, name: dID}}, {GlobalAveragePooling2D: {keepdims: true}}, " +
		"{Conv2D: {filters: 16, kernel_size: 1, activation: sigmoid, name: gID}}, {Multiply: {inputs: [dID, gID]}}",
	"{GlobalMaxPooling2D: {keepdims: true}}, {Rescaling: {scale: 0.5, offset: 0.5}}, {ReLU: {max_value: 1, name: gID}}, {Multiply: {inputs: [X, gID]}}",
	"{Conv2D: {filters: 16, kernel_size: 3, padding: same, name: cID}}, {Add: {inputs: [X, cID]}}, ReLU",
	"{Conv2D: {filters: 5, kernel_size: 1, name: cID}}, {Concatenate: {inputs: [X, cID]}}, BatchNormalization, ReLU, {Conv2D: {filters: 16, kernel_size: 1}}",
	"ZeroPadding2D, {MaxPooling2D: {pool_size: 3, strides: 1}}",
	"ZeroPadding2D, {AveragePooling2D: {pool_size: 3, strides: 1}}",
	"{AveragePooling2D: {pool_size: [2, 3], strides: 1, padding: same}}",
	"{ZeroPadding2D: {padding: [[2, 1], [0, 3]]}}, {Cropping2D: {cropping: [[0, 3], [1, 2]]}}",
	"{Rescaling: {scale: 0.5, offset: -1}}, {Normalization: {axis: null, mean: 1, variance: 2}}",
	"{Activation: tanh}",
	"{Conv2D: {filters: 16, kernel_size: 3, padding: same, dilation_rate: 2, name: cID}}, {Subtract: {inputs: [X, cID]}}",
}

func TestProgramsEqualStockOps(t *testing.T) {
	forEachSet(t, rapid.MakeCheck(func(t *rapid.T) {
		list := "{Conv2D: {filters: 16, kernel_size: 1}}"
		for i, branch := range rapid.SliceOfN(rapid.SampledFrom(branches), 1, 4).Draw(t, "branches") {
			list += strings.NewReplacer("X", fmt.Sprint("x", i), "ID", fmt.Sprint(i)).Replace(", {Identity: {name: X}}, " + branch)
		}
		model := modelOf(t, layers.Shape{rapid.IntRange(1, 12).Draw(t, "height"), rapid.IntRange(1, 12).Draw(t, "width"), 3}, list)
		unsettle(model)
		compareWithStock(t, model, predicting, rapid.SampledFrom([]int{1, 2, 5}).Draw(t, "batch"), normal)
	}))
}

func TestEachBasePredictsInOneProgram(t *testing.T) {
	for name, model := range knownModels(t) {
		p, programs := newPlan(model, predicting, kernels.NewTeam(simd.AVX2)), 0
		for _, step := range p.steps {
			if step.Loaded {
				programs++
			} else if output := step.Output(); len(output.Shape) > 2 && output.Batched() && !strings.HasSuffix(name, ".yaml") && !step.Stock {
				t.Errorf("%s: %s is outside its program", name, output.Layer)
			}
		}
		if programs != 1 && !strings.HasSuffix(name, ".yaml") {
			t.Errorf("%s has %d programs", name, programs)
		}
	}
}

func TestOnlyTheTokensThatAreReadAreComputed(t *testing.T) {
	const first, second = "{Cropping1D: {cropping: [0, 19], name: first, inputs: [z]}}", "{Cropping1D: {cropping: [3, 15], name: second, inputs: [z]}}"
	for ending, want := range map[string][]int{
		first:  {20, 1, 20, 20, 1, 1, 1},
		second: {20, 2, 20, 20, 2, 2, 2},
		first + ", " + second + ", {Concatenate: {inputs: [first, second], axis: 1}}": {20, 20, 20, 20, 20, 20, 20},
	} {
		model := modelOf(t, layers.Shape{20, 4}, transformerBlock+", {LayerNormalization: {name: z}}, "+ending)
		var tokens []int
		for _, value := range newPlan(model, predicting, kernels.NewTeam(simd.AVX2)).Graph.Values {
			if (value.Op == ops.Product{}) {
				tokens = append(tokens, value.Shape[1])
			}
		}
		if !slices.Equal(tokens, want) {
			t.Errorf("%s: the products take %v tokens, want %v", ending, tokens, want)
		}
		unsettle(model)
		forEachSet(t, func(t *testing.T) { compareWithStock(t, model, predicting, 3, normal) })
	}
}

func TestAPredictorKeepsOnlyTheVariablesThatItReads(t *testing.T) {
	model := modelOf(t, layers.Shape{6, 6, 3}, `{Conv2D: {filters: 8, kernel_size: 3, use_bias: false, kernel_regularizer: l2}},
		{Conv2D: {filters: 8, kernel_size: 3, use_bias: false}}, {Conv2D: {filters: 2, kernel_size: 2, groups: 2}}`)
	p := newPlan(model, predicting, kernels.NewTeam(simd.AVX2))
	if got := p.spentWeights(); !slices.Equal(got, model.Weights()[1:2]) || !slices.ContainsFunc(p.steps, func(s tfbuild.Step) bool { return s.Loaded }) {
		t.Errorf("got the spent weights %v, want the second kernel", got)
	}
}

func TestAWholeProgramPredictsWithoutTensorFlow(t *testing.T) {
	x, err := tf.TensorOf(slices.Repeat([]float32{1, -2, 30, 0, 5}, 2*4*5*3/5), 2, 4, 5, 3)
	must(t, err)
	defer x.Free()
	wrong, err := tf.TensorOf(x.Floats(), 2, 5, 4, 3)
	must(t, err)
	defer wrong.Free()
	for _, activation := range []string{"softmax", "sigmoid", "linear"} {
		model := modelOf(t, layers.Shape{4, 5, 3},
			"{Conv2D: {filters: 8, kernel_size: 3, kernel_regularizer: l2}}, Flatten, {Dense: {units: 3, activation: "+activation+"}}")
		var results [][]float32
		for _, options := range []Options{{}, {StockOps: true}} {
			p, err := NewPredictor(model, options)
			must(t, err)
			if (p.direct != nil) != p.pass.network.Fast() {
				t.Errorf("%s, %+v: direct is %v", activation, options, p.direct)
			}
			got, err := p.Predict(x)
			must(t, err)
			results = append(results, slices.Concat(got.Output, got.Logits, []float32{got.Penalty}))
			_, wrongShape := p.Predict(wrong)
			must(t, p.Close())
			if _, closed := p.Predict(x); wrongShape == nil || closed == nil {
				t.Errorf("%s: got %v for a wrong shape and %v once closed, want errors", activation, wrongShape, closed)
			}
		}
		testkit.Close(t, activation, results[0], results[1], 1e-5)
	}
}
