package learner

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// conformanceCase is a model that Keras builds from the same words. Its layers alone are compared
// in outputs and gradients; with a head on top, it is compared over five training steps.
type conformanceCase struct {
	layers       string       // a YAML list, without its brackets
	input        layers.Shape // default 9x8x4
	head         string       // default: Dense 3 with softmax
	loss         string       // default CategoricalCrossentropy
	optimizer    string       // default SGD at 0.05
	classWeights []float32
	random       bool // its output in training is random, so it is compared in inference only
}

const smallConv = testkit.SmallConv

// conformanceCases are the rows for losses and optimizers; those for layers are added from package testkit.
var conformanceCases = []conformanceCase{
	{layers: smallConv, loss: `{CategoricalCrossentropy: {label_smoothing: 0.2}}`, classWeights: []float32{0.5, 3, 1}},
	{layers: smallConv, loss: `{CategoricalCrossentropy: {from_logits: true}}`, head: `{Dense: {units: 3}}`},
	{layers: smallConv, head: `{Dense: {units: 3}}, Softmax`},
	{layers: smallConv, head: `{Dense: {units: 3, activation: softmax}}, Identity`},
	{layers: smallConv, head: `{Reshape: {target_shape: [7, 6, 5]}}, {Conv2D: {filters: 3, kernel_size: 1, activation: softmax}}, GlobalAveragePooling2D`},
	{layers: smallConv, loss: `BinaryCrossentropy`, head: `{Reshape: {target_shape: [7, 6, 5]}}, {Conv2D: {filters: 1, kernel_size: 1, activation: sigmoid}}, GlobalAveragePooling2D`},
	{layers: smallConv, head: `{Dense: {units: 3, activation: sigmoid}}`},
	{layers: smallConv, loss: `SparseCategoricalCrossentropy`, classWeights: []float32{0.5, 3, 1}},
	{layers: smallConv, loss: `{SparseCategoricalCrossentropy: {from_logits: true}}`, head: `{Dense: {units: 3}}`},
	{layers: smallConv, loss: `BinaryCrossentropy`, head: `{Dense: {units: 1, activation: sigmoid}}`, classWeights: []float32{0.5, 3}},
	{layers: smallConv, loss: `{BinaryCrossentropy: {from_logits: true, label_smoothing: 0.1}}`, head: `{Dense: {units: 1}}`},
	{layers: smallConv, loss: `BinaryCrossentropy`, head: `{Dense: {units: 2, activation: softmax}}`},

	{layers: smallConv, optimizer: `SGD`},
	{layers: smallConv, optimizer: `{SGD: {momentum: 0.9, clipvalue: 0.02}}`},
	{layers: smallConv, optimizer: `{SGD: {momentum: 0.8, nesterov: true, clipnorm: 0.3, weight_decay: 0.1}}`},
	{layers: smallConv, optimizer: `{SGD: {global_clipnorm: 0.3, use_ema: true, ema_momentum: 0.7}}`},
	{layers: smallConv, optimizer: `Adam`},
	{layers: smallConv, optimizer: `{Adam: {learning_rate: 0.02, beta_1: 0.5, beta_2: 0.6, epsilon: 0.001, amsgrad: true}}`},
	{layers: smallConv, optimizer: `AdamW`},
	// Groups leave a convolution to stock ops, so TensorFlow's optimizer sees the fast path's update ops.
	{layers: `{Conv2D: {filters: 6, kernel_size: 3, groups: 2, activation: tanh}}, ` + smallConv, optimizer: `{AdamW: {weight_decay: 0.5, use_ema: true}}`},
	{layers: smallConv, optimizer: `{AdamW: {weight_decay: 0.5}}`},
	{layers: smallConv, optimizer: `Muon`},
	{layers: `GlobalMaxPooling2D, {Dense: {units: 9}}, {Dense: {units: 5, name: plain}}`, optimizer: `{Muon: {learning_rate: 0.01, momentum: 0.6,
		nesterov: false, ns_steps: 3, weight_decay: 0.5, adam_weight_decay: 2, adam_lr_ratio: 3, exclude_layers: [plain]}}`},
	{layers: smallConv, optimizer: `RMSprop`},
	{layers: smallConv, optimizer: `{RMSprop: {rho: 0.5, momentum: 0.7, centered: true, epsilon: 0.001}}`},
	{layers: smallConv, optimizer: `{SGD: {learning_rate: {ExponentialDecay: {initial_learning_rate: 0.05, decay_steps: 2, decay_rate: 0.5, staircase: true}}}}`},
	{layers: smallConv, optimizer: `{SGD: {learning_rate: {PiecewiseConstantDecay: {boundaries: [1, 3], values: [0.05, 0.02, 0.001]}}}}`},
	{layers: smallConv, optimizer: `{SGD: {learning_rate: {CosineDecay: {initial_learning_rate: 0.01, decay_steps: 2, alpha: 0.1, warmup_target: 0.05, warmup_steps: 2}}}}`},
}

func init() {
	for _, c := range testkit.LayerCases {
		conformanceCases = append(conformanceCases, conformanceCase{layers: c.Layers, input: c.Input, random: c.Random})
	}
	for _, name := range layers.Activations() {
		conformanceCases = append(conformanceCases, conformanceCase{layers: fmt.Sprintf(`{Rescaling: {scale: 7}}, {Activation: {activation: %s}}`, name)})
	}
}
