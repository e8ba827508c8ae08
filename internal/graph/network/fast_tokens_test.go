package network

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// randomTokenLayers draws residual blocks of a width, as transformers and ConvNeXt have them.
func randomTokenLayers(t *rapid.T, width int) string {
	pick := func(options ...any) any { return rapid.SampledFrom(options).Draw(t, "choice") }
	list := []string{fmt.Sprintf("{Dense: {units: %d, name: x0}}", width)}
	add := func(format string, arguments ...any) { list = append(list, fmt.Sprintf(format, arguments...)) }
	for i := range rapid.IntRange(1, 3).Draw(t, "blocks") {
		add("{LayerNormalization: {name: n%d, epsilon: 0.01, center: %v, scale: %v, trainable: %v}}", i, pick(true, false), pick(true, false), pick(true, false))
		if pick("attention", "perceptron") == "attention" {
			add("{MultiHeadAttention: {inputs: [n%d, %s%[1]d], num_heads: %[3]d, key_dim: %d, value_dim: %d, use_bias: %v, dropout: %v, trainable: %v}}",
				i, pick("n", "n", "n", "x"), pick(2, 1, 3), pick(8, 1, 5), pick(8, 3), pick(true, false), pick(0, 0, 0.2), pick(true, false))
		} else {
			add("{Dense: {units: %d, activation: %s, trainable: %v}}, {Dense: %d}", pick(32, 5, 19), pick("gelu", "swish", "relu", "tanh"), pick(true, false), width)
		}
		add("{%s: {name: y%d, trainable: false}}, {Add: {name: x%d, inputs: [x%[2]d, y%[2]d]}}", pick("Identity", "BatchNormalization"), i, i+1)
	}
	return strings.Join(list, ", ")
}

// unsettle moves each weight off its initial value, which is 0 or 1 for many.
func unsettle(model *layers.Model) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, weight := range model.Weights() {
		for i := range weight.Values {
			weight.Values[i] += 0.2*random.Float32() - 0.1
		}
	}
}

func TestTokensOnTheFastPathEqualStockOps(t *testing.T) {
	forEachSet(t, rapid.MakeCheck(func(t *rapid.T) {
		input := rapid.SampledFrom([]layers.Shape{{9, 4}, {1, 7}, {150, 3}, {3, 5, 16}}).Draw(t, "input")
		list := randomTokenLayers(t, rapid.SampledFrom([]int{16, 24, 6}).Draw(t, "width"))
		t.Log(input, list)
		model := modelOf(t, input, list)
		unsettle(model)
		watched := rapid.SampledFrom(model.Nodes).Draw(t, "watched")
		mode := rapid.SampledFrom([]Mode{{constant: true}, {}, {Training: true, Gradients: true}, {Gradients: true, Watch: []*layers.Node{watched}}}).Draw(t, "mode")
		compareWithStock(t, model, mode, rapid.SampledFrom([]int{1, 2, 5}).Draw(t, "batch"), normal)
	}))
}

const transformerBlock = `{Dense: {units: 32, name: x}}, LayerNormalization, {MultiHeadAttention: {num_heads: 2, key_dim: 16, name: a}},
	{Add: {inputs: [x, a], name: y}}, LayerNormalization, {Dense: {units: 64, activation: gelu}}, {Dense: {units: 32, name: m}}, {Add: {inputs: [y, m]}}`

func TestATransformerBlockIsTwoSteps(t *testing.T) {
	want := "Product | LayerNorm Binary Binary Product Product Product Attention Product Binary | LayerNorm Binary Binary Product Activation Product Binary"
	if got := strings.ReplaceAll(describeSteps(modelOf(t, layers.Shape{130, 4}, transformerBlock), Mode{}), "Reshape | ", ""); got != want {
		t.Errorf("got the steps %s", got)
	}
}

func TestATransformersResultIsTheSameInAnyBatch(t *testing.T) {
	const side, size, count = 24, 24 * 24 * 3, 5
	model, err := applications.New("DINOv2", layers.Shape{side, side, 3}, applications.Options{Classes: 20,
		Transformer: applications.Transformer{Patch: 2, Width: 48, Depth: 2, Heads: 2, Hidden: 64, Epsilon: 1e-6}})
	must(t, err)
	model.Initialize(1)
	random, x := rand.New(rand.NewPCG(1, 2)), make([]float32, count*size)
	for i := range x {
		x[i] = normal(random)
	}
	forEachSet(t, func(t *testing.T) {
		predictor, err := NewPredictor(model, Options{})
		must(t, err)
		defer predictor.Close()
		predict := func(values []float32) []float32 {
			batch, err := tf.TensorOf(values, len(values)/size, side, side, 3)
			must(t, err)
			defer batch.Free()
			prediction, err := predictor.Predict(batch)
			must(t, err)
			return prediction.Output
		}
		var alone []float32
		for image := range slices.Chunk(x, size) {
			alone = append(alone, predict(image)...)
		}
		if !slices.Equal(predict(x), alone) {
			t.Error("the results differ")
		}
	})
}

func TestProductsFollowWeightsThatChange(t *testing.T) {
	net := New(modelOf(t, layers.Shape{1, 1}, "{Dense: {units: 16, use_bias: false, trainable: false}}"), Options{})
	pass := net.Forward(Mode{})
	session, err := net.Start()
	must(t, err)
	defer session.Close()
	one, err := tf.TensorOf([]float32{1}, 1, 1, 1)
	must(t, err)
	defer one.Free()
	for _, value := range []float32{2, 3} {
		kernel := slices.Repeat([]float32{value}, 16)
		must(t, session.Assign(net.AllVariables(), [][]float32{kernel}))
		prediction, err := pass.Predict(session, one)
		if must(t, err); !slices.Equal(prediction.Output, kernel) {
			t.Errorf("got %v, want %v", prediction.Output, kernel)
		}
	}
}
