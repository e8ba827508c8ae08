package training

import "github.com/staghorn-ml/staghorn/tfgraph/layers"

func init() {
	conformanceCases = append(conformanceCases, []conformanceCase{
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
		// What these do in training is held against Keras in package layers. Keras 3 applies its image
		// layers in a bare call too, so their rows have settings that leave the image as it is; the
		// export tests in package savedmodels compare predictions with real ones.
		{layers: `{GaussianNoise: {stddev: 0.3}}, {GaussianDropout: {rate: 0.3}}`, random: true},
		{layers: `{Rescaling: {scale: 1, offset: 2}}, {RandomBrightness: {factor: 0}}, {RandomContrast: {factor: 0}}, {RandomFlip: {mode: horizontal}}`,
			input: layers.Shape{9, 1, 4}, random: true},
		{layers: `{RandomRotation: {factor: 0}}, {RandomZoom: {height_factor: 0}}, {RandomTranslation: {height_factor: 0, width_factor: 0}}`, random: true},
	}...)
}
