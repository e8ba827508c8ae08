// Command cifar10 is cifar10.yaml in Go. It downloads the set, or takes the path of its published files.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/training"
)

func main() {
	cfg := config.Default()
	cfg.Name = "cifar10"
	cfg.Data = config.Data{Dataset: "cifar10", ValidationSplit: 0.2}
	if len(os.Args) > 1 {
		cfg.Data.Dataset = config.PublicSet(os.Args[1])
	}
	cfg.Preprocess.TargetSize, cfg.Preprocess.Rescale = [2]int{32, 32}, 1.0/255
	for range 2 {
		cfg.Model.Layers = append(cfg.Model.Layers,
			config.Named("Conv2D", config.Args{"filters": 32, "kernel_size": 4, "activation": "relu"}),
			config.Named("MaxPooling2D", nil))
	}
	cfg.Model.Layers = append(cfg.Model.Layers,
		config.Named("Flatten", nil),
		config.Named("Dense", config.Args{"units": 256, "activation": "relu"}),
		config.Named("Dense", config.Args{"units": 10, "activation": "softmax"}))
	cfg.Compile.Optimizer = config.Named("Adam", nil)
	cfg.Fit.Epochs = 25
	cfg.Fit.Callbacks = []config.Spec{config.Named("EarlyStopping", config.Args{"patience": 2})}

	result, err := training.Train(context.Background(), cfg, training.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("test accuracy %.3f\n", result.Scores.Accuracy)
}
