package training

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestTheOrderOfUnnamedOutputsIsReadOrSaid(t *testing.T) {
	// The outputs are an image's red, green and blue, and the classes are green, blue and red.
	model, err := layers.NewModel("colors", layers.Shape{4, 4, 3})
	testkit.Must(t, err)
	for _, name := range []string{"GlobalAveragePooling2D", "Softmax"} {
		_, err := model.Add(config.Named(name, nil))
		testkit.Must(t, err)
	}
	photos, path := t.TempDir(), filepath.Join(t.TempDir(), "model.h5")
	testkit.Must(t, (&savedmodels.Description{Model: model}).Save(path, false))
	for class, fill := range []color.RGBA{{G: 255, A: 255}, {B: 255, A: 255}, {R: 255, A: 255}} {
		picture := image.NewRGBA(image.Rect(0, 0, 4, 4))
		draw.Draw(picture, picture.Rect, image.NewUniform(fill), image.Point{}, draw.Src)
		saveInClass(t, photos, class, 0, picture)
	}
	check := func(accuracy float64, warning string) {
		t.Helper()
		classifier, err := savedmodels.Load(path, savedmodels.Options{Set: []string{"preprocess.rescale=1/255"}})
		testkit.Must(t, err)
		defer classifier.Close()
		e, err := Evaluate(t.Context(), classifier, photos, EvaluateOptions{})
		testkit.Must(t, err)
		if e.Scores.Accuracy != accuracy || !strings.Contains(fmt.Sprint(e.Warnings), warning) {
			t.Errorf("got the accuracy %v and the warnings %q, want %v and %q", e.Scores.Accuracy, e.Warnings, accuracy, warning)
		}
	}
	check(0, "assumed to be in the sorted order of the labels (class0, class1, class2)")
	labels := filepath.Join(filepath.Dir(path), "labels.txt")
	testkit.Must(t, os.WriteFile(labels, []byte("0 class2\n1 class0\n2 class1\n"), 0o666))
	check(1, labels)
}
