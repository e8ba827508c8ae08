package training_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/training"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	photos := filepath.Join(dir, "photos") // a folder of class folders
	if err := shapes.Draw(photos, 100, 32, 1); err != nil {
		log.Fatal(err)
	}

	cfg := config.Default()
	cfg.Data = config.Data{Train: photos, TestSplit: 0.2}
	cfg.Preprocess.TargetSize, cfg.Preprocess.Rescale = [2]int{32, 32}, 1.0/255
	cfg.Augment = config.Augment{RotationRange: 30, HorizontalFlip: true}
	cfg.Model.Layers = []config.Spec{
		config.Named("Conv2D", config.Args{"filters": 16, "kernel_size": 3, "activation": "relu"}),
		config.Named("MaxPooling2D", nil),
		config.Named("Conv2D", config.Args{"filters": 32, "kernel_size": 5, "activation": "relu"}),
		config.Named("GlobalMaxPooling2D", nil),
		config.Named("Dense", config.Args{"units": 4, "activation": "softmax"}),
	}
	cfg.Compile.Optimizer = config.Named("Adam", config.Args{"learning_rate": 0.005})
	cfg.Fit.Epochs = 25

	result, err := training.Train(context.Background(), cfg, training.Options{Dir: filepath.Join(dir, "run")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Scores.Classes, "above 80%:", result.Scores.Accuracy > 0.8)
	// Output: [cross disc ring triangle] above 80%: true
}
