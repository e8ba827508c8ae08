package tfgraph_test

import (
	"fmt"
	"log"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// A batch of two images of one pixel each, as Classifier.Predict takes it.
func Example() {
	batch, err := tfgraph.TensorOf([]float32{1, 0, 0, 0, 0, 1}, 2, 1, 1, 3)
	if err != nil {
		log.Fatal(err)
	}
	defer batch.Free()
	fmt.Println(batch.Shape(), batch.Floats()[3:])
	// Output: [2 1 1 3] [0 0 1]
}
