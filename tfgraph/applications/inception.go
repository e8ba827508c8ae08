package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// InceptionV3 returns that base, for [layers.Specs].
func InceptionV3(arguments Arguments) layers.Layer { return layers.Base("InceptionV3", arguments) }

// InceptionResNetV2 returns that base, for [layers.Specs].
func InceptionResNetV2(arguments Arguments) layers.Layer {
	return layers.Base("InceptionResNetV2", arguments)
}

func init() {
	architectures["InceptionV3"] = Architecture{
		build: inceptionV3, Positional: usualPositional,
		InputSize: 299, PreprocessInput: "inception_v3", mode: "tf",
		KerasFile: kerasFile("inception_v3/inception_v3", "9a0d58056eeedaa3f26cb7ebd46da564", "bcbd6486424b2319ff4ef7d526e38f63"),
	}
	architectures["InceptionResNetV2"] = Architecture{
		build: inceptionResNetV2, Positional: usualPositional, StandIns: true,
		InputSize: 299, PreprocessInput: "inception_resnet_v2", mode: "tf",
		KerasFile: kerasFile("inception_resnet_v2/inception_resnet_v2", "e693bd0210a403b3192acc6073ad2e96", "d19885ff4a710c122648d3b5c3b684e4"),
	}
}

// branch is a path through an Inception module: each step adds layers on the result of the one before.
// Most layers have no names of their own, so branches are listed in the order in which Keras makes them.
type (
	branch []step
	step   func(b *builder, x *layers.Node) *layers.Node
)

func (steps branch) addTo(b *builder, x *layers.Node) *layers.Node {
	for _, next := range steps {
		x = next(b, x)
	}
	return x
}

// inceptionUnit is a convolution, a BatchNormalization without scale, and a ReLU.
func inceptionUnit(filters, rows, columns, strides int, padding string) step {
	return func(b *builder, x *layers.Node) *layers.Node {
		args := convolution(filters, rows, strides, padding, false)
		args["kernel_size"] = []int{rows, columns}
		b.add("Conv2D", "", args, x)
		b.add("BatchNormalization", "", config.Args{"scale": false})
		return b.relu("")
	}
}

func squareUnit(filters, size int) step { return inceptionUnit(filters, size, size, 1, "same") }
func rowUnit(filters, size int) step    { return inceptionUnit(filters, 1, size, 1, "same") }
func columnUnit(filters, size int) step { return inceptionUnit(filters, size, 1, 1, "same") }
func halvingUnit(filters int) step      { return inceptionUnit(filters, 3, 3, 2, "valid") }

func halvingPool(b *builder, x *layers.Node) *layers.Node {
	return b.add("MaxPooling2D", "", config.Args{"pool_size": 3, "strides": 2}, x)
}

func smoothingPool(b *builder, x *layers.Node) *layers.Node {
	return b.add("AveragePooling2D", "", config.Args{"pool_size": 3, "strides": 1, "padding": "same"}, x)
}

// mixed concatenates the results of branches that all take the same input.
func mixed(name string, branches ...branch) step {
	return func(b *builder, x *layers.Node) *layers.Node {
		var ends []*layers.Node
		for _, steps := range branches {
			ends = append(ends, steps.addTo(b, x))
		}
		return b.add("Concatenate", name, nil, ends...)
	}
}

func inceptionStem() branch {
	return branch{
		halvingUnit(32), inceptionUnit(32, 3, 3, 1, "valid"), squareUnit(64, 3), halvingPool,
		inceptionUnit(80, 1, 1, 1, "valid"), inceptionUnit(192, 3, 3, 1, "valid"), halvingPool,
	}
}

// mixedSquares is the module of the first stage, given the filters of its first and its last branch.
func mixedSquares(name string, pointwise, pooled int) step {
	return mixed(name,
		branch{squareUnit(pointwise, 1)},
		branch{squareUnit(48, 1), squareUnit(64, 5)},
		branch{squareUnit(64, 1), squareUnit(96, 3), squareUnit(96, 3)},
		branch{smoothingPool, squareUnit(pooled, 1)})
}

func inceptionV3(b *builder, options Options) {
	net := append(inceptionStem(), mixedSquares("mixed0", 64, 32), mixedSquares("mixed1", 64, 64), mixedSquares("mixed2", 64, 64),
		mixed("mixed3", branch{halvingUnit(384)}, branch{squareUnit(64, 1), squareUnit(96, 3), halvingUnit(96)}, branch{halvingPool}))
	for i, width := range []int{128, 160, 160, 192} {
		net = append(net, mixed(fmt.Sprint("mixed", 4+i),
			branch{squareUnit(192, 1)},
			branch{squareUnit(width, 1), rowUnit(width, 7), columnUnit(192, 7)},
			branch{squareUnit(width, 1), columnUnit(width, 7), rowUnit(width, 7), columnUnit(width, 7), rowUnit(192, 7)},
			branch{smoothingPool, squareUnit(192, 1)}))
	}
	net = append(net, mixed("mixed8",
		branch{squareUnit(192, 1), halvingUnit(320)},
		branch{squareUnit(192, 1), rowUnit(192, 7), columnUnit(192, 7), halvingUnit(192)},
		branch{halvingPool}))
	cross := func(name string) step { return mixed(name, branch{rowUnit(384, 3)}, branch{columnUnit(384, 3)}) }
	for i := range 2 {
		net = append(net, mixed(fmt.Sprint("mixed", 9+i),
			branch{squareUnit(320, 1)},
			branch{squareUnit(384, 1), cross(fmt.Sprint("mixed9_", i))},
			branch{squareUnit(448, 1), squareUnit(384, 3), cross("")},
			branch{smoothingPool, squareUnit(192, 1)}))
	}
	net.addTo(b, b.last())
	b.pooledTop(options, "avg_pool", "predictions")
}

func inceptionResNetV2(b *builder, options Options) {
	net, sums := append(inceptionStem(), mixedSquares("mixed_5b", 96, 64)), 0
	// residual adds scaled branches to its input. A Rescaling and an Add stand for Keras' CustomScaleLayer.
	residual := func(name string, scale float64, activate bool, branches ...branch) {
		sum := "custom_scale_layer"
		if sums > 0 {
			sum = fmt.Sprint(sum, "_", sums)
		}
		sums++
		net = append(net, func(b *builder, x *layers.Node) *layers.Node {
			mixed(name+"_mixed", branches...)(b, x)
			b.add("Conv2D", name+"_conv", convolution(x.Shape[2], 1, 1, "same", true))
			if b.add("Add", sum, nil, x, b.add("Rescaling", sum+"_scale", config.Args{"scale": scale})); activate {
				b.relu(name + "_ac")
			}
			return b.last()
		})
	}
	for i := range 10 {
		residual(fmt.Sprint("block35_", i+1), 0.17, true,
			branch{squareUnit(32, 1)}, branch{squareUnit(32, 1), squareUnit(32, 3)}, branch{squareUnit(32, 1), squareUnit(48, 3), squareUnit(64, 3)})
	}
	net = append(net, mixed("mixed_6a", branch{halvingUnit(384)}, branch{squareUnit(256, 1), squareUnit(256, 3), halvingUnit(384)}, branch{halvingPool}))
	for i := range 20 {
		residual(fmt.Sprint("block17_", i+1), 0.1, true, branch{squareUnit(192, 1)}, branch{squareUnit(128, 1), rowUnit(160, 7), columnUnit(192, 7)})
	}
	net = append(net, mixed("mixed_7a",
		branch{squareUnit(256, 1), halvingUnit(384)},
		branch{squareUnit(256, 1), halvingUnit(288)},
		branch{squareUnit(256, 1), squareUnit(288, 3), halvingUnit(320)},
		branch{halvingPool}))
	block8 := []branch{{squareUnit(192, 1)}, {squareUnit(192, 1), rowUnit(224, 3), columnUnit(256, 3)}}
	for i := range 9 {
		residual(fmt.Sprint("block8_", i+1), 0.2, true, block8...)
	}
	residual("block8_10", 1, false, block8...)
	net.addTo(b, b.last())
	b.add("Conv2D", "conv_7b", convolution(1536, 1, 1, "same", false))
	b.add("BatchNormalization", "conv_7b_bn", config.Args{"scale": false})
	b.relu("conv_7b_ac")
	b.pooledTop(options, "avg_pool", "predictions")
}
