package preprocessing_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"log"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// A recipe turns the bytes of an image file into a model's input.
func Example() {
	var file bytes.Buffer
	photo := &image.Gray{Pix: []uint8{0, 0, 255, 255, 51, 51, 102, 102}, Stride: 4, Rect: image.Rect(0, 0, 4, 2)}
	if err := png.Encode(&file, photo); err != nil {
		log.Fatal(err)
	}

	recipe, err := preprocessing.NewRecipe(config.Preprocess{TargetSize: [2]int{2, 2}, ColorMode: "grayscale", Rescale: 1.0 / 255})
	if err != nil {
		log.Fatal(err)
	}
	shape := recipe.Shape()
	input := make([]float32, shape[0]*shape[1]*shape[2])
	if err := recipe.Input(input, file.Bytes()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.1f\n", shape, input)
	// Output: [2 2 1] [0.0 1.0 0.2 0.4]
}
