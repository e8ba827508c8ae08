package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ResNet18 returns that base, for [layers.Specs].
func ResNet18(arguments Arguments) layers.Layer { return layers.Base("ResNet18", arguments) }

// ResNet50 returns that base, for [layers.Specs].
func ResNet50(arguments Arguments) layers.Layer { return layers.Base("ResNet50", arguments) }

func init() {
	timm := &Timm{Modules: resNetModules, Top: []string{"fc."}, OwnLayer: "layer1.0.conv1"}
	architectures["ResNet18"] = Architecture{
		build: func(b *builder, o Options) { timmResNet(b, o, false, 2, 2, 2, 2) }, Positional: usualPositional,
		InputSize: 224, PreprocessInput: "torch", Timm: timm, HubWeights: "hf:timm/resnet18.a1_in1k",
	}
	architectures["ResNet50"] = Architecture{
		build: resNet50, Positional: usualPositional,
		InputSize: 224, PreprocessInput: "resnet50", mode: "caffe", Timm: timm,
		KerasFile: kerasFile("resnet/resnet50", "2cb95161c43110f7111970584f804107", "4d473c1dd8becc155b73f8504c6f6626"),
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

var resNet50Depths = []int{3, 4, 6, 3}

// resNet50 in Keras' variant has biases, and strides on each block's first 1x1 convolution.
func resNet50(b *builder, options Options) {
	if options.Timm {
		timmResNet(b, options, true, resNet50Depths...)
		return
	}
	norm := config.Args{"epsilon": 1.001e-5}
	unit := func(name string, filters, size, strides int, padding string) {
		b.add("Conv2D", name+"_conv", convolution(filters, size, strides, padding, true))
		b.add("BatchNormalization", name+"_bn", norm)
		b.relu(name + "_relu")
	}
	b.add("ZeroPadding2D", "conv1_pad", config.Args{"padding": 3})
	unit("conv1", 64, 7, 2, "valid")
	b.add("ZeroPadding2D", "pool1_pad", nil)
	b.add("MaxPooling2D", "pool1_pool", config.Args{"pool_size": 3, "strides": 2})
	forEachBlock(resNet50Depths, func(stage, block, filters, strides int) {
		name, shortcut := fmt.Sprintf("conv%d_block%d", stage+2, block+1), b.last()
		unit(name+"_1", filters, 1, strides, "valid")
		unit(name+"_2", filters, 3, 1, "same")
		x := b.last()
		if block == 0 {
			shortcut = b.add("Conv2D", name+"_0_conv", convolution(4*filters, 1, strides, "valid", true), shortcut)
		}
		x = b.add("Conv2D", name+"_3_conv", convolution(4*filters, 1, 1, "valid", true), x)
		if block == 0 {
			shortcut = b.add("BatchNormalization", name+"_0_bn", norm, shortcut)
		}
		x = b.add("BatchNormalization", name+"_3_bn", norm, x)
		b.add("Add", name+"_add", nil, shortcut, x)
		b.relu(name + "_out")
	})
	b.pooledTop(options, "avg_pool", "predictions")
}

// timmResNet has no biases, strides on the 3x3 convolution, and pads both sides alike.
func timmResNet(b *builder, options Options, bottleneck bool, depths ...int) {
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
