package applications

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// MobileNetV3 returns the base of the size "Small" or "Large", for [layers.Specs].
func MobileNetV3(size string, arguments Arguments) layers.Layer {
	return layers.Base("MobileNetV3"+size, arguments)
}

type mobileNetV3 struct {
	size       string
	blocks     []mobileNetV3Block
	topFilters int
	// hashes holds the MD5 of each of Keras' files with and without the top, by its part of the file's name.
	hashes map[string][2]string
}

type mobileNetV3Block struct {
	expansion              float64
	filters, size, strides int
	excites, hardSwish     bool
}

var mobileNetV3Small = mobileNetV3{"small", []mobileNetV3Block{
	{1, 16, 3, 2, true, false},
	{72.0 / 16, 24, 3, 2, false, false}, {88.0 / 24, 24, 3, 1, false, false},
	{4, 40, 5, 2, true, true}, {6, 40, 5, 1, true, true}, {6, 40, 5, 1, true, true},
	{3, 48, 5, 1, true, true}, {3, 48, 5, 1, true, true},
	{6, 96, 5, 2, true, true}, {6, 96, 5, 1, true, true}, {6, 96, 5, 1, true, true},
}, 1024, map[string][2]string{
	"224_0.75":             {"cb65d4e5be93758266aa0a7f2c6708b7", "ebdb5cc8e0b497cd13a7c275d475c819"},
	"224_1.0":              {"8768d4c2e7dee89b9d02b2d03d65d862", "d3e8ec802a04aa4fc771ee12a9a9b836"},
	"minimalistic_224_1.0": {"99cd97fb2fcdad2bf028eb838de69e37", "cde8136e733e811080d9fcd8a252f7e4"},
}}

var mobileNetV3Large = mobileNetV3{"large", []mobileNetV3Block{
	{1, 16, 3, 1, false, false},
	{4, 24, 3, 2, false, false}, {3, 24, 3, 1, false, false},
	{3, 40, 5, 2, true, false}, {3, 40, 5, 1, true, false}, {3, 40, 5, 1, true, false},
	{6, 80, 3, 2, false, true}, {2.5, 80, 3, 1, false, true}, {2.3, 80, 3, 1, false, true}, {2.3, 80, 3, 1, false, true},
	{6, 112, 3, 1, true, true}, {6, 112, 3, 1, true, true},
	{6, 160, 5, 2, true, true}, {6, 160, 5, 1, true, true}, {6, 160, 5, 1, true, true},
}, 1280, map[string][2]string{
	"224_0.75":             {"765b44a33ad4005b3ac83185abf1d0eb", "40af19a13ebea4e2ee0c676887f69a2e"},
	"224_1.0":              {"59e551e166be033d707958cf9e29a6a7", "07fb09a5933dd0c8eaafa16978110389"},
	"minimalistic_224_1.0": {"675e7b876c45c57e9e63e6d90a36599c", "ec5221f64a2f6d1ef965a614bdae7973"},
}}

func init() {
	for name, net := range map[string]mobileNetV3{"MobileNetV3Small": mobileNetV3Small, "MobileNetV3Large": mobileNetV3Large} {
		timm := "mobilenetv3_" + net.size
		models := map[string]Options{
			timm + "_100": {}, "tf_" + timm + "_100": {FromTensorFlow: true},
			timm + "_075": {Alpha: 0.75}, "tf_" + timm + "_075": {Alpha: 0.75, FromTensorFlow: true},
			"tf_" + timm + "_minimal_100": {Minimalistic: true, FromTensorFlow: true},
		}
		if net.size == "small" {
			models[timm+"_050"] = Options{Alpha: 0.5}
		}
		architectures[name] = Architecture{
			HubWeights: map[string]string{"large": "hf:timm/mobilenetv3_large_100.ra_in1k"}[net.size],
			build:      net.build, takes: []string{"alpha", "minimalistic", "dropout_rate", "include_preprocessing"}, StandIns: true,
			Positional: "input_shape alpha minimalistic include_top weights input_tensor classes pooling",
			InputSize:  224, PreprocessInput: "mobilenet_v3", mode: "none", OwnScaling: config.Preprocess{PreprocessInput: "tf"},
			Recognize: func(saved *layers.Model, options *Options) {
				options.Timm, options.NoPreprocessing = isPyTorchNorm(saved, "conv_bn"), scalingsBefore(saved, "conv") == 0
			},
			KerasFile: net.kerasFile, Timm: &Timm{Models: models, Modules: net.modules, Top: []string{"conv_head.", "classifier."}},
		}
	}
}

func (net mobileNetV3) kerasFile(_ layers.Shape, options Options) (path, hash string, err error) {
	alpha := cmp.Or(options.Alpha, 1)
	form := map[float64]string{0.75: "224_0.75", 1: "224_1.0"}[alpha]
	if options.Minimalistic {
		form = "minimalistic_" + form
	}
	hashes, isPublished := net.hashes[form]
	if !isPublished {
		return "", "", fmt.Errorf("imagenet has an alpha of 1, or of 0.75 without minimalistic, got %v", alpha)
	}
	stem := fmt.Sprintf("mobilenet_v3/weights_mobilenet_v3_%s_%s_float", net.size, form)
	if options.Classes == 0 {
		return stem + "_no_top_v2.h5", hashes[1], nil
	}
	return stem + ".h5", hashes[0], nil
}

// modules follows timm, where a stage is a run of blocks of one width, and conv_1 a last stage.
func (net mobileNetV3) modules(base *layers.Model) map[*layers.Node]string {
	outer := map[string]string{"conv": "conv_stem", "conv_bn": "bn1", "conv_2": "conv_head", "logits": "classifier"}
	return invertedModules(base, outer, func(name string) (stage, block int) {
		index := len(net.blocks)
		if rest, inBlock := strings.CutPrefix(name, "expanded_conv_"); inBlock {
			number, _, _ := strings.Cut(rest, "_")
			index, _ = strconv.Atoi(number) // the first block has no number
		}
		for i := 1; i <= index; i++ {
			if block++; i == len(net.blocks) || net.blocks[i].filters != net.blocks[i-1].filters {
				stage, block = stage+1, 0
			}
		}
		return stage, block
	})
}

func (net mobileNetV3) build(b *builder, options Options) {
	m, alpha := &mobileNetV3Builder{builder: b, options: options}, cmp.Or(options.Alpha, 1)
	if options.scalesPixels() {
		b.add("Rescaling", "", config.Args{"scale": 1 / 127.5, "offset": -1})
	}
	stem := convolution(16, 3, 2, "same", false)
	if options.asPyTorch() {
		b.padForStride("conv_pad", 3, options)
		stem["padding"] = "valid"
	}
	m.normalized("Conv2D", "conv", stem)
	m.activate(true)
	for i, block := range net.blocks {
		if options.Minimalistic {
			block.size, block.excites = 3, false
		}
		block.filters = nearestEight(alpha * float64(block.filters))
		m.block(i, block)
	}
	m.normalized("Conv2D", "conv_1", convolution(6*b.last().Shape[2], 1, 1, "same", false))
	m.activate(true)
	if options.Classes == 0 {
		return
	}
	b.add("GlobalAveragePooling2D", "", config.Args{"keepdims": true})
	b.add("Conv2D", "conv_2", convolution(nearestEight(max(alpha, 1)*float64(net.topFilters)), 1, 1, "same", true))
	m.activate(true)
	if rate := *cmp.Or(options.DropoutRate, new(0.2)); rate > 0 {
		b.add("Dropout", "", config.Args{"rate": rate})
	}
	b.add("Conv2D", "logits", convolution(options.Classes, 1, 1, "same", true))
	b.add("Flatten", "", nil)
	b.add("Activation", "predictions", config.Args{"activation": options.classifierActivation()})
}

type mobileNetV3Builder struct {
	*builder
	options     Options
	hardSwishes int
}

func (m *mobileNetV3Builder) normalized(class, name string, args config.Args) {
	m.add(class, name, args)
	m.add("BatchNormalization", name+"_bn", m.options.batchNorm(0.999))
}

// hardSigmoid adds x/6 + 1/2, limited to the range from 0 to 1. Keras 2's function of that name has another slope.
func (m *mobileNetV3Builder) hardSigmoid(slopeName, name string) *layers.Node {
	m.add("Rescaling", slopeName, config.Args{"scale": 1.0 / 6, "offset": 0.5})
	return m.add("ReLU", name, config.Args{"max_value": 1})
}

// activate adds a ReLU or a hard swish. Keras 2 lacks that activation, so it takes three layers, of
// which the last has the name that Keras 3 gives to its one.
func (m *mobileNetV3Builder) activate(hardSwish bool) *layers.Node {
	if !hardSwish || m.options.Minimalistic {
		return m.add("ReLU", "", nil)
	}
	name, x := strings.TrimSuffix(fmt.Sprint("activation_", m.hardSwishes), "_0"), m.last()
	m.hardSwishes++
	return m.add("Multiply", name, nil, x, m.hardSigmoid(name+"_gate_slope", name+"_gate"))
}

func (m *mobileNetV3Builder) block(index int, block mobileNetV3Block) {
	input, prefix := m.last(), "expanded_conv_"
	wide := nearestEight(block.expansion * float64(input.Shape[2]))
	if index > 0 {
		prefix = fmt.Sprintf("expanded_conv_%d_", index)
		m.normalized("Conv2D", prefix+"expand", convolution(wide, 1, 1, "same", false))
		m.activate(block.hardSwish)
	}
	padding := "same"
	if block.strides == 2 {
		m.padForStride(prefix+"depthwise_pad", block.size, m.options)
		padding = "valid"
	}
	m.normalized("DepthwiseConv2D", prefix+"depthwise", depthwiseConvolution(block.size, block.strides, padding))
	if x, name := m.activate(block.hardSwish), prefix+"squeeze_excite_"; block.excites {
		m.add("GlobalAveragePooling2D", name+"avg_pool", config.Args{"keepdims": true})
		m.add("Conv2D", name+"conv", convolution(nearestEight(float64(wide)/4), 1, 1, "same", true))
		m.add("ReLU", name+"relu", nil)
		m.add("Conv2D", name+"conv_1", convolution(wide, 1, 1, "same", true))
		m.add("Multiply", name+"mul", nil, x, m.hardSigmoid(name+"slope", ""))
	}
	m.normalized("Conv2D", prefix+"project", convolution(block.filters, 1, 1, "same", false))
	if block.strides == 1 && input.Shape[2] == block.filters {
		m.add("Add", prefix+"add", nil, input, m.last())
	}
}
