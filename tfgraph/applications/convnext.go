package applications

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ConvNeXt returns the base of the size "Tiny", "Small", "Base", "Large" or "XLarge", for [layers.Specs].
func ConvNeXt(size string, arguments Arguments) layers.Layer {
	return layers.Base("ConvNeXt"+size, arguments)
}

// convNeXt has four stages, each twice as wide as the one before. All but the third have three blocks.
type convNeXt struct {
	name                    string // in Keras and in timm
	firstWidth, thirdBlocks int
}

func init() {
	for size, member := range map[string]struct {
		firstWidth, thirdBlocks int
		sha256, sha256NoTop     string
	}{
		"Tiny":   {96, 9, "8ae6e78ce2933352b1ef4008e6dd2f17bc40771563877d156bc6426c7cf503ff", "d547c096cabd03329d7be5562c5e14798aa39ed24b474157cef5e85ab9e49ef1"},
		"Small":  {96, 27, "ce1277d8f1ee5a0ef0e171469089c18f5233860ceaf9b168049cb9263fd7483c", "6fc8009faa2f00c1c1dfce59feea9b0745eb260a7dd11bee65c8e20843da6eab"},
		"Base":   {128, 27, "52cbb006d3dadd03f6e095a8ca1aca47aecdd75acb4bc74bce1f5c695d0086e6", "40a20c5548a5e9202f69735ecc06c990e6b7c9d2de39f0361e27baeb24cb7c45"},
		"Large":  {192, 27, "070c5ed9ed289581e477741d3b34beffa920db8cf590899d6d2c67fba2a198a6", "96f02b6f0753d4f543261bc9d09bed650f24dd6bc02ddde3066135b63d23a1cd"},
		"XLarge": {256, 27, "c1f5ccab661354fc3a79a10fa99af82f0fbf10ec65cb894a3ae0815f17a889ee", "de3f8a54174130e0cecdc71583354753d557fcf1f4487331558e2a16ba0cfe05"},
	} {
		net := convNeXt{"convnext_" + strings.ToLower(size), member.firstWidth, member.thirdBlocks}
		architectures["ConvNeXt"+size] = Architecture{
			HubWeights: map[string]string{"Tiny": "hf:timm/convnext_tiny.fb_in22k_ft_in1k"}[size],
			build:      net.build, takes: []string{"include_preprocessing"}, StandIns: true, PoolsWithin: true,
			Positional: "include_top include_preprocessing weights input_tensor input_shape pooling classes",
			InputSize:  224, PreprocessInput: "convnext", mode: "none", OwnScaling: config.Preprocess{PreprocessInput: "torch"},
			Recognize: net.recognize, KerasFile: shortKerasFile("convnext/"+net.name, member.sha256, member.sha256NoTop),
			Timm: &Timm{Models: map[string]Options{net.name: {}}, Modules: net.modules, Top: []string{"head.fc."}},
		}
	}
}

func (net convNeXt) recognize(saved *layers.Model, options *Options) {
	first := saved.Node(net.name + "_stage_0_block_0_depthwise_conv")
	options.Timm = first != nil && first.Class == "DepthwiseConv2D"
	options.NoPreprocessing = scalingsBefore(saved, net.name+"_stem_conv") == 0
}

var convNeXtBlockLayer = regexp.MustCompile(`^stage_(\d)_block_(\d+)_(.*)$`)

func (net convNeXt) modules(base *layers.Model) map[*layers.Node]string {
	outer := map[string]string{"stem_conv": "stem.0", "stem_layernorm": "stem.1",
		"head_layernorm": "head.norm", "layer_normalization": "head.norm", "head_dense": "head.fc"}
	for i := range 3 {
		outer[fmt.Sprint("downsampling_layernorm_", i)] = fmt.Sprintf("stages.%d.downsample.0", i+1)
		outer[fmt.Sprint("downsampling_conv_", i)] = fmt.Sprintf("stages.%d.downsample.1", i+1)
	}
	inner := map[string]string{"depthwise_conv": "conv_dw", "layernorm": "norm",
		"pointwise_conv_1": "mlp.fc1", "pointwise_conv_2": "mlp.fc2", "layer_scale": "gamma"}
	modules := map[*layers.Node]string{}
	for _, node := range base.Nodes {
		name := strings.TrimPrefix(node.Name, net.name+"_")
		modules[node] = outer[name]
		if parts := convNeXtBlockLayer.FindStringSubmatch(name); parts != nil {
			modules[node] = fmt.Sprintf("stages.%s.blocks.%s.%s", parts[1], parts[2], inner[parts[3]])
		}
	}
	return modules
}

var convNeXtNorm = config.Args{"epsilon": 1e-6}

func (net convNeXt) build(b *builder, options Options) {
	prefix := net.name + "_"
	if options.scalesPixels() && b.last().Shape[2] == 3 {
		b.standardize(prefix+"prestem_normalization", 255)
	}
	b.add("Conv2D", prefix+"stem_conv", convolution(net.firstWidth, 4, 4, "valid", true))
	b.add("LayerNormalization", prefix+"stem_layernorm", convNeXtNorm)
	for stage, blocks := range []int{3, 3, net.thirdBlocks, 3} {
		width := net.firstWidth << stage
		if stage > 0 {
			b.add("LayerNormalization", fmt.Sprint(prefix, "downsampling_layernorm_", stage-1), convNeXtNorm)
			b.add("Conv2D", fmt.Sprint(prefix, "downsampling_conv_", stage-1), convolution(width, 2, 2, "valid", true))
		}
		for block := range blocks {
			convNeXtBlock(b, fmt.Sprintf("%sstage_%d_block_%d_", prefix, stage, block), width, options)
		}
	}
	if options.Classes > 0 {
		b.add("GlobalAveragePooling2D", prefix+"head_gap", nil)
		b.add("LayerNormalization", prefix+"head_layernorm", convNeXtNorm)
		b.add("Dense", prefix+"head_dense", options.classifier())
		return
	}
	if options.Pooling != "" {
		b.add(options.Pooling, "", nil)
	}
	b.add("LayerNormalization", "", convNeXtNorm)
}

// convNeXtBlock has an EinsumDense for Keras' custom LayerScale, and an Add for its bare sum. Keras'
// files hold the depthwise kernel as that of a grouped convolution.
func convNeXtBlock(b *builder, prefix string, width int, options Options) {
	input := b.last()
	if options.Timm {
		b.add("DepthwiseConv2D", prefix+"depthwise_conv", config.Args{"kernel_size": 7, "padding": "same"})
	} else {
		b.add("Conv2D", prefix+"depthwise_conv", config.Args{"filters": width, "groups": width, "kernel_size": 7, "padding": "same"})
	}
	b.add("LayerNormalization", prefix+"layernorm", convNeXtNorm)
	b.add("Dense", prefix+"pointwise_conv_1", config.Args{"units": 4 * width})
	b.add("Activation", prefix+"gelu", config.Args{"activation": "gelu"})
	b.add("Dense", prefix+"pointwise_conv_2", config.Args{"units": width})
	b.add("EinsumDense", prefix+"layer_scale", config.Args{"equation": "...c,c->...c", "output_shape": []int{width},
		"kernel_initializer": config.Named("Constant", config.Args{"value": 1e-6})})
	b.add("Add", prefix+"add", nil, input, b.add("Activation", prefix+"identity", config.Args{"activation": "linear"}))
}
