package explain

import (
	"image"
	"image/color"
	"math"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"golang.org/x/image/draw"
)

// The longer side of an overlay is the photo's, within these bounds.
const smallestSide, largestSide = 256, 640

// backdrop scales a photo for display, cropped or padded as the recipe does.
func backdrop(photo *preprocessing.Pixels, recipe *preprocessing.Recipe) (*preprocessing.Pixels, error) {
	height, width := photo.Height, photo.Width
	side := min(max(height, width, smallestSide), largestSide)
	if recipe.ResizeMode == "crop" || recipe.ResizeMode == "pad" {
		height, width = recipe.TargetSize[0], recipe.TargetSize[1]
	}
	scaled := func(length int) int { return max(1, length*side/max(height, width)) }
	display, err := preprocessing.NewRecipe(config.Preprocess{TargetSize: [2]int{scaled(height), scaled(width)},
		Interpolation: "bilinear", ResizeMode: recipe.ResizeMode, CropFraction: recipe.CropFraction})
	if err != nil {
		return nil, err
	}
	return display.Prepare(photo)
}

// heatColors runs from blue through green and yellow to red, as the "jet" colour map does, and
// grows more opaque on the way.
var heatColors = func() (colors [256]color.NRGBA) {
	for level := range 256 {
		heat := float64(level) / 255
		channel := func(peak float64) uint8 { return uint8(255 * min(max(1.5-4*math.Abs(0.9*heat-peak), 0), 1)) }
		colors[level] = color.NRGBA{R: channel(0.75), G: channel(0.5), B: channel(0.25), A: uint8(255 * (0.35 + 0.25*heat))}
	}
	return colors
}()

// overlay paints the heat over a [backdrop], which it changes.
func overlay(photo *preprocessing.Pixels, heat HeatMap) image.Image {
	coarse := image.NewGray(image.Rect(0, 0, heat.Width, heat.Height))
	for i, value := range heat.Values {
		coarse.Pix[i] = uint8(value*255 + 0.5)
	}
	bounds := image.Rect(0, 0, photo.Width, photo.Height)
	fine := image.NewGray(bounds)
	draw.BiLinear.Scale(fine, bounds, coarse, coarse.Rect, draw.Src, nil)
	for i, level := range fine.Pix {
		paint, pixel := heatColors[level], photo.Data[3*i:][:3]
		for channel, value := range [3]uint8{paint.R, paint.G, paint.B} {
			pixel[channel] = uint8((uint(value)*uint(paint.A) + uint(pixel[channel])*uint(255-paint.A)) / 255)
		}
	}
	return photo.Image()
}
