package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ResNet18 returns that base, for [layers.Specs].
func ResNet18(arguments Arguments) layers.Layer { return layers.Base("ResNet18", arguments) }

// ResNet34 returns that base, for [layers.Specs].
func ResNet34(arguments Arguments) layers.Layer { return layers.Base("ResNet34", arguments) }

// ResNet50 returns that base, for [layers.Specs].
func ResNet50(arguments Arguments) layers.Layer { return layers.Base("ResNet50", arguments) }

// ResNet101 returns that base, for [layers.Specs].
func ResNet101(arguments Arguments) layers.Layer { return layers.Base("ResNet101", arguments) }

// ResNet152 returns that base, for [layers.Specs].
func ResNet152(arguments Arguments) layers.Layer { return layers.Base("ResNet152", arguments) }

// resNetDepths holds the number of blocks in each stage, by the number in a ResNet's name.
var resNetDepths = map[string][]int{"18": {2, 2, 2, 2}, "34": {3, 4, 6, 3}, "50": {3, 4, 6, 3}, "101": {3, 4, 23, 3}, "152": {3, 8, 36, 3}}

func init() {
	timm := &Timm{Modules: resNetModules, Top: []string{"fc."}, OwnLayer: "layer1.0.conv1"}
	for _, number := range []string{"18", "34"} {
		architectures["ResNet"+number] = Architecture{
			build: func(b *builder, o Options) { timmResNet(b, o, false, resNetDepths[number]) }, Positional: usualPositional,
			InputSize: 224, PreprocessInput: "torch", Timm: timm, HubWeights: "hf:timm/resnet" + number + ".a1_in1k",
		}
	}
	for number, member := range map[string]struct{ module, md5, md5WithoutTop, hub string }{
		"50":  {"resnet50", "2cb95161c43110f7111970584f804107", "4d473c1dd8becc155b73f8504c6f6626", "hf:timm/resnet50.a1_in1k"},
		"101": {"resnet", "f1aeb4b969a6efcfb50fad2f0c20cfc5", "88cf7a10940856eca736dc7b7e228a21", ""},
		"152": {"resnet", "100835be76be38e30d865e96f2aaae62", "ee4c566cf9a93f14d82f913c2dc6dd0c", ""},
	} {
		architectures["ResNet"+number] = Architecture{
			build: func(b *builder, o Options) { resNet(b, o, resNetDepths[number]) }, Positional: usualPositional,
			InputSize: 224, PreprocessInput: member.module, mode: "caffe", Timm: timm,
			KerasFile: kerasFile("resnet/resnet"+number, member.md5, member.md5WithoutTop), HubWeights: member.hub,
		}
	}
}

// resNetModules returns the layers' own names, which in timm's variant are timm's.
func resNetModules(base *layers.Model) map[*layers.Node]string {
	modules := map[*layers.Node]string{}
	for _, node := range base.Nodes[1:] {
		modules[node] = node.Name
	}
	return modules
}

// resNet in Keras' variant has biases, and strides on each block's first 1x1 convolution.
func resNet(b *builder, options Options, depths []int) {
	if options.Timm {
		timmResNet(b, options, true, depths)
		return
	}
	unit := func(prefix string, filters, size, strides int, padding string, input *layers.Node) *layers.Node {
		b.add("Conv2D", prefix+"conv", convolution(filters, size, strides, padding, true), input)
		return b.resNetNorm(prefix)
	}
	b.resNetStem(func() { b.resNetNormReLU("conv1_") })
	forEachBlock(depths, func(stage, block, filters, strides int) {
		prefix, input := fmt.Sprintf("conv%d_block%d_", stage+2, block+1), b.last()
		shortcut := input
		if block == 0 {
			shortcut = unit(prefix+"0_", 4*filters, 1, strides, "valid", input)
		}
		unit(prefix+"1_", filters, 1, strides, "valid", input)
		unit(prefix+"2_", filters, 3, 1, "same", b.relu(prefix+"1_relu"))
		b.add("Add", prefix+"add", nil, shortcut, unit(prefix+"3_", 4*filters, 1, 1, "valid", b.relu(prefix+"2_relu")))
		b.relu(prefix + "out")
	})
	b.pooledTop(options, "avg_pool", "predictions")
}

// resNetStem adds the first layers of Keras' ResNets, with those of beforePooling among them.
func (b *builder) resNetStem(beforePooling func()) {
	b.add("ZeroPadding2D", "conv1_pad", config.Args{"padding": 3})
	b.add("Conv2D", "conv1_conv", convolution(64, 7, 2, "valid", true))
	beforePooling()
	b.add("ZeroPadding2D", "pool1_pad", nil)
	b.add("MaxPooling2D", "pool1_pool", config.Args{"pool_size": 3, "strides": 2})
}

// resNetNorm adds the BatchNormalization that Keras' ResNets and DenseNets have.
func (b *builder) resNetNorm(prefix string) *layers.Node {
	return b.add("BatchNormalization", prefix+"bn", config.Args{"epsilon": 1.001e-5})
}

func (b *builder) resNetNormReLU(prefix string) *layers.Node {
	b.resNetNorm(prefix)
	return b.relu(prefix + "relu")
}

// timmResNet has no biases, strides on the 3x3 convolution, and pads both sides alike.
func timmResNet(b *builder, options Options, bottleneck bool, depths []int) {
	unit := func(convName, normName string, filters, size, strides int, input *layers.Node) *layers.Node {
		padding := "same"
		if strides > 1 && size > 1 {
			padding, input = "valid", b.add("ZeroPadding2D", convName+"_pad", config.Args{"padding": size / 2}, input)
		}
		b.add("Conv2D", convName, convolution(filters, size, strides, padding, false), input)
		return b.add("BatchNormalization", normName, config.Args{"epsilon": 1e-5, "momentum": 0.9})
	}
	unit("conv1", "bn1", 64, 7, 2, b.last())
	b.relu("act1")
	b.add("ZeroPadding2D", "maxpool_pad", nil)
	b.add("MaxPooling2D", "maxpool", config.Args{"pool_size": 3, "strides": 2})
	forEachBlock(depths, func(stage, block, filters, strides int) {
		type conv struct{ filters, size, strides int }
		convs := []conv{{filters, 3, strides}, {filters, 3, 1}}
		if bottleneck {
			convs = []conv{{filters, 1, 1}, {filters, 3, strides}, {4 * filters, 1, 1}}
		}
		prefix, shortcut := fmt.Sprintf("layer%d.%d.", stage+1, block), b.last()
		name := func(kind string, index int) string { return fmt.Sprint(prefix, kind, index+1) }
		for i, c := range convs {
			x := unit(name("conv", i), name("bn", i), c.filters, c.size, c.strides, b.last())
			if i == len(convs)-1 {
				if strides > 1 || shortcut.Shape[2] != c.filters {
					shortcut = unit(prefix+"downsample.0", prefix+"downsample.1", c.filters, 1, strides, shortcut)
				}
				b.add("Add", prefix+"add", nil, shortcut, x)
			}
			b.relu(name("act", i))
		}
	})
	b.pooledTop(options, "global_pool", "fc")
}

func forEachBlock(depths []int, add func(stage, block, filters, strides int)) {
	for stage, depth := range depths {
		for block := range depth {
			strides := 1
			if stage > 0 && block == 0 {
				strides = 2
			}
			add(stage, block, 64<<stage, strides)
		}
	}
}
