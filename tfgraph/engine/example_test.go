package engine_test

import (
	"fmt"
	"log"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// A model that adds two numbers, run on a batch of two samples.
func Example() {
	model, err := layers.NewModel("sum", layers.Shape{2})
	check(err)
	dense, err := model.Add(layers.Specs(layers.Dense{Units: 1, UseBias: new(false)})[0])
	check(err)
	dense.Weights[0].Values = []float32{1, 1}

	predictor, err := engine.NewPredictor(model, engine.Options{Threads: 1})
	check(err)
	defer predictor.Close()
	batch, err := tfgraph.TensorOf([]float32{1, 2, 30, 40}, 2, 2)
	check(err)
	defer batch.Free()
	prediction, err := predictor.Predict(batch)
	check(err)
	fmt.Println(prediction.Output)
	// Output: [3 70]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
