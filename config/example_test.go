package config_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/staghorn-ml/staghorn/config"
)

func Example() {
	// Load does the same for a file.
	cfg, err := config.Parse([]byte(`
data: {train: photos, validation_split: 0.2}
model: {layers: [Flatten, Dense: {units: 3, activation: softmax}]}
fit: {epochs: 10}`), "fit.batch_size=16")
	if err != nil {
		log.Fatal(err)
	}
	cfg.Compile.Optimizer = config.Named("Adam", config.Args{"learning_rate": 3e-4})
	fmt.Println(cfg.Fit.Epochs, cfg.Fit.BatchSize, cfg.Model.Layers[1].Name, cfg.Validate())
	// Output: 10 16 Dense <nil>
}

func ExampleError() {
	_, err := config.Parse([]byte("fit:\n  epochs: many"))
	if mistake, is := errors.AsType[*config.Error](err); is {
		fmt.Println(mistake.Line, mistake.Key, mistake.Err)
	}
	// Output: 2 fit.epochs must be a whole number, got "many"
}
