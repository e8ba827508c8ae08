package shapes

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/internal/sheet"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// DrawSets writes so many PNG files into dir, each with any of a red cross, a green disc and a blue ring, and a
// labels.csv that lists those. The same seed gives the same files.
func DrawSets(dir string, images, side int, seed uint64) error {
	random, rows := rand.New(rand.NewPCG(seed, 0)), [][]string{{"filepath", "labels"}}
	classes, frequencies := []string{kinds[0].name, kinds[1].name, kinds[2].name}, []float64{0.6, 0.4, 0.25}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i := range images {
		picture, shown := image.NewRGBA(image.Rect(0, 0, side, side)), []int{}
		for channel, frequency := range frequencies {
			covers := func(float64, float64) bool { return false }
			if random.Float64() < frequency {
				covers, shown = kinds[channel].covers, append(shown, channel)
			}
			own := draw(covers, side, random)
			for at := 0; at < len(own.Pix); at += 4 {
				picture.Pix[at+channel], picture.Pix[at+3] = own.Pix[at+channel], 255
			}
		}
		var file bytes.Buffer
		name := fmt.Sprintf("%04d.png", i)
		if err := errors.Join(png.Encode(&file, picture), os.WriteFile(filepath.Join(dir, name), file.Bytes(), 0o666)); err != nil {
			return err
		}
		rows = append(rows, []string{name, task.ListCell(shown, classes)})
	}
	return os.WriteFile(filepath.Join(dir, "labels.csv"), sheet.Encode(rows), 0o666)
}
