// Package shapes draws a small image set, for the demo and for tests: one shape in each image, at a
// random place, size and angle, in a random colour on a noisy ground.
package shapes

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// kinds says whether a point is inside each shape, which lies within the unit circle.
var kinds = []struct {
	name   string
	covers func(x, y float64) bool
}{
	{"cross", func(x, y float64) bool {
		return max(math.Abs(x), math.Abs(y)) < 0.95 && min(math.Abs(x), math.Abs(y)) < 0.22
	}},
	{"disc", func(x, y float64) bool { return math.Hypot(x, y) < 0.9 }},
	{"ring", func(x, y float64) bool { return math.Abs(math.Hypot(x, y)-0.8) < 0.2 }},
	{"triangle", func(x, y float64) bool { return y > -0.5 && y < 1-math.Sqrt(3)*math.Abs(x) }},
}

// Draw writes perClass PNG files, side pixels square, into each of dir's class folders: cross, disc,
// ring and triangle. The same seed gives the same files.
func Draw(dir string, perClass, side int, seed uint64) error {
	for class, kind := range kinds {
		folder := filepath.Join(dir, kind.name)
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		random := rand.New(rand.NewPCG(seed, uint64(class)))
		for i := range perClass {
			var file bytes.Buffer
			if err := png.Encode(&file, draw(kind.covers, side, random)); err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%04d.png", i)), file.Bytes(), 0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

func draw(covers func(x, y float64) bool, side int, random *rand.Rand) *image.RGBA {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	radius := between(0.22, 0.4) * float64(side)
	centreX, centreY := between(radius, float64(side)-radius), between(radius, float64(side)-radius)
	sin, cos := math.Sincos(between(0, 2*math.Pi))
	ground := [3]float64{between(0, 90), between(0, 90), between(0, 90)}
	ink := [3]float64{between(110, 225), between(110, 225), between(110, 225)}
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	for row := range side {
		for column := range side {
			x, y, shade := (float64(column)-centreX)/radius, (float64(row)-centreY)/radius, ground
			if covers(x*cos-y*sin, x*sin+y*cos) {
				shade = ink
			}
			noise := between(0, 30)
			picture.SetRGBA(column, row, color.RGBA{uint8(shade[0] + noise), uint8(shade[1] + noise), uint8(shade[2] + noise), 255})
		}
	}
	return picture
}
