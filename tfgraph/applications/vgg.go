package applications

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
)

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
		b.add("Dense", "predictions", config.Args{"units": options.Classes, "activation": "softmax"})
	}
}
