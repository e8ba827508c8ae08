package applications

import (
	"cmp"
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
)

var mobileNetStages = []struct{ filters, blocks, strides int }{
	{16, 1, 1}, {24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1},
}

func mobileNetV2(b *builder, options Options) {
	alpha := cmp.Or(options.Alpha, 1)
	norm := func(name string) { b.add("BatchNormalization", name, config.Args{"momentum": 0.999}) }
	normReLU := func(normName, reluName string) {
		norm(normName)
		b.add("ReLU", reluName, config.Args{"max_value": 6})
	}
	pointwise := func(name string, filters int) { b.add("Conv2D", name, convolution(filters, 1, 1, "same", false)) }

	b.add("Conv2D", "Conv1", convolution(nearestEight(32*alpha), 3, 2, "same", false))
	normReLU("bn_Conv1", "Conv1_relu")
	index := 0
	for _, stage := range mobileNetStages {
		filters := nearestEight(float64(int(float64(stage.filters) * alpha)))
		for block := range stage.blocks {
			input, prefix := b.last(), "expanded_conv_"
			if index > 0 {
				prefix = fmt.Sprintf("block_%d_", index)
				pointwise(prefix+"expand", 6*input.Shape[2])
				normReLU(prefix+"expand_BN", prefix+"expand_relu")
			}
			depthwise := config.Args{"kernel_size": 3, "padding": "same", "use_bias": false}
			shrinks := block == 0 && stage.strides == 2
			if shrinks {
				b.add("ZeroPadding2D", prefix+"pad", config.Args{"padding": [][]int{{input.Shape[0] % 2, 1}, {input.Shape[1] % 2, 1}}})
				depthwise["strides"], depthwise["padding"] = 2, "valid"
			}
			b.add("DepthwiseConv2D", prefix+"depthwise", depthwise)
			normReLU(prefix+"depthwise_BN", prefix+"depthwise_relu")
			pointwise(prefix+"project", filters)
			norm(prefix + "project_BN")
			if !shrinks && input.Shape[2] == filters {
				b.add("Add", prefix+"add", nil, input, b.last())
			}
			index++
		}
	}
	pointwise("Conv_1", nearestEight(1280*max(alpha, 1)))
	normReLU("Conv_1_bn", "out_relu")
	b.pooledTop(options, "", "predictions")
}

// nearestEight rounds a width to a multiple of 8 that is at most a tenth smaller.
func nearestEight(width float64) int {
	rounded := max(8, int(width+4)/8*8)
	if float64(rounded) < 0.9*width {
		rounded += 8
	}
	return rounded
}
