package main

import "C"

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"runtime"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training"
)

const settings = `
data: {train: photos}
preprocess: {target_size: 16, rescale: 1/255}
model: {layers: [{Conv2D: {filters: 8, kernel_size: 3, activation: relu}}, GlobalAveragePooling2D, {Dense: {units: 2, activation: softmax}}]}
compile: {optimizer: {Adam: {learning_rate: 0.05}}}
fit: {epochs: 10, batch_size: 8}
`

var classes = []string{"red", "green"}

// photo is noise in which one channel is the brightest.
func photo(channel int, seed uint64) image.Image {
	img, random := image.NewRGBA(image.Rect(0, 0, 16, 16)), rand.New(rand.NewPCG(seed, uint64(channel)))
	for i := range img.Pix {
		switch img.Pix[i] = uint8(random.IntN(128)); i % 4 {
		case channel:
			img.Pix[i] += 128
		case 3:
			img.Pix[i] = 255
		}
	}
	return img
}

func writePhotos() error {
	for channel, class := range classes {
		if err := os.MkdirAll("photos/"+class, 0o777); err != nil {
			return err
		}
		for seed := range uint64(20) {
			file, err := os.Create(fmt.Sprintf("photos/%s/%d.png", class, seed))
			if err != nil {
				return err
			}
			if err := errors.Join(png.Encode(file, photo(channel, seed)), file.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

func run(ctx context.Context) error {
	cfg, err := config.Parse([]byte(settings))
	if err := errors.Join(err, writePhotos()); err != nil {
		return err
	}
	if _, err := training.Train(ctx, cfg, training.Options{Dir: "run"}); err != nil {
		return err
	}
	classifier, err := savedmodels.Load("run", savedmodels.Options{})
	if err != nil {
		return err
	}
	defer classifier.Close()
	for channel, class := range classes {
		if result, err := classifier.ClassifyImage(ctx, photo(channel, 99)); err != nil || result.Label != class {
			return fmt.Errorf("a %s photo gave %+v and %v", class, result, err)
		}
	}
	var memory runtime.MemStats
	if runtime.ReadMemStats(&memory); memory.NumForcedGC > 0 {
		return fmt.Errorf("the library forced %d collections", memory.NumForcedGC)
	}
	return nil
}

//export TrainAndClassify
func TrainAndClassify() C.int {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		return 1
	}
	return 0
}

func main() {}
