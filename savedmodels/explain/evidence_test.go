package explain

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/starter"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training"
)

// leftShare returns the part of the heat that lies on the left half, which is NaN for an empty map.
func leftShare(heat HeatMap) float64 {
	var left, all float64
	for i, value := range heat.Values {
		left += float64(value) * min(max(float64(heat.Width)/2-float64(i%heat.Width), 0), 1)
		all += float64(value)
	}
	return left / all
}

// sharesOfPair puts two images side by side, and returns the part of each class's heat that lies on its own.
func sharesOfPair(t *testing.T, e *Explainer, left, right image.Image, leftClass, rightClass int) []float64 {
	t.Helper()
	size := left.Bounds().Size()
	pair := image.NewRGBA(image.Rect(0, 0, 2*size.X, size.Y))
	draw.Draw(pair, left.Bounds(), left, image.Point{}, draw.Src)
	draw.Draw(pair, left.Bounds().Add(image.Pt(size.X, 0)), right, image.Point{}, draw.Src)
	onLeft, err := e.Explain(t.Context(), pngOf(t, pair), leftClass)
	testkit.Must(t, err)
	onRight, err := e.Explain(t.Context(), pngOf(t, pair), rightClass)
	testkit.Must(t, err)
	return []float64{leftShare(onLeft.Heat), 1 - leftShare(onRight.Heat)}
}

func pngOf(t *testing.T, picture image.Image) []byte {
	var file bytes.Buffer
	testkit.Must(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, picture))
	return file.Bytes()
}

func trained(t *testing.T, cfg *config.Config) *savedmodels.Classifier {
	t.Helper()
	result, err := training.Train(t.Context(), cfg, training.Options{Dir: filepath.Join(t.TempDir(), "run")})
	testkit.Must(t, err)
	classifier, err := savedmodels.Load(result.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { classifier.Close() })
	return classifier
}

// tinted returns noise in which one colour channel is a little brighter.
func tinted(class, width int, random *rand.Rand) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, width, 16))
	for i := range width * 16 {
		levels := [3]uint8{uint8(100 + random.IntN(60)), uint8(100 + random.IntN(60)), uint8(100 + random.IntN(60))}
		levels[class] += 60
		picture.SetRGBA(i%width, i/width, color.RGBA{levels[0], levels[1], levels[2], 255})
	}
	return picture
}

func TestEachClassIsFoundOnItsHalf(t *testing.T) {
	const (
		trunk       = "Conv2D: {filters: 8, kernel_size: 3, padding: same, activation: relu, name: fine}, MaxPooling2D, Conv2D: {filters: 8, kernel_size: 1, activation: relu, name: coarse}, "
		standardize = "BatchNormalization: {momentum: 0.5, center: false, scale: false}, "
		softmax     = "Dense: {units: 3, activation: softmax}"
	)
	random, photos := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for i := range 96 {
		folder := filepath.Join(photos, "class"+strconv.Itoa(i%3))
		testkit.Must(t, os.MkdirAll(folder, 0o777))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, strconv.Itoa(i)+".png"), pngOf(t, tinted(i%3, 16, random)), 0o666))
	}
	for name, c := range map[string]struct{ layers, classes, read string }{
		"two depths": {trunk + "GlobalAveragePooling2D: {name: a, inputs: fine}, GlobalAveragePooling2D: {name: b, inputs: coarse}, Concatenate: {inputs: [a, b]}, " +
			standardize + softmax, "class0, class1, class2", "fine, coarse"},
		"flatten":              {trunk + "MaxPooling2D, Flatten, Dense: {units: 16, activation: relu}, " + softmax, "class0, class1, class2", "coarse"},
		"standardized flatten": {trunk + "Flatten, " + standardize + softmax, "class0, class1, class2", "coarse"},
		"one output":           {trunk + "GlobalAveragePooling2D, " + standardize + "Dense: {units: 1, activation: sigmoid}", "class0, class1", "coarse"},
		"no convolution":       {"Flatten, " + standardize + softmax, "class0, class1, class2", "input_layer"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, err := config.Parse([]byte("{data: {train: " + strconv.Quote(photos) + ", classes: [" + c.classes + "]}, preprocess: {target_size: [16, 16], rescale: 1/255}, " +
				"model: {layers: [" + c.layers + "]}, compile: {optimizer: {Adam: {learning_rate: 0.01}}}, fit: {epochs: 15}}"))
			testkit.Must(t, err)
			e := start(t, trained(t, cfg), "")
			if e.Layer != c.read {
				t.Errorf("reads %s, want %s", e.Layer, c.read)
			}
			classes, least := strings.Count(c.classes, "class"), 0.8
			if strings.Contains(name, "flatten") { // each place has weights of its own, which keep some of their random start
				least = 0.55
			}
			for left := range classes {
				right := (left + 1) % classes
				shares := sharesOfPair(t, e, tinted(left, 8, random), tinted(right, 8, random), left, right)
				if t.Log(shares); !(slices.Min(shares) >= least) {
					t.Errorf("classes %d and %d have %.2f of their heat on their halves", left, right, shares)
				}
			}
		})
	}
}

// TestCorals trains as `train DIR` does, on four of the classes.
func TestCorals(t *testing.T) {
	root := testkit.Data(t, "rsmas")
	cfg, err := starter.Transfer(t.Context(), filepath.Join(root, "train"), starter.Options{Base: "ResNet50", Overrides: []string{"data.classes=[DSTR, MALC, MONT, PALY]"}})
	testkit.Must(t, err)
	classifier := trained(t, cfg)
	e := start(t, classifier, "")
	var firsts []image.Image
	for _, class := range classifier.Classes {
		paths, err := filepath.Glob(filepath.Join(root, "test", class, "*"))
		testkit.Must(t, err)
		for i, path := range paths {
			file, err := os.ReadFile(path)
			testkit.Must(t, err)
			got, err := e.Explain(t.Context(), file, Predicted)
			testkit.Must(t, err)
			if slices.Max(got.Heat.Values) != 1 {
				t.Errorf("%s has an empty map", path)
			}
			if i == 0 {
				photo, _, err := image.Decode(bytes.NewReader(file))
				testkit.Must(t, err)
				firsts = append(firsts, photo)
			}
		}
	}
	for left := range firsts {
		right := (left + 1) % len(firsts)
		shares := sharesOfPair(t, e, firsts[left], firsts[right], left, right)
		if t.Log(shares); !(slices.Min(shares) >= 0.8) {
			t.Errorf("%s and %s have %.2f of their heat on their halves", classifier.Classes[left], classifier.Classes[right], shares)
		}
	}
}

func TestStockOpsAreThoseOfTheClassifier(t *testing.T) {
	t.Setenv("STAGHORN_FAST_PATH", "")
	description := brightness(t, "", spec(t, "Conv2D: {filters: 2, kernel_size: 1}")).Description
	classifier, err := savedmodels.New(&description, savedmodels.Options{StockOps: true})
	testkit.Must(t, err)
	defer classifier.Close()
	if start(t, classifier, "").network.Fast() {
		t.Error("the explainer uses the fast path, and its classifier does not")
	}
}

// The mean gradient of this head is negative, so Grad-CAM finds nothing for the class that it predicts.
func TestAFlattenHeadKeepsItsPlaces(t *testing.T) {
	classifier := brightness(t, "", spec(t, "Conv2D: {filters: 1, kernel_size: 1, use_bias: false}"))
	kernel := classifier.Model.Output().Weights[0].Values
	for i := range kernel {
		if i%16 >= 4 {
			kernel[i] = -0.5
		}
	}
	photo := image.NewGray(image.Rect(0, 0, 16, 16))
	photo.Pix[16*5+2], photo.Pix[16*5+12] = 255, 255
	got, err := start(t, classifier, "").Explain(t.Context(), pngOf(t, photo), Predicted)
	testkit.Must(t, err)
	if heat := got.Heat.Values; got.Result.Index != 1 || heat[16*5+2] != 1 || heat[16*5+12] != 0 {
		t.Errorf("class %d has the heat %v on the spot for it and %v on the spot against it", got.Result.Index, heat[16*5+2], heat[16*5+12])
	}
}
