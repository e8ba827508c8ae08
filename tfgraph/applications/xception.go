package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Xception returns that base, for [layers.Specs].
func Xception(arguments Arguments) layers.Layer { return layers.Base("Xception", arguments) }

func init() {
	architectures["Xception"] = Architecture{
		build: xception, Positional: usualPositional,
		InputSize: 299, PreprocessInput: "xception", mode: "tf",
		KerasFile: kerasFile("xception/xception", "0a58e3b7378bc2990ea3b43d5981f1f6", "b0042744bf5b25fce3cb969f33bebb97"),
	}
}

func xception(b *builder, options Options) {
	// unit adds a layer and its BatchNormalization, with a ReLU before or after as relu says.
	unit := func(class, name string, args config.Args, relu string) {
		if relu == "before" {
			b.relu(name + "_act")
		}
		b.add(class, name, args)
		b.add("BatchNormalization", name+"_bn", nil)
		if relu == "after" {
			b.relu(name + "_act")
		}
	}
	separable := func(block, index, filters int, relu string) {
		unit("SeparableConv2D", fmt.Sprintf("block%d_sepconv%d", block, index), convolution(filters, 3, 1, "same", false), relu)
	}
	shrinking := func(block, first, second int, firstReLU string) {
		input := b.last()
		separable(block, 1, first, firstReLU)
		separable(block, 2, second, "before")
		x := b.last()
		shortcut := b.add("Conv2D", "", convolution(second, 1, 2, "same", false), input)
		x = b.add("MaxPooling2D", fmt.Sprintf("block%d_pool", block), config.Args{"pool_size": 3, "strides": 2, "padding": "same"}, x)
		b.add("Add", "", nil, x, b.add("BatchNormalization", "", nil, shortcut))
	}

	unit("Conv2D", "block1_conv1", convolution(32, 3, 2, "valid", false), "after")
	unit("Conv2D", "block1_conv2", convolution(64, 3, 1, "valid", false), "after")
	shrinking(2, 128, 128, "none")
	shrinking(3, 256, 256, "before")
	shrinking(4, 728, 728, "before")
	for block := 5; block <= 12; block++ {
		input := b.last()
		for index := 1; index <= 3; index++ {
			separable(block, index, 728, "before")
		}
		b.add("Add", "", nil, b.last(), input)
	}
	shrinking(13, 728, 1024, "before")
	separable(14, 1, 1536, "after")
	separable(14, 2, 2048, "after")
	b.pooledTop(options, "avg_pool", "predictions")
}
