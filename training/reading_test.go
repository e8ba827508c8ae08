package training

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/explain"
)

// saveQuarters saves 16 images of each of four classes, which differ in the quarter that is brighter. paint gets values below 120.
func saveQuarters(t *testing.T, paint func(value uint8) color.Color) (root string) {
	root, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	for number := range 64 {
		class, picture := number%4, image.NewNRGBA64(image.Rect(0, 0, 16, 16))
		for i := range 16 * 16 {
			value := random.IntN(60)
			if i%16/8+i/128*2 == class {
				value += 60
			}
			picture.Set(i%16, i/16, paint(uint8(value)))
		}
		saveInClass(t, root, class, number, picture)
	}
	return root
}

func dimCount(value uint8) color.Color { return color.Gray16{Y: uint16(value)} }

func TestTheRangeAndTheBackgroundAreFittedAndTravel(t *testing.T) {
	for name, c := range map[string]struct {
		paint  func(uint8) color.Color
		want   string
		hidden image.Image
	}{
		"dim counts": {dimCount, "value_range: [0, 119]", &image.Gray16{Pix: []uint8{9, 0, 99, 0}, Stride: 4, Rect: image.Rect(0, 0, 2, 1)}},
		"white on transparent": {func(value uint8) color.Color { return color.NRGBA64{0xffff, 0xffff, 0xffff, uint16(value) << 9} }, "background: black",
			&image.NRGBA{Pix: []uint8{0, 0, 0, 0, 0, 0, 0, 255}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}},
	} {
		root := saveQuarters(t, c.paint)
		var warnings []string
		run := train(t, tinyConfig(t, "data.train="+root, "fit.epochs=12"), Options{Opened: func(d *dataset.Dataset) { warnings = d.Warnings }})
		if text := textOf(t, run, runfolder.ConfigFile); !strings.Contains(text, c.want) || run.Scores.Accuracy != 1 || len(warnings) > 0 {
			t.Errorf("%s: got an accuracy of %v and %q, want 1 and %q in\n%s", name, run.Scores.Accuracy, warnings, c.want, text)
		}
		for _, export := range []string{runfolder.H5File, runfolder.SavedModelDir} {
			classifier, err := savedmodels.Load(filepath.Join(run.Dir, export), savedmodels.Options{})
			testkit.Must(t, err)
			defer classifier.Close()
			explainer, err := explain.New(classifier, explain.Options{})
			testkit.Must(t, err)
			defer explainer.Close()
			var blank bytes.Buffer
			testkit.Must(t, png.Encode(&blank, c.hidden))
			_, classifyErr := classifier.Classify(t.Context(), blank.Bytes())
			if _, err := explainer.Explain(t.Context(), blank.Bytes(), 0); !errors.Is(err, preprocessing.ErrBlank) || !errors.Is(classifyErr, preprocessing.ErrBlank) {
				t.Errorf("%s: %s gives %v and %v for an image that it turns blank", name, export, classifyErr, err)
			}
			for class := range 4 {
				file, err := os.ReadFile(filepath.Join(root, fmt.Sprintf("class%d/%[1]d.png", class)))
				testkit.Must(t, err)
				result, err := classifier.Classify(t.Context(), file)
				testkit.Must(t, err)
				explained, err := explainer.Explain(t.Context(), file, class)
				testkit.Must(t, err)
				if want := fmt.Sprint("class", class); result.Label != want || explained.Result.Label != want {
					t.Errorf("%s: %s takes %s for %s, and explains it as %s", name, export, want, result.Label, explained.Result.Label)
				}
			}
		}
		train(t, tinyConfig(t, "data.train="+root, "fit.epochs=13"), Options{Dir: run.Dir, Resume: true})
	}
}

func TestARunOfTheFirstFormatKeepsItsReading(t *testing.T) {
	data := "data.train=" + saveQuarters(t, dimCount)
	earlier := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(earlier, runfolder.ConfigFile), runfolder.Header(1), 0o666))
	run := train(t, tinyConfig(t, data, "fit.epochs=1"), Options{SplitLike: earlier})
	run = train(t, tinyConfig(t, data), Options{Dir: run.Dir, Resume: true})
	if text := textOf(t, run, runfolder.ConfigFile); strings.Contains(text, "value_range") || !bytes.HasPrefix([]byte(text), runfolder.Header(1)) {
		t.Errorf("got\n%s\nwant format 1 and no value_range", text)
	}
}

func TestBlankImagesAreNamed(t *testing.T) {
	root := saveQuarters(t, dimCount)
	saveInClass(t, root, 0, 99, image.NewGray(image.Rect(0, 0, 16, 16)))
	for settings, want := range map[string]int{"seed=3": 1, "preprocess.value_range=[0, 65535]": 65} {
		blank := openFit(t, tinyConfig(t, "data.train="+root, settings)).data.Audit.Blank
		if len(blank) != want || !slices.ContainsFunc(blank, func(file dataset.Skipped) bool { return filepath.Base(file.Path) == "99.png" }) {
			t.Errorf("with %s: got %v, want %d images with 99.png", settings, blank, want)
		}
	}
}

func TestTheCaseOfDim16BitImages(t *testing.T) {
	cfg := tinyConfig(t, "data.train="+testkit.Data(t, "cases", "dim-16bit", "micro"), "fit.epochs=20", "preprocess.target_size=32",
		"compile.optimizer={adam: {learning_rate: 0.03}}")
	cfg.Model.Layers = []config.Spec{config.Named("Conv2D", config.Args{"filters": 8, "kernel_size": 3, "activation": "relu"}),
		config.Named("GlobalMaxPooling2D", nil), config.Named("Dense", config.Args{"units": 2, "activation": "softmax"})}
	if run := train(t, cfg, Options{}); run.Scores.Accuracy != 1 || len(run.Config.Preprocess.ValueRange) != 2 {
		t.Errorf("got an accuracy of %v with the range %v, want 1", run.Scores.Accuracy, run.Config.Preprocess.ValueRange)
	}
}

func TestNearlyBlankImagesAreWarnedOf(t *testing.T) {
	cfg := tinyConfig(t, "data.train="+saveQuarters(t, dimCount), "preprocess.value_range=[0, 4095]")
	if got := strings.Join(openFit(t, cfg).data.Warnings, "\n"); !strings.Contains(got, "leaves 64 images nearly blank") {
		t.Errorf("got %q, want a warning of all images", got)
	}
}
