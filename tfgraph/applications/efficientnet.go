package applications

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// EfficientNet returns the base of a size from "B0" to "B7", for [layers.Specs].
func EfficientNet(size string, arguments Arguments) layers.Layer {
	return layers.Base("EfficientNet"+size, arguments)
}

// efficientNet is one member of either family of EfficientNets.
type efficientNet struct {
	width, depth  float64 // the factors on the stages' filters and blocks
	inputSize     int
	dropout       float64
	md5, md5NoTop string
}

// efficientNetStage is a run of blocks, of which only the first has the strides.
type efficientNetStage struct{ blocks, size, strides, expansion, filters int }

var efficientNetStages = []efficientNetStage{
	{1, 3, 1, 1, 16}, {2, 3, 2, 6, 24}, {2, 5, 2, 6, 40}, {3, 3, 2, 6, 80}, {3, 5, 1, 6, 112}, {4, 5, 2, 6, 192}, {1, 3, 1, 6, 320},
}

func init() {
	for size, net := range map[string]efficientNet{
		"B0": {1.0, 1.0, 224, 0.2, "902e53a9f72be733fc0bcb005b3ebbac", "50bc09e76180e00e4465e1a485ddc09d"},
		"B1": {1.0, 1.1, 240, 0.2, "1d254153d4ab51201f1646940f018540", "74c4e6b3e1f6a1eea24c589628592432"},
		"B2": {1.1, 1.2, 260, 0.3, "b15cce36ff4dcbd00b6dd88e7857a6ad", "111f8e2ac8aa800a7a99e3239f7bfb39"},
		"B3": {1.2, 1.4, 300, 0.3, "ffd1fdc53d0ce67064dc6a9c7960ede0", "af6d107764bb5b1abb91932881670226"},
		"B4": {1.4, 1.8, 380, 0.4, "18c95ad55216b8f92d7e70b3a046e2fc", "ebc24e6d6c33eaebbd558eafbeedf1ba"},
		"B5": {1.6, 2.2, 456, 0.4, "ace28f2a6363774853a83a0b21b9421a", "38879255a25d3c92d5e44e04ae6cec6f"},
		"B6": {1.8, 2.6, 528, 0.5, "165f6e37dce68623721b423839de8be5", "9ecce42647a20130c1f39a5d4cb75743"},
		"B7": {2.0, 3.1, 600, 0.5, "8c03f828fec3ef71311cd463b6759d99", "cbcfe4450ddf6f3ad90b1b398090fe4a"},
	} {
		lower := strings.ToLower(size)
		architectures["EfficientNet"+size] = Architecture{
			HubWeights: map[string]string{"B0": "hf:timm/efficientnet_b0.ra_in1k"}[size],
			build:      net.build, takes: []string{"drop_connect_rate"}, Positional: usualPositional,
			InputSize: net.inputSize, PreprocessInput: "efficientnet", mode: "none", Recognize: recognizeEfficientNet,
			KerasFile: shortKerasFile("../../keras-applications/efficientnet"+lower, net.md5, net.md5NoTop),
			Timm: efficientNetInTimm(map[string]Options{
				"efficientnet_" + lower: {}, "tf_efficientnet_" + lower: {FromTensorFlow: true}}),
		}
	}
}

func recognizeEfficientNet(saved *layers.Model, options *Options) {
	if pad := saved.Node("stem_conv_pad"); pad != nil && len(pad.Inputs) == 1 {
		first := pad.Inputs[0]
		options.Timm, options.FromTensorFlow = scalingsBefore(saved, pad.Name) < 2, !isPyTorchNorm(saved, "stem_bn")
		options.ImageNet = !options.Timm && first.Class == "Rescaling"
	}
}

func efficientNetInTimm(models map[string]Options) *Timm {
	outer := map[string]string{"stem_conv": "conv_stem", "stem_bn": "bn1", "top_conv": "conv_head", "top_bn": "bn2", "predictions": "classifier"}
	return &Timm{Models: models, Top: []string{"classifier."}, Modules: func(base *layers.Model) map[*layers.Node]string {
		return invertedModules(base, outer, func(name string) (stage, block int) {
			place := strings.TrimPrefix(name, "block")
			return int(place[0] - '1'), int(place[1] - 'a')
		})
	}}
}

func (net efficientNet) blocksOf(stage efficientNetStage) int {
	return int(math.Ceil(net.depth * float64(stage.blocks)))
}

func (net efficientNet) build(b *builder, options Options) {
	e := efficientNetBuilder{b, options, options.batchNorm(0.99)}
	filters := func(base int) int { return nearestEight(net.width * float64(base)) }
	if !options.Timm {
		b.add("Rescaling", "", config.Args{"scale": 1.0 / 255})
		b.add("Normalization", "", config.Args{"axis": 3})
		if options.ImageNet { // those weights hold standard deviations where the layer expects variances
			var scale []float64
			for _, std := range imagenetStd {
				scale = append(scale, 1/math.Sqrt(std))
			}
			b.add("Rescaling", "", config.Args{"scale": scale})
		}
	}
	b.padForStride("stem_conv_pad", 3, options)
	e.unit("stem_", convolution(filters(32), 3, 2, "valid", false))

	total := 0
	for _, stage := range efficientNetStages {
		total += net.blocksOf(stage)
	}
	e.stages(net, efficientNetStages, total, func(prefix string, _ int, block efficientNetStage) {
		e.invertedBlock(prefix, block.expansion, filters(block.filters), func() (string, config.Args) {
			if block.strides == 1 {
				return "dwconv", depthwiseConvolution(block.size, 1, "same")
			}
			b.padForStride(prefix+"dwconv_pad", block.size, options)
			return "dwconv", depthwiseConvolution(block.size, 2, "valid")
		})
	})
	e.top(filters(1280), net.dropout)
}

// efficientNetBuilder adds the parts that both families have.
type efficientNetBuilder struct {
	*builder
	options Options
	norm    config.Args
}

func varianceScaling(scale float64, distribution string) config.Spec {
	return config.Named("VarianceScaling", config.Args{"scale": scale, "mode": "fan_out", "distribution": distribution})
}

var efficientNetKernels = varianceScaling(2, "truncated_normal")

func (e efficientNetBuilder) convolve(name string, args config.Args) *layers.Node {
	args["kernel_initializer"] = efficientNetKernels
	return e.add("Conv2D", name, args)
}

func (e efficientNetBuilder) normalize(prefix string) {
	e.add("BatchNormalization", prefix+"bn", e.norm)
}

func (e efficientNetBuilder) activate(prefix string) *layers.Node {
	return e.add("Activation", prefix+"activation", config.Args{"activation": "swish"})
}

// unit adds a convolution, its BatchNormalization and its activation.
func (e efficientNetBuilder) unit(prefix string, args config.Args) {
	e.convolve(prefix+"conv", args)
	e.normalize(prefix)
	e.activate(prefix)
}

func (e efficientNetBuilder) project(prefix string, filters int) {
	e.convolve(prefix+"project_conv", convolution(filters, 1, 1, "same", false))
	e.normalize(prefix + "project_")
}

// stages calls addBranch for each block, and adds the shortcut around those that keep the shape. In
// training, a branch is dropped at a rate that grows to the drop_connect_rate over rampBlocks blocks.
func (e efficientNetBuilder) stages(net efficientNet, stages []efficientNetStage, rampBlocks int, addBranch func(prefix string, stage int, block efficientNetStage)) {
	lastRate := new(0.2)
	if e.options.Timm {
		lastRate = new(0.0)
	}
	lastRate, before := cmp.Or(e.options.DropConnectRate, lastRate), 0
	for i, block := range stages {
		for j := range net.blocksOf(block) {
			prefix, input := fmt.Sprintf("block%d%c_", i+1, 'a'+j), e.last()
			addBranch(prefix, i, block)
			if block.strides == 1 && e.last().Shape[2] == input.Shape[2] {
				if rate := *lastRate * float64(before) / float64(rampBlocks); rate > 0 {
					e.add("Dropout", prefix+"drop", config.Args{"rate": rate, "noise_shape": []any{nil, 1, 1, 1}})
				}
				e.add("Add", prefix+"add", nil, e.last(), input)
			}
			block.strides = 1
			before++
		}
	}
}

// invertedBlock expands, convolves each channel as spatial says, weighs the channels and projects.
func (e efficientNetBuilder) invertedBlock(prefix string, expansion, filters int, spatial func() (name string, args config.Args)) {
	inputs := e.last().Shape[2]
	wide := inputs * expansion
	if expansion != 1 {
		e.unit(prefix+"expand_", convolution(wide, 1, 1, "same", false))
	}
	name, args := spatial()
	args["depthwise_initializer"] = efficientNetKernels
	e.add("DepthwiseConv2D", prefix+name, args)
	e.normalize(prefix)
	x := e.activate(prefix)

	e.add("GlobalAveragePooling2D", prefix+"se_squeeze", nil)
	e.add("Reshape", prefix+"se_reshape", config.Args{"target_shape": []int{1, 1, wide}})
	reduce, expand := convolution(inputs/4, 1, 1, "same", true), convolution(wide, 1, 1, "same", true)
	reduce["activation"], expand["activation"] = "swish", "sigmoid"
	e.convolve(prefix+"se_reduce", reduce)
	e.add("Multiply", prefix+"se_excite", nil, x, e.convolve(prefix+"se_expand", expand))
	e.project(prefix, filters)
}

func (e efficientNetBuilder) top(filters int, dropout float64) {
	e.unit("top_", convolution(filters, 1, 1, "same", false))
	if e.options.Classes > 0 {
		e.add("GlobalAveragePooling2D", "avg_pool", nil)
		e.add("Dropout", "top_dropout", config.Args{"rate": dropout})
		args := e.options.classifier()
		args["kernel_initializer"] = varianceScaling(1.0/3, "uniform")
		e.add("Dense", "predictions", args)
	}
}
