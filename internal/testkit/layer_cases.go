package testkit

// LayerCase is a list of layers that Keras builds from the same words.
type LayerCase struct {
	Layers string // a YAML list, without its brackets
	Input  []int  // nil: 9x8x4
	Random bool   // its output in training is random, so it is compared in inference only
}

// SmallConv is a layer with weights, for cases that test something else.
const SmallConv = `{Conv2D: {filters: 5, kernel_size: 3, activation: tanh}}`

const (
	tokens = `{Reshape: {target_shape: [-1, 4], name: tokens}}, `
	// penalizedBias gives the bias of an attention's key, which has no effect, a gradient that is more than rounding.
	penalizedBias = `bias_initializer: random_normal, bias_regularizer: {class_name: L2, config: {l2: 1.0}}`
)

// LayerCases has a row for each layer. Package training holds their outputs, gradients and training
// against Keras, and package savedmodels their exports.
var LayerCases = []LayerCase{
	{Layers: `{Conv2D: {filters: 5, kernel_size: 3}}`},
	{Layers: `{Conv2D: {filters: 6, kernel_size: [2, 4], strides: [2, 3], padding: same, activation: relu, use_bias: false}}`},
	{Layers: `{Conv2D: {filters: 3, kernel_size: 1, strides: 4}}`},
	{Layers: `{Conv2D: {filters: 5, kernel_size: 3, dilation_rate: [2, 3]}}`},
	{Layers: `{Conv2D: {filters: 5, kernel_size: [2, 3], dilation_rate: 3, padding: same}}`},
	{Layers: `{Conv2D: {filters: 6, kernel_size: 3, groups: 2}}`},
	{Layers: `{Conv2D: {filters: 16, kernel_size: 3, padding: same, activation: relu}}, MaxPooling2D, {Conv2D: {filters: 32, kernel_size: 3, activation: relu}}, {AveragePooling2D: {pool_size: 2}}`,
		Input: []int{17, 16, 3}},
	{Layers: `{Conv2D: {filters: 32, kernel_size: 3, padding: same, use_bias: false}}, BatchNormalization, ReLU, MaxPooling2D`, Input: []int{12, 12, 32}},
	{Layers: `{Conv2D: {filters: 8, kernel_size: 1, strides: [2, 3], groups: 4, padding: same}}`},
	{Layers: `{Conv2D: {filters: 4, kernel_size: 7, groups: 4, padding: same, kernel_regularizer: l2}}`},
	{Layers: `{Conv2D: {filters: 12, kernel_size: 3, strides: 2, groups: 4}}`},
	{Layers: `{DepthwiseConv2D: {kernel_size: 3}}`},
	{Layers: `{DepthwiseConv2D: {kernel_size: 1, strides: 2, depth_multiplier: 3}}`, Input: []int{6, 4, 1}},
	{Layers: `{DepthwiseConv2D: {kernel_size: 3, strides: 2, padding: same, depth_multiplier: 2, depthwise_regularizer: l1}}`},
	{Layers: `{DepthwiseConv2D: {kernel_size: 3, dilation_rate: 2, padding: same}}`},
	{Layers: `{SeparableConv2D: {filters: 5, kernel_size: 3, depth_multiplier: 2, activation: relu, pointwise_regularizer: l2}}`},
	{Layers: `{SeparableConv2D: {filters: 5, kernel_size: 3, strides: 2, padding: same, use_bias: false}}`},
	{Layers: `{Dense: {units: 5}}`},
	{Layers: `Flatten, {Dense: {units: 7, activation: relu, kernel_regularizer: {class_name: L1L2, config: {l1: 0.02, l2: 0.03}}, bias_regularizer: l2, activity_regularizer: l1}}`},
	{Layers: `Flatten, {Dense: {units: 4, activation: softmax, activity_regularizer: l2}}`},
	{Layers: `{Dense: {units: 5, kernel_constraint: {class_name: MaxNorm, config: {max_value: 0.5}}, bias_constraint: non_neg}}, {Dense: {units: 2, kernel_constraint: unit_norm}}`},
	{Layers: SmallConv + `, {Conv2D: {filters: 2, kernel_size: 3, trainable: false, kernel_regularizer: l2}}`},
	{Layers: `MaxPooling2D`},
	{Layers: `{MaxPooling2D: {pool_size: 3, strides: 2, padding: same}}`},
	{Layers: `{AveragePooling2D: {pool_size: 2}}`},
	{Layers: `{AveragePooling2D: {pool_size: [3, 2], strides: [2, 1], padding: same}}`},
	{Layers: `GlobalMaxPooling2D`},
	{Layers: `{GlobalAveragePooling2D: {keepdims: true}}`},
	{Layers: `BatchNormalization`},
	{Layers: `{BatchNormalization: {momentum: 0.5, epsilon: 0.01, scale: false}}`},
	{Layers: `{BatchNormalization: {axis: 1, center: false, gamma_regularizer: l2}}`},
	{Layers: `Flatten, {Dense: {units: 6, activation: tanh}}, {BatchNormalization: {momentum: 0.5}}`},
	{Layers: SmallConv + `, {BatchNormalization: {trainable: false}}`},
	{Layers: `{Dropout: {rate: 0.4}}`, Random: true},
	{Layers: `{SpatialDropout2D: {rate: 0.4}}`, Random: true},
	{Layers: `{Reshape: {target_shape: [-1, 6]}}`},
	{Layers: `ReLU`},
	{Layers: `{Rescaling: {scale: 9}}, {ReLU: {max_value: 6}}`},
	{Layers: `{ReLU: {max_value: 0.9, negative_slope: 0.1, threshold: 0.2}}`},
	{Layers: `LeakyReLU`},
	{Layers: `{LeakyReLU: {negative_slope: 1.5}}`},
	{Layers: `Softmax`},
	{Layers: `{Softmax: {axis: 1}}`},
	{Layers: `ZeroPadding2D`},
	{Layers: `{ZeroPadding2D: {padding: [[0, 1], [2, 3]]}}`},
	{Layers: `{ZeroPadding2D: {padding: [1, 2]}}`},
	{Layers: `{Rescaling: {scale: 0.5, offset: -1}}`},
	{Layers: `{Normalization: {mean: [1, 2, 0, -1], variance: [1, 4, 9, 0.5]}}`},
	{Layers: `{Normalization: {axis: null, mean: 0.5, variance: 3, invert: true}}`},
	{Layers: `Normalization`},
	{Layers: `{Dense: {units: 4, name: a}}, {Activation: {activation: tanh, name: b}}, {Add: {inputs: [a, b, input_layer, a]}}`},
	{Layers: `GlobalAveragePooling2D, {Dense: {units: 4, activation: sigmoid, name: gate}}, {Multiply: {inputs: [input_layer, gate]}}`},
	{Layers: `{Rescaling: {scale: 7}}, {Conv2D: {filters: 5, kernel_size: 1, name: a}}, ` + // a hard swish, which becomes one op
		`{Rescaling: {scale: 0.16666666666666666, offset: 0.5}}, {ReLU: {max_value: 1, name: gate}}, {Multiply: {inputs: [a, gate]}}`},
	{Layers: `{Dense: {units: 3, name: a}}, {Concatenate: {inputs: [a, input_layer]}}`},
	{Layers: `{Dense: {units: 4, name: a}}, {Concatenate: {axis: 1, inputs: [input_layer, a]}}`},
	{Layers: `{Resizing: {height: 5, width: 11}}`},
	{Layers: `{Resizing: {height: 9, width: 8}}`},
	{Layers: `{Resizing: {height: 4, width: 7, interpolation: nearest, crop_to_aspect_ratio: true}}`},
	{Layers: `{Resizing: {height: 12, width: 5, interpolation: bicubic}}`},
	{Layers: `{CenterCrop: {height: 4, width: 5}}`},
	{Layers: `{CenterCrop: {height: 11, width: 6}}`},
	{Layers: `{Cropping2D: {cropping: [[0, 2], [3, 1]]}}`},
	{Layers: `{UpSampling2D: {size: [2, 3]}}`},
	{Layers: `{UpSampling2D: {interpolation: bilinear}}`},
	{Layers: `{ELU: {alpha: 0.4}}`},
	{Layers: `{PReLU: {alpha_initializer: random_normal, alpha_regularizer: l2}}`},
	{Layers: `{PReLU: {shared_axes: [1, 2], alpha_initializer: random_normal}}`},
	{Layers: `LayerNormalization`},
	{Layers: `Flatten, {LayerNormalization: {scale: false, epsilon: 0.1}}`},
	{Layers: `Identity, {Permute: {dims: [3, 1, 2]}}`},
	{Layers: `{Dense: {units: 4, name: a}}, {Average: {inputs: [a, input_layer, a]}}`},
	{Layers: `{Dense: {units: 4, name: a}}, {Subtract: {inputs: [input_layer, a]}}`},
	{Layers: `{Dense: {units: 4, name: a}}, {Maximum: {inputs: [input_layer, a]}}`},
	{Layers: `{Dense: {units: 4, name: a}}, {Minimum: {inputs: [input_layer, a]}}`},
	{Layers: tokens + `{Dense: {units: 3, name: keys}}, {Cropping1D: {cropping: [2, 60], name: queries}}, {MultiHeadAttention: {num_heads: 2, key_dim: 3, value_dim: 5, ` +
		`output_shape: [2, 3], inputs: [queries, tokens, keys], ` + penalizedBias + `}}`},
	{Layers: tokens + `{MultiHeadAttention: {num_heads: 3, key_dim: 16, ` + penalizedBias + `}}`},
	{Layers: `{MaxPooling2D: {name: few}}, {MultiHeadAttention: {num_heads: 2, key_dim: 2, use_bias: false, attention_axes: [-2, 1], inputs: [input_layer, few], ` +
		`kernel_constraint: {class_name: MaxNorm, config: {max_value: 0.8}}}}`},
	{Layers: `{MultiHeadAttention: {num_heads: 1, key_dim: 4, dropout: 0.3, output_shape: 3, ` + penalizedBias + `}}`, Random: true},
	{Layers: tokens + `{EinsumDense: {equation: "abc,c->abc", output_shape: [72, 4], bias_axes: bc}}`},
	{Layers: `{EinsumDense: {equation: "...c,cde->...de", output_shape: [2, 3], bias_axes: d, activation: tanh}}`},
	{Layers: `{EinsumDense: {equation: "abcd,cde->abe", output_shape: [null, 5], kernel_regularizer: l2}}, GlobalAveragePooling1D`},
	{Layers: `{EinsumDense: {equation: "...cd,cd->...cd", output_shape: [8, 4]}}`},
	{Layers: tokens + `{ZeroPadding1D: {padding: [3, 0]}}, ZeroPadding1D, Cropping1D`},
	{Layers: tokens + `GlobalMaxPooling1D`},
	{Layers: tokens + `{GlobalAveragePooling1D: {keepdims: true}}`},
	// What these do in training is held against Keras in package layers.
	{Layers: `{GaussianNoise: {stddev: 0.3}}, {GaussianDropout: {rate: 0.3}}`, Random: true},
	{Layers: `{RandomBrightness: {factor: 0.2}}, {RandomContrast: {factor: 0.2}}, RandomFlip`, Random: true},
	{Layers: `{RandomRotation: {factor: 0.1}}, {RandomZoom: {height_factor: 0.2}}, {RandomTranslation: {height_factor: 0.1, width_factor: 0.1}}`, Random: true},
}
