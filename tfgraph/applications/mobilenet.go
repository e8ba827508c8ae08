package applications

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// MobileNet returns that base, for [layers.Specs].
func MobileNet(arguments Arguments) layers.Layer { return layers.Base("MobileNet", arguments) }

func init() {
	architectures["MobileNet"] = Architecture{
		build: mobileNet, takes: []string{"alpha", "depth_multiplier", "dropout"},
		Positional: "input_shape alpha depth_multiplier dropout include_top weights input_tensor pooling classes",
		InputSize:  224, PreprocessInput: "mobilenet", mode: "tf", KerasFile: mobileNetFile,
	}
}

// mobileNetFile picks the weights by width and image size. Keras publishes no hashes for them.
func mobileNetFile(input layers.Shape, options Options) (path, md5 string, err error) {
	size, top := 224, ""
	width := map[float64]string{0.25: "2_5", 0.5: "5_0", 0.75: "7_5", 1: "1_0"}[cmp.Or(options.Alpha, 1)]
	if width == "" {
		return "", "", fmt.Errorf("imagenet has an alpha of [0.25 0.5 0.75 1], got %v", options.Alpha)
	}
	if options.DepthMultiplier > 1 {
		return "", "", fmt.Errorf("imagenet has a depth_multiplier of 1, got %d", options.DepthMultiplier)
	}
	if input[0] == input[1] && slices.Contains([]int{128, 160, 192}, input[0]) {
		size = input[0]
	}
	if options.Classes == 0 {
		top = "_no_top"
	}
	return fmt.Sprintf("mobilenet/mobilenet_%s_%d_tf%s.h5", width, size, top), "", nil
}

func mobileNet(b *builder, options Options) {
	width := func(filters int) int { return int(float64(filters) * cmp.Or(options.Alpha, 1)) }
	unit := func(class, name string, args config.Args) {
		b.add(class, name, args)
		b.add("BatchNormalization", name+"_bn", nil)
		b.add("ReLU", name+"_relu", config.Args{"max_value": 6})
	}
	unit("Conv2D", "conv1", convolution(width(32), 3, 2, "same", false))
	for i, filters := range []int{64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024} {
		block := i + 1
		depthwise := config.Args{"kernel_size": 3, "padding": "same", "use_bias": false, "depth_multiplier": cmp.Or(options.DepthMultiplier, 1)}
		if slices.Contains([]int{2, 4, 6, 12}, block) {
			b.add("ZeroPadding2D", fmt.Sprint("conv_pad_", block), config.Args{"padding": [][]int{{0, 1}, {0, 1}}})
			depthwise["strides"], depthwise["padding"] = 2, "valid"
		}
		unit("DepthwiseConv2D", fmt.Sprint("conv_dw_", block), depthwise)
		unit("Conv2D", fmt.Sprint("conv_pw_", block), convolution(width(filters), 1, 1, "same", false))
	}
	if options.Classes > 0 {
		b.add("GlobalAveragePooling2D", "", config.Args{"keepdims": true})
		b.add("Dropout", "dropout", config.Args{"rate": *cmp.Or(options.Dropout, new(0.001))})
		b.add("Conv2D", "conv_preds", convolution(options.Classes, 1, 1, "same", true))
		b.add("Reshape", "reshape_2", config.Args{"target_shape": []int{options.Classes}})
		b.add("Activation", "predictions", config.Args{"activation": options.classifierActivation()})
	}
}
