package training

import (
	"fmt"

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

const smallConv = `{Conv2D: {filters: 5, kernel_size: 3, activation: tanh}}`

var conformanceCases = []conformanceCase{
	{layers: `{Conv2D: {filters: 5, kernel_size: 3}}`},
	{layers: `{Conv2D: {filters: 6, kernel_size: [2, 4], strides: [2, 3], padding: same, activation: relu, use_bias: false}}`},
	{layers: `{Conv2D: {filters: 3, kernel_size: 1, strides: 4}}`},
	{layers: `{Conv2D: {filters: 5, kernel_size: 3, dilation_rate: [2, 3]}}`},
	{layers: `{Conv2D: {filters: 5, kernel_size: [2, 3], dilation_rate: 3, padding: same}}`},
	{layers: `{Conv2D: {filters: 6, kernel_size: 3, groups: 2}}`},
	{layers: `{Conv2D: {filters: 16, kernel_size: 3, padding: same, activation: relu}}, MaxPooling2D, {Conv2D: {filters: 32, kernel_size: 3, activation: relu}}, {AveragePooling2D: {pool_size: 2}}`,
		input: layers.Shape{17, 16, 3}},
	{layers: `{Conv2D: {filters: 32, kernel_size: 3, padding: same, use_bias: false}}, BatchNormalization, ReLU, MaxPooling2D`, input: layers.Shape{12, 12, 32}},
	{layers: `{DepthwiseConv2D: {kernel_size: 3}}`},
	{layers: `{DepthwiseConv2D: {kernel_size: 3, strides: 2, padding: same, depth_multiplier: 2, depthwise_regularizer: l1}}`},
	{layers: `{DepthwiseConv2D: {kernel_size: 3, dilation_rate: 2, padding: same}}`},
	{layers: `{SeparableConv2D: {filters: 5, kernel_size: 3, depth_multiplier: 2, activation: relu, pointwise_regularizer: l2}}`},
	{layers: `{SeparableConv2D: {filters: 5, kernel_size: 3, strides: 2, padding: same, use_bias: false}}`},
	{layers: `{Dense: {units: 5}}`},
	{layers: `Flatten, {Dense: {units: 7, activation: relu, kernel_regularizer: {class_name: L1L2, config: {l1: 0.02, l2: 0.03}}, bias_regularizer: l2, activity_regularizer: l1}}`},
	{layers: `Flatten, {Dense: {units: 4, activation: softmax, activity_regularizer: l2}}`},
	{layers: `{Dense: {units: 5, kernel_constraint: {class_name: MaxNorm, config: {max_value: 0.5}}, bias_constraint: non_neg}}, {Dense: {units: 2, kernel_constraint: unit_norm}}`},
	{layers: smallConv + `, {Conv2D: {filters: 2, kernel_size: 3, trainable: false, kernel_regularizer: l2}}`},
	{layers: `MaxPooling2D`},
	{layers: `{MaxPooling2D: {pool_size: 3, strides: 2, padding: same}}`},
	{layers: `{AveragePooling2D: {pool_size: 2}}`},
	{layers: `{AveragePooling2D: {pool_size: [3, 2], strides: [2, 1], padding: same}}`},
	{layers: `GlobalMaxPooling2D`},
	{layers: `{GlobalAveragePooling2D: {keepdims: true}}`},
	{layers: `BatchNormalization`},
	{layers: `{BatchNormalization: {momentum: 0.5, epsilon: 0.01, scale: false}}`},
	{layers: `{BatchNormalization: {axis: 1, center: false, gamma_regularizer: l2}}`},
	{layers: `Flatten, {Dense: {units: 6, activation: tanh}}, {BatchNormalization: {momentum: 0.5}}`},
	{layers: smallConv + `, {BatchNormalization: {trainable: false}}`},
	{layers: `{Dropout: {rate: 0.4}}`, random: true},
	{layers: `{SpatialDropout2D: {rate: 0.4}}`, random: true},
	{layers: `{Reshape: {target_shape: [-1, 6]}}`},
	{layers: `ReLU`},
	{layers: `{Rescaling: {scale: 9}}, {ReLU: {max_value: 6}}`},
	{layers: `{ReLU: {max_value: 0.9, negative_slope: 0.1, threshold: 0.2}}`},
	{layers: `LeakyReLU`},
	{layers: `{LeakyReLU: {negative_slope: 1.5}}`},
	{layers: `Softmax`},
	{layers: `{Softmax: {axis: 1}}`},
	{layers: `ZeroPadding2D`},
	{layers: `{ZeroPadding2D: {padding: [[0, 1], [2, 3]]}}`},
	{layers: `{ZeroPadding2D: {padding: [1, 2]}}`},
	{layers: `{Rescaling: {scale: 0.5, offset: -1}}`},
	{layers: `{Normalization: {mean: [1, 2, 0, -1], variance: [1, 4, 9, 0.5]}}`},
	{layers: `{Normalization: {axis: null, mean: 0.5, variance: 3, invert: true}}`},
	{layers: `Normalization`},
	{layers: `{Dense: {units: 4, name: a}}, {Activation: {activation: tanh, name: b}}, {Add: {inputs: [a, b, input_layer, a]}}`},
	{layers: `GlobalAveragePooling2D, {Dense: {units: 4, activation: sigmoid, name: gate}}, {Multiply: {inputs: [input_layer, gate]}}`},
	{layers: `{Dense: {units: 3, name: a}}, {Concatenate: {inputs: [a, input_layer]}}`},
	{layers: `{Dense: {units: 4, name: a}}, {Concatenate: {axis: 1, inputs: [input_layer, a]}}`},
	{layers: `{Resizing: {height: 5, width: 11}}`},
	{layers: `{Resizing: {height: 9, width: 8}}`},
	{layers: `{Resizing: {height: 4, width: 7, interpolation: nearest, crop_to_aspect_ratio: true}}`},
	{layers: `{Resizing: {height: 12, width: 5, interpolation: bicubic}}`},
	{layers: `{CenterCrop: {height: 4, width: 5}}`},
	{layers: `{CenterCrop: {height: 11, width: 6}}`},
	{layers: `{Cropping2D: {cropping: [[0, 2], [3, 1]]}}`},
	{layers: `{UpSampling2D: {size: [2, 3]}}`},
	{layers: `{UpSampling2D: {interpolation: bilinear}}`},
	{layers: `{ELU: {alpha: 0.4}}`},
	{layers: `{PReLU: {alpha_initializer: random_normal, alpha_regularizer: l2}}`},
	{layers: `{PReLU: {shared_axes: [1, 2], alpha_initializer: random_normal}}`},
	{layers: `LayerNormalization`},
	{layers: `Flatten, {LayerNormalization: {scale: false, epsilon: 0.1}}`},
	{layers: `Identity, {Permute: {dims: [3, 1, 2]}}`},
	{layers: `{Dense: {units: 4, name: a}}, {Average: {inputs: [a, input_layer, a]}}`},
	{layers: `{Dense: {units: 4, name: a}}, {Subtract: {inputs: [input_layer, a]}}`},
	{layers: `{Dense: {units: 4, name: a}}, {Maximum: {inputs: [input_layer, a]}}`},
	{layers: `{Dense: {units: 4, name: a}}, {Minimum: {inputs: [input_layer, a]}}`},
	// What these do in training is held against Keras in package layers.
	{layers: `{GaussianNoise: {stddev: 0.3}}, {GaussianDropout: {rate: 0.3}}`, random: true},
	{layers: `{RandomBrightness: {factor: 0.2}}, {RandomContrast: {factor: 0.2}}, RandomFlip`, random: true},
	{layers: `{RandomRotation: {factor: 0.1}}, {RandomZoom: {height_factor: 0.2}}, {RandomTranslation: {height_factor: 0.1, width_factor: 0.1}}`, random: true},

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
	for _, name := range layers.Activations() {
		conformanceCases = append(conformanceCases, conformanceCase{layers: fmt.Sprintf(`{Rescaling: {scale: 7}}, {Activation: {activation: %s}}`, name)})
	}
}
