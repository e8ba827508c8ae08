package report

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

var red, violet = color.RGBA{200, 0, 0, 255}, color.RGBA{100, 0, 200, 255}

// twoColours opens a set of 12 red and 4 violet images, under awkward class names.
func twoColours(t *testing.T, settings string) (*dataset.Dataset, *preprocessing.Augmenter) {
	t.Helper()
	root := t.TempDir()
	for i := range 16 {
		class, paint := `$\x 珊瑚`, red
		if i >= 12 {
			class, paint = "<b>=1+1", violet
		}
		picture := image.NewRGBA(image.Rect(0, 0, 20+i, 20+i))
		draw.Draw(picture, picture.Rect, image.NewUniform(paint), image.Point{}, draw.Src)
		var file bytes.Buffer
		testkit.Must(t, png.Encode(&file, picture))
		testkit.Must(t, os.MkdirAll(filepath.Join(root, class), 0o777))
		testkit.Must(t, os.WriteFile(filepath.Join(root, class, fmt.Sprint(i, ".png")), file.Bytes(), 0o666))
	}
	c, err := config.Parse([]byte(settings), "data.train="+root, "data.validation_split=0.25", "preprocess.target_size=16")
	testkit.Must(t, err)
	listing, err := dataset.List(t.Context(), c.Data)
	testkit.Must(t, err)
	recipe, err := preprocessing.NewRecipe(c.Preprocess)
	testkit.Must(t, err)
	augmenter, err := preprocessing.NewAugmenter(c.Augment, 0)
	testkit.Must(t, err)
	d, err := dataset.Open(t.Context(), listing, recipe, dataset.Options{MemoryBudget: dataset.NoCache})
	testkit.Must(t, err)
	return d, augmenter
}

func TestFiguresShowTheDataInProportion(t *testing.T) {
	figures, err := dataFigures(twoColours(t, ""))
	testkit.Must(t, err)
	for i, want := range []struct {
		name        string
		more, fewer color.Color
		ratio       float64
	}{
		{classesFigure, seriesColors[0], seriesColors[1], 3},
		{samplesFigure, red, violet, 8.0 / 3},
		{batchFigure, red, violet, 3},
	} {
		picture, err := png.Decode(bytes.NewReader(figures[i].Content))
		testkit.Must(t, err)
		areas := map[color.RGBA]float64{}
		for pixel := range slices.Chunk(picture.(*image.RGBA).Pix, 4) {
			areas[color.RGBA{pixel[0], pixel[1], pixel[2], pixel[3]}]++
		}
		ratio := areas[want.more.(color.RGBA)] / areas[want.fewer.(color.RGBA)]
		if figures[i].Name != want.name || !(math.Abs(ratio/want.ratio-1) < 0.15) {
			t.Errorf("%s: the colours' areas are as %.2f to 1; want %s with %.2f", figures[i].Name, ratio, want.name, want.ratio)
		}
	}
}

func TestStagesShowAugmentationWithoutScaling(t *testing.T) {
	stages, err := batchStages(twoColours(t, "preprocess: {rescale: 1/255, filters: [median_blur: {kernel_size: 3}]}\naugment: {brightness_range: [0.5, 0.5]}"))
	testkit.Must(t, err)
	var got []string
	for _, stage := range stages {
		got = append(got, fmt.Sprint(stage.Label, " ", stage.Pictures[0].Bounds().Dx(), " ", stage.Pictures[0].At(3, 3)))
	}
	want := []string{
		"original 20 {200 0 0 255}", "resized 16 {200 0 0 255}", "filtered 16 {200 0 0 255}",
		"augmented, draw 1 16 {100 0 0 255}", "augmented, draw 2 16 {100 0 0 255}",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
