package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ResNet50V2 returns that base, for [layers.Specs].
func ResNet50V2(arguments Arguments) layers.Layer { return layers.Base("ResNet50V2", arguments) }

// ResNet101V2 returns that base, for [layers.Specs].
func ResNet101V2(arguments Arguments) layers.Layer { return layers.Base("ResNet101V2", arguments) }

// ResNet152V2 returns that base, for [layers.Specs].
func ResNet152V2(arguments Arguments) layers.Layer { return layers.Base("ResNet152V2", arguments) }

func init() {
	for number, member := range map[string]struct{ md5, md5WithoutTop string }{
		"50":  {"3ef43a0b657b3be2300d5770ece849e0", "fac2f116257151a9d068a22e544a4917"},
		"101": {"6343647c601c52e1368623803854d971", "c0ed64b8031c3730f411d2eb4eea35b5"},
		"152": {"a49b44d1979771252814e80f8ec446f9", "ed17cf2e0169df9d443503ef94b23b33"},
	} {
		architectures["ResNet"+number+"V2"] = Architecture{
			build: func(b *builder, o Options) { resNetV2(b, o, resNetDepths[number]) }, Positional: usualPositional,
			InputSize: 224, PreprocessInput: "resnet_v2", mode: "tf",
			KerasFile: kerasFile("resnet/resnet"+number+"v2", member.md5, member.md5WithoutTop),
		}
	}
}

// resNetV2 normalizes before each convolution, and strides in the last block of a stage instead of the first.
func resNetV2(b *builder, options Options, depths []int) {
	b.resNetStem(func() {})
	forEachBlock(depths, func(stage, block, filters, _ int) {
		prefix, shortcut, strides := fmt.Sprintf("conv%d_block%d_", stage+2, block+1), b.last(), 1
		x := b.resNetNormReLU(prefix + "preact_")
		if block == 0 {
			shortcut = b.add("Conv2D", prefix+"0_conv", convolution(4*filters, 1, 1, "valid", true))
		} else if block == depths[stage]-1 && stage < len(depths)-1 {
			strides = 2
			shortcut = b.add("MaxPooling2D", "", config.Args{"pool_size": 1, "strides": strides}, shortcut)
		}
		b.add("Conv2D", prefix+"1_conv", convolution(filters, 1, 1, "valid", false), x)
		b.resNetNormReLU(prefix + "1_")
		b.add("ZeroPadding2D", prefix+"2_pad", nil)
		b.add("Conv2D", prefix+"2_conv", convolution(filters, 3, strides, "valid", false))
		b.resNetNormReLU(prefix + "2_")
		b.add("Add", prefix+"out", nil, shortcut, b.add("Conv2D", prefix+"3_conv", convolution(4*filters, 1, 1, "valid", true)))
	})
	b.resNetNormReLU("post_")
	b.pooledTop(options, "avg_pool", "predictions")
}
