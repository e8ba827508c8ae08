package layers_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"gonum.org/v1/gonum/stat"
)

func TestAttentionAndEinsumRefusals(t *testing.T) {
	const attention, einsum = `{MultiHeadAttention: {num_heads: 2, key_dim: 2, `, `{EinsumDense: {equation: `
	for list, want := range map[string]string{
		`Flatten, ` + attention + `}}`:                                              "inputs of one rank",
		attention + `attention_axes: 1}}`:                                           "attention_axes must be [1 2]",
		attention + `attention_axes: [1, 9]}}`:                                      "axis must be 1 to 3",
		attention + `use_gate: true}}`:                                              "use_gate must be false",
		attention + `sliding_window: 2}}`:                                           "sliding_window left out",
		attention + `activity_regularizer: l2}}`:                                    "takes no activity_regularizer",
		attention + `output_shape: [4294967296, 4294967296]}}`:                      "the output must have",
		`{UpSampling2D: 32}, ` + attention + `}}`:                                   "scores for each image",
		`{MaxPooling2D: {name: a}}, ` + attention + `inputs: [a, a, input_layer]}}`: "the value and the key must have the same shape",
		`{ReLU: {name: a}}, ` + attention + `inputs: [a, a, a, a]}}`:                "got 4 inputs",
		einsum + `"abcd,be->aecd", output_shape: [2, 8, 3]}}`:                       "must work on the last axes",
		einsum + `"abc,cd->abd", output_shape: [8, 3]}}`:                            "must work on the last axes",
		einsum + `"abcd,db->abcb", output_shape: [8, 8, 8]}}`:                       "must work on the last axes",
		einsum + `"abcd,de->abce", output_shape: 3}}`:                               "must have 3 sizes",
		einsum + `"abcd,de->abce", output_shape: [8, 7, 2]}}`:                       "must keep the size 8",
		einsum + `"abcd,de->abce", output_shape: [null, null, 2], bias_axes: c}}`:   "the size of the axis c",
		einsum + `"abcd,de->abce", output_shape: [null, null, 2], bias_axes: ae}}`:  "bias_axes must be letters",
		`{Reshape: [64, 3]}, {Cropping1D: {cropping: [32, 32]}}`:                    "must leave some of the input's 64 steps",
		`GlobalAveragePooling1D`:                                                    "(None, steps, channels)",
	} {
		if _, err := modelOf(layers.Shape{8, 8, 3}, list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", list, err, want)
		}
	}
}

// With all weights and inputs 1, an output is the mean of the dropout factors of its query's scores.
func TestAttentionDropsScores(t *testing.T) {
	const tokens, rate = 50, 0.2
	model, err := modelOf(layers.Shape{tokens, 1}, `{MultiHeadAttention: {num_heads: 1, key_dim: 1, dropout: 0.2, kernel_initializer: ones}}`)
	testkit.Must(t, err)
	var outputs []float64
	for _, value := range trainOnce(t, model, 200, 0, network.Options{}) {
		outputs = append(outputs, float64(value))
	}
	mean, variance := stat.MeanVariance(outputs, nil)
	if want := rate / (1 - rate) / tokens; math.Abs(mean-1) > 0.005 || math.Abs(variance/want-1) > 0.1 {
		t.Errorf("got the mean %v and the variance %v, want 1 and %v", mean, variance, want)
	}
}

// Keras counts all heads among a projection's inputs or outputs.
func TestAttentionStartsAsDenseLayersDo(t *testing.T) {
	model, err := modelOf(layers.Shape{2, 40}, `{MultiHeadAttention: {num_heads: 8, key_dim: 10, use_bias: false}}`)
	testkit.Must(t, err)
	model.Initialize(1)
	for _, kernel := range model.Weights() {
		if got, limit := float64(slices.Max(kernel.Values)), math.Sqrt(6.0/(40+80)); got > limit || got < 0.98*limit {
			t.Errorf("%s goes up to %v, want %v", kernel.Name, got, limit)
		}
	}
}
