package applications_test

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// A frozen base with ImageNet weights, under a new head.
func Example() {
	cfg := config.Default()
	cfg.Model.Layers = layers.Specs(
		applications.MobileNetV2(applications.Arguments{Alpha: 0.5, Pooling: "avg", Trainable: new(false)}),
		layers.Dense{Units: 3, Activation: layers.ActivationSoftmax},
	)
	for _, spec := range cfg.Model.Layers {
		fmt.Println(spec.Name, spec.Args)
	}
	// Output:
	// MobileNetV2 map[alpha:0.5 pooling:avg trainable:false]
	// Dense map[activation:softmax units:3]
}

// The families with many sizes have one function each.
func ExampleConvNeXt() {
	base := applications.ConvNeXt("Tiny", applications.Arguments{Weights: "hf:timm/convnext_tiny.fb_in22k_ft_in1k", Pooling: "avg"})
	fmt.Println(layers.Specs(base)[0].Name)
	// Output: ConvNeXtTiny
}
