package applications

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// MobileNetV2 returns that base, for [layers.Specs].
func MobileNetV2(arguments Arguments) layers.Layer { return layers.Base("MobileNetV2", arguments) }

func init() {
	architectures["MobileNetV2"] = Architecture{
		build: mobileNetV2, takes: []string{"alpha"}, Positional: "input_shape alpha include_top weights input_tensor pooling classes",
		InputSize: 224, PreprocessInput: "mobilenet_v2", mode: "tf", KerasFile: mobileNetV2File,
	}
}

// mobileNetV2File picks the weights by width and image size. Keras publishes no hashes for them.
func mobileNetV2File(input layers.Shape, options Options) (path, md5 string, err error) {
	alpha, size, top := cmp.Or(options.Alpha, 1), 224, ""
	if alphas := []float64{0.35, 0.5, 0.75, 1, 1.3, 1.4}; !slices.Contains(alphas, alpha) {
		return "", "", fmt.Errorf("imagenet has an alpha of %v, got %v", alphas, alpha)
	}
	if input[0] == input[1] && alpha <= 1 && slices.Contains([]int{96, 128, 160, 192}, input[0]) {
		size = input[0]
	}
	if options.Classes == 0 {
		top = "_no_top"
	}
	width := strings.TrimSuffix(strconv.FormatFloat(alpha, 'f', 2, 64), "0")
	return fmt.Sprintf("mobilenet_v2/mobilenet_v2%s_%s_%d%s.h5", kerasFileInfix, width, size, top), "", nil
}

var mobileNetV2Stages = []struct{ filters, blocks, strides int }{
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
	for _, stage := range mobileNetV2Stages {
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
