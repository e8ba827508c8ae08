package training_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	photos := filepath.Join(dir, "photos") // a folder of class folders
	drawStripes(photos)

	cfg := config.Default()
	cfg.Data = config.Data{Train: photos, TestSplit: 0.2}
	cfg.Preprocess = config.Preprocess{TargetSize: [2]int{32, 32}, Rescale: 1.0 / 255}
	cfg.Augment = config.Augment{HorizontalFlip: true}
	cfg.Model.Layers = layers.Specs(
		layers.Conv2D{Filters: 16, KernelSize: [2]int{3, 3}, Activation: layers.ActivationReLU},
		layers.GlobalMaxPooling2D{},
		layers.Dense{Units: 2, Activation: layers.ActivationSoftmax},
	)
	cfg.Compile.Optimizer = config.Named("Adam", config.Args{"learning_rate": 0.02})
	cfg.Fit.Epochs = 20

	result, err := training.Train(context.Background(), cfg, training.Options{Dir: filepath.Join(dir, "run")})
	check(err)
	fmt.Println(result.Scores.Classes, "above 90%:", result.Scores.Accuracy > 0.9)
	// Output: [horizontal vertical] above 90%: true
}

// drawStripes writes two classes of images, whose rows or whose columns have random shades.
func drawStripes(photos string) {
	random := rand.New(rand.NewPCG(1, 2))
	for axis, class := range []string{"horizontal", "vertical"} {
		check(os.MkdirAll(filepath.Join(photos, class), 0o777))
		for n := range 60 {
			picture, shades := image.NewGray(image.Rect(0, 0, 32, 32)), random.Perm(32)
			for i := range picture.Pix {
				picture.Pix[i] = uint8(8 * shades[[2]int{i / 32, i % 32}[axis]])
			}
			var file bytes.Buffer
			check(png.Encode(&file, picture))
			check(os.WriteFile(filepath.Join(photos, class, fmt.Sprint(n, ".png")), file.Bytes(), 0o666))
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
