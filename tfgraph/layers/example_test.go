package layers_test

import (
	"fmt"
	"log"

	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// The same list can be a config's Model.Layers, for training.
func Example() {
	specs := layers.Specs(
		layers.With{Name: "stem", Layer: layers.Conv2D{Filters: 16, KernelSize: [2]int{3, 3}, Activation: layers.ActivationReLU}},
		layers.Conv2D{Filters: 16, KernelSize: [2]int{3, 3}, Padding: "same", UseBias: new(false)},
		layers.With{Name: "branch", Layer: layers.BatchNormalization{}},
		layers.With{Inputs: []string{"stem", "branch"}, Layer: layers.Add{}},
		layers.GlobalAveragePooling2D{},
		layers.Dense{Units: 10, Activation: layers.ActivationSoftmax, KernelRegularizer: &layers.Regularizer{L2: 1e-4}},
	)
	model, err := layers.NewModel("small", layers.Shape{32, 32, 3})
	if err != nil {
		log.Fatal(err)
	}
	for _, spec := range specs {
		node, err := model.Add(spec)
		if err != nil {
			log.Fatal(err)
		}
		parameters, _ := node.Parameters()
		fmt.Println(node.Name, node.Shape, parameters)
	}
	// Output:
	// stem (None, 30, 30, 16) 448
	// conv2d (None, 30, 30, 16) 2304
	// branch (None, 30, 30, 16) 64
	// add (None, 30, 30, 16) 0
	// global_average_pooling2d (None, 16) 0
	// dense (None, 10) 170
}
