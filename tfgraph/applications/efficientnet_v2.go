package applications

import (
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// EfficientNetV2 returns the base of a size from "B0" to "B3", or "S", "M" or "L", for [layers.Specs].
func EfficientNetV2(size string, arguments Arguments) layers.Layer {
	return layers.Base("EfficientNetV2"+size, arguments)
}

type efficientNetV2 struct {
	efficientNet
	stem   int
	stages []efficientNetStage
	// standardizes tells the B sizes, which take ImageNet's statistics, from those that take -1 to 1.
	standardizes bool
}

// fusedStages is the number of first stages whose blocks have no depthwise convolution.
const fusedStages = 3

func init() {
	scaled := func(net efficientNet) efficientNetV2 {
		return efficientNetV2{net, 32, []efficientNetStage{
			{1, 3, 1, 1, 16}, {2, 3, 2, 4, 32}, {2, 3, 2, 4, 48}, {3, 3, 2, 4, 96}, {5, 3, 1, 6, 112}, {8, 3, 2, 6, 192}}, true}
	}
	for size, net := range map[string]efficientNetV2{
		"B0": scaled(efficientNet{1.0, 1.0, 224, 0.2, "21ecbf6da12460d5c40bb2f29ceb2188", "893217f2bb855e2983157299931e43ff"}),
		"B1": scaled(efficientNet{1.0, 1.1, 240, 0.2, "069f0534ff22adf035c89e2d9547a9dc", "0e80663031ca32d657f9caa404b6ec37"}),
		"B2": scaled(efficientNet{1.1, 1.2, 260, 0.2, "424e49f28180edbde1e94797771950a7", "1dfe2e7a5d45b6632553a8961ea609eb"}),
		"B3": scaled(efficientNet{1.2, 1.4, 300, 0.2, "1f1fc43bd98a6e4fd8fdfd551e02c7a0", "f6abf7b5849ac99a89b50dd3fd532856"}),
		"S": {efficientNet{1, 1, 384, 0.2, "e1d88a8495beba45748fedd0cecbe016", "af0682fb74e8c54910f2d4393339c070"}, 24, []efficientNetStage{
			{2, 3, 1, 1, 24}, {4, 3, 2, 4, 48}, {4, 3, 2, 4, 64}, {6, 3, 2, 4, 128}, {9, 3, 1, 6, 160}, {15, 3, 2, 6, 256}}, false},
		"M": {efficientNet{1, 1, 480, 0.2, "a3bf6aa3276309f4fc6a34aa114c95cd", "1b8dc055df72dde80d614482840fe342"}, 24, []efficientNetStage{
			{3, 3, 1, 1, 24}, {5, 3, 2, 4, 48}, {5, 3, 2, 4, 80}, {7, 3, 2, 4, 160}, {14, 3, 1, 6, 176}, {18, 3, 2, 6, 304}, {5, 3, 1, 6, 512}}, false},
		"L": {efficientNet{1, 1, 480, 0.2, "27e6d408b53c7ebc868fefa357689935", "b0b66b5c863aef5b46e8608fe1711615"}, 32, []efficientNetStage{
			{4, 3, 1, 1, 32}, {7, 3, 2, 4, 64}, {7, 3, 2, 4, 96}, {10, 3, 2, 4, 192}, {19, 3, 1, 6, 224}, {25, 3, 2, 6, 384}, {7, 3, 1, 6, 640}}, false},
	} {
		lower, scaling := strings.ToLower(size), config.Preprocess{PreprocessInput: "none", Rescale: 1.0 / 128, Mean: []float64{1}}
		if net.standardizes {
			scaling = config.Preprocess{PreprocessInput: "torch"}
		}
		architectures["EfficientNetV2"+size] = Architecture{
			build: net.build, takes: []string{"drop_connect_rate", "include_preprocessing"}, Positional: usualPositional,
			InputSize: net.inputSize, PreprocessInput: "efficientnet_v2", mode: "none", OwnScaling: scaling,
			Recognize: func(saved *layers.Model, options *Options) {
				options.NoPreprocessing = scalingsBefore(saved, "stem_conv") == 0
			},
			KerasFile: shortKerasFile("efficientnet_v2/efficientnetv2-"+lower, net.md5, net.md5NoTop),
			Timm:      efficientNetInTimm(map[string]Options{"tf_efficientnetv2_" + lower: {FromTensorFlow: true}}),
		}
	}
}

func (net efficientNetV2) build(b *builder, options Options) {
	e := efficientNetBuilder{b, options, options.batchNorm(0.9)}
	filters := func(base int) int { return int(net.width*float64(base)+4) / 8 * 8 }
	switch {
	case !options.scalesPixels():
	case net.standardizes && b.last().Shape[2] == 3:
		b.add("Rescaling", "", config.Args{"scale": 1.0 / 255})
		b.standardize("", 1)
	default:
		b.add("Rescaling", "", config.Args{"scale": 1.0 / 128, "offset": -1})
	}
	e.unit("stem_", convolution(filters(net.stem), 3, 2, "same", false))

	unscaled := 0 // Keras spreads the drop_connect_rate over the blocks of a depth of 1
	for _, stage := range net.stages {
		unscaled += stage.blocks
	}
	e.stages(net.efficientNet, net.stages, unscaled, func(prefix string, stage int, block efficientNetStage) {
		switch {
		case stage >= fusedStages:
			e.invertedBlock(prefix, block.expansion, filters(block.filters), func() (string, config.Args) {
				return "dwconv2", depthwiseConvolution(block.size, block.strides, "same")
			})
		case block.expansion == 1:
			e.unit(prefix+"project_", convolution(filters(block.filters), block.size, block.strides, "same", false))
		default:
			e.unit(prefix+"expand_", convolution(block.expansion*b.last().Shape[2], block.size, block.strides, "same", false))
			e.project(prefix, filters(block.filters))
		}
	})
	e.top(filters(1280), net.dropout)
}
