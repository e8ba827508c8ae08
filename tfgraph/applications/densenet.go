package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// DenseNet121 returns that base, for [layers.Specs].
func DenseNet121(arguments Arguments) layers.Layer { return layers.Base("DenseNet121", arguments) }

// DenseNet169 returns that base, for [layers.Specs].
func DenseNet169(arguments Arguments) layers.Layer { return layers.Base("DenseNet169", arguments) }

// DenseNet201 returns that base, for [layers.Specs].
func DenseNet201(arguments Arguments) layers.Layer { return layers.Base("DenseNet201", arguments) }

func init() {
	for number, member := range map[string]struct {
		depths             []int
		md5, md5WithoutTop string
	}{
		"121": {[]int{6, 12, 24, 16}, "9d60b8095a5708f2dcce2bca79d332c7", "30ee3e1110167f948a6b9946edeeb738"},
		"169": {[]int{6, 12, 32, 32}, "d699b8f76981ab1b30698df4c175e90b", "b8c4d4c20dd625c148057b9ff1c1176b"},
		"201": {[]int{6, 12, 48, 32}, "1ceb130c1ea1b78c3bf6114dbdfd8807", "c13680b51ded0fb44dff2d8f86ac8bb1"},
	} {
		architectures["DenseNet"+number] = Architecture{
			build: func(b *builder, o Options) { denseNet(b, o, member.depths) }, Positional: usualPositional,
			InputSize: 224, PreprocessInput: "densenet", mode: "torch",
			KerasFile: kerasFile("densenet/densenet"+number, member.md5, member.md5WithoutTop),
		}
	}
}

// denseNet has stages of so many blocks. Each block adds 32 channels, and each transition halves them.
func denseNet(b *builder, options Options, depths []int) {
	const growth = 32
	b.add("ZeroPadding2D", "", config.Args{"padding": 3})
	b.add("Conv2D", "conv1_conv", convolution(64, 7, 2, "valid", false))
	b.resNetNormReLU("conv1_")
	b.add("ZeroPadding2D", "", nil)
	b.add("MaxPooling2D", "pool1", config.Args{"pool_size": 3, "strides": 2})
	for stage, depth := range depths {
		if stage > 0 {
			prefix := fmt.Sprintf("pool%d_", stage+1)
			b.resNetNormReLU(prefix)
			b.add("Conv2D", prefix+"conv", convolution(b.last().Shape[2]/2, 1, 1, "valid", false))
			b.add("AveragePooling2D", prefix+"pool", nil)
		}
		for block := range depth {
			prefix, input := fmt.Sprintf("conv%d_block%d_", stage+2, block+1), b.last()
			b.resNetNormReLU(prefix + "0_")
			b.add("Conv2D", prefix+"1_conv", convolution(4*growth, 1, 1, "valid", false))
			b.resNetNormReLU(prefix + "1_")
			b.add("Concatenate", prefix+"concat", nil, input, b.add("Conv2D", prefix+"2_conv", convolution(growth, 3, 1, "same", false)))
		}
	}
	b.resNetNormReLU("")
	b.pooledTop(options, "avg_pool", "predictions")
}
