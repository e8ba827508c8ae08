package savedmodels_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"log"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// A service loads a model once, and classifies uploads from as many goroutines as it likes.
func Example() {
	ctx, runFolder, upload := context.Background(), dayOrNightRun(), blackPhoto()
	defer os.RemoveAll(runFolder)

	classifier, err := savedmodels.Load(runFolder, savedmodels.Options{Threads: 2})
	check(err)
	defer classifier.Close()
	result, err := classifier.Classify(ctx, upload)
	check(err)

	fmt.Printf("%s %.2f\n", result.Label, result.Confidence)
	// Output: night 0.95
}

// dayOrNightRun saves a model that calls bright images day.
func dayOrNightRun() string {
	model, err := layers.NewModel("day_or_night", layers.Shape{1, 1, 3})
	check(err)
	_, err = model.Add(config.Named("Flatten", nil))
	check(err)
	dense, err := model.Add(config.Named("Dense", config.Args{"units": 1, "activation": "sigmoid"}))
	check(err)
	dense.Weights[0].Values, dense.Weights[1].Values = []float32{2, 2, 2}, []float32{-3}

	folder, err := os.MkdirTemp("", "run")
	check(err)
	recipe := config.Preprocess{TargetSize: [2]int{1, 1}, ColorMode: "rgb", Interpolation: "bilinear", Rescale: 1.0 / 255}
	description := savedmodels.Description{Model: model, Preprocess: &recipe, Classes: []string{"night", "day"}}
	check(description.Save(filepath.Join(folder, "model.h5"), false))
	return folder
}

func blackPhoto() []byte {
	var file bytes.Buffer
	check(png.Encode(&file, image.NewGray(image.Rect(0, 0, 64, 48))))
	return file.Bytes()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
