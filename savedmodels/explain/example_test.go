package explain_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/explain"
	"github.com/staghorn-ml/staghorn/training"
)

// photo returns a dark PNG file of 8 by 8 pixels, with one spot of colour.
func photo(spot color.RGBA, row, column int) []byte {
	picture := image.NewPaletted(image.Rect(0, 0, 8, 8), color.Palette{color.Black, spot})
	picture.SetColorIndex(column, row, 1)
	var file bytes.Buffer
	check(png.Encode(&file, picture))
	return file.Bytes()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	// Train a small model to tell red spots from blue ones.
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	photos, run := filepath.Join(dir, "photos"), filepath.Join(dir, "run")
	spots := map[string]color.RGBA{"red": {R: 255, A: 255}, "blue": {B: 255, A: 255}}
	for class, spot := range spots {
		check(os.MkdirAll(filepath.Join(photos, class), 0o777))
		for i := range 8 {
			check(os.WriteFile(filepath.Join(photos, class, fmt.Sprint(i, ".png")), photo(spot, i, i), 0o666))
		}
	}
	cfg, err := config.Parse([]byte(`
preprocess: {target_size: [8, 8], rescale: 1/255}
model: {layers: [Conv2D: {filters: 8, kernel_size: 1, activation: relu}, GlobalMaxPooling2D, Dense: {units: 2, activation: softmax}]}
compile: {optimizer: {Adam: {learning_rate: 0.05}}}
fit: {epochs: 20}`), "data.train="+photos)
	check(err)
	_, err = training.Train(context.Background(), cfg, training.Options{Dir: run})
	check(err)

	// Ask where it sees the class of a new photo. Explanation.Overlay is the picture to show.
	classifier, err := savedmodels.Load(run, savedmodels.Options{})
	check(err)
	defer classifier.Close()
	explainer, err := explain.New(classifier, explain.Options{})
	check(err)
	defer explainer.Close()
	explanation, err := explainer.Explain(context.Background(), photo(spots["red"], 2, 5), explain.Predicted)
	check(err)
	heat := explanation.Heat
	hottest := slices.Index(heat.Values, 1)
	fmt.Println(explanation.Result.Label, "at row", hottest/heat.Width, "and column", hottest%heat.Width)
	// Output: red at row 2 and column 5
}
