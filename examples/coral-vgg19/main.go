// Command coral-vgg19 is coral-vgg19.yaml in Go, with a callback of its own. It takes a folder of class folders.
package main

import (
	"context"
	"log"
	"os"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/training"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: coral-vgg19 FOLDER")
	}
	cfg := config.Default()
	cfg.Name, cfg.Seed = "coral-vgg19", 123
	cfg.Data = config.Data{Train: os.Args[1], Classes: []string{"ACER", "CNAT", "MCAV"}, TestSplit: 0.2, ValidationSplit: 0.2}
	cfg.Preprocess.TargetSize = [2]int{224, 224}
	shift := config.Shift{Range: 0.2}
	cfg.Augment = config.Augment{
		RotationRange: 30, WidthShiftRange: shift, HeightShiftRange: shift, ZoomRange: config.Factors{0.8, 1.2}, HorizontalFlip: true,
	}
	cfg.Model.Layers = []config.Spec{
		config.Named("VGG19", config.Args{"weights": "imagenet", "trainable": false}),
		config.Named("Flatten", nil),
		config.Named("Dense", config.Args{"units": 128, "activation": "relu"}),
		config.Named("Dense", config.Args{"units": 64, "activation": "relu"}),
		config.Named("Dense", config.Args{"units": 3, "activation": "softmax"}),
	}
	cfg.Compile.Optimizer = config.Named("RMSprop", config.Args{"learning_rate": 1e-4})
	cfg.Fit.Epochs, cfg.Fit.ClassWeight.Balanced = 15, true
	cfg.Fit.Callbacks = []config.Spec{
		config.Named("EarlyStopping", config.Args{"monitor": "val_accuracy", "patience": 5, "restore_best_weights": true}),
		config.Named("ReduceLROnPlateau", config.Args{"factor": 0.5, "patience": 3, "min_lr": 1e-6}),
	}
	logEpochs := training.Callback{EpochEnd: func(f *training.Fit) error {
		log.Println("epoch", f.Epoch(), "val_accuracy", f.Logs()["val_accuracy"])
		return nil
	}}

	result, err := training.Train(context.Background(), cfg, training.Options{Callbacks: []training.Callback{logEpochs}})
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("test accuracy %.3f", result.Scores.Accuracy)
}
