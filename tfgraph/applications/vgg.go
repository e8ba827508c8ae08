package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// VGG16 returns that base, for [layers.Specs].
func VGG16(arguments Arguments) layers.Layer { return layers.Base("VGG16", arguments) }

// VGG19 returns that base, for [layers.Specs].
func VGG19(arguments Arguments) layers.Layer { return layers.Base("VGG19", arguments) }

func init() {
	timm := &Timm{Modules: vggModules, Top: []string{"pre_logits.", "head."}}
	architectures["VGG16"] = Architecture{
		build: func(b *builder, o Options) { vgg(b, o, 2, 2, 3, 3, 3) }, Positional: usualPositional,
		InputSize: 224, PreprocessInput: "vgg16", mode: "caffe", Timm: timm,
		KerasFile: kerasFile("vgg16/vgg16", "64373286793e3c8b2b4e3219cbf3544b", "6d6bbae143d832006294945121d1f1fc"),
	}
	architectures["VGG19"] = Architecture{
		build: func(b *builder, o Options) { vgg(b, o, 2, 2, 4, 4, 4) }, Positional: usualPositional,
		InputSize: 224, PreprocessInput: "vgg19", mode: "caffe", Timm: timm,
		KerasFile: kerasFile("vgg19/vgg19", "cbe5617147190e668d6c5d5026f83318", "253f8cb515780f3b799900260a226db6"),
	}
}

// vgg is the same stack in Keras and in timm; depths counts the convolutions of each block.
func vgg(b *builder, options Options, depths ...int) {
	for block, depth := range depths {
		for i := range depth {
			args := convolution(min(64<<block, 512), 3, 1, "same", true)
			args["activation"] = "relu"
			b.add("Conv2D", fmt.Sprintf("block%d_conv%d", block+1, i+1), args)
		}
		b.add("MaxPooling2D", fmt.Sprintf("block%d_pool", block+1), nil)
	}
	if options.Classes > 0 {
		b.add("Flatten", "flatten", nil)
		b.add("Dense", "fc1", config.Args{"units": 4096, "activation": "relu"})
		b.add("Dense", "fc2", config.Args{"units": 4096, "activation": "relu"})
		b.add("Dense", "predictions", options.classifier())
	}
}

// vggModules numbers the stack as timm does, with each ReLU counted.
func vggModules(base *layers.Model) map[*layers.Node]string {
	modules, position := map[*layers.Node]string{}, 0
	top := map[string]string{"fc1": "pre_logits.fc1", "fc2": "pre_logits.fc2", "predictions": "head.fc"}
	for _, node := range base.Nodes[1:] {
		if node.Class == "Conv2D" {
			modules[node], position = fmt.Sprint("features.", position), position+2
		} else {
			modules[node], position = top[node.Name], position+1
		}
	}
	return modules
}
