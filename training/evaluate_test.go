package training

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

func saveInClass(t *testing.T, root string, class, number int, picture image.Image) {
	t.Helper()
	var file bytes.Buffer
	dir := filepath.Join(root, fmt.Sprint("class", class))
	testkit.Must(t, png.Encode(&file, picture))
	testkit.Must(t, os.MkdirAll(dir, 0o777))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(number, ".png")), file.Bytes(), 0o666))
}

// saveBursts saves the same scenes each time, in four classes. Shake moves them by some pixels.
func saveBursts(t *testing.T, scenes, frames int, shake int) (root string) {
	const side, block = 64, 8
	root, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for scene := range scenes {
		levels := rand.New(rand.NewPCG(uint64(scene), 3)).Perm(side / block * side / block)
		for frame := range frames {
			picture := image.NewGray(image.Rect(0, 0, side, side))
			for at := range picture.Pix {
				picture.Pix[at] = uint8(3*levels[at/side/block*side/block+(at+shake)%side/block] + random.IntN(8))
			}
			saveInClass(t, root, scene%4, scene*frames+frame, picture)
		}
	}
	return root
}

func TestEvaluateFindsTheScenesThatTheRunTrainedOn(t *testing.T) {
	trained, tested := saveBursts(t, 8, 2, 0), saveBursts(t, 12, 1, 2)
	run := train(t, tinyConfig(t, "data.train="+trained, "data.validation_split=0", "fit.epochs=1"), Options{}).Dir
	check := func(model, reason string, warns bool) {
		t.Helper()
		classifier, err := savedmodels.Load(model, savedmodels.Options{})
		testkit.Must(t, err)
		defer classifier.Close()
		e, err := Evaluate(t.Context(), classifier, tested, EvaluateOptions{})
		testkit.Must(t, err)
		if s := e.Scores; s.Images != 12 || s.OptimisticReason != reason || strings.Contains(fmt.Sprint(e.Warnings), "gone or have changed") != warns {
			t.Errorf("%s: got %d images, %q and %q, want %q", model, s.Images, s.OptimisticReason, e.Warnings, reason)
		}
	}
	const shared = "the model was trained on 8 of these 12 images, or on other frames of their scenes"
	check(run, shared, false)
	check(filepath.Join(run, runfolder.SavedModelDir), shared, false)
	bare := t.TempDir()
	testkit.Must(t, os.CopyFS(bare, os.DirFS(filepath.Join(run, runfolder.SavedModelDir))))
	check(bare, "", false)

	testkit.Must(t, os.Rename(trained, trained+"-moved"))
	check(run, "", true)
	testkit.Must(t, os.Remove(filepath.Join(run, runfolder.SignaturesFile))) // as in a run of format 1
	check(run, "", true)
	testkit.Must(t, os.Rename(trained+"-moved", trained))
	check(run, shared, false)
}

func TestARunAndItsFoldsCountScenes(t *testing.T) {
	const frames = 5
	root := saveBursts(t, 24, frames, 0)
	result := train(t, tinyConfig(t, "data.train="+root, "data.validation_split=0", "data.test_split=0.33", "data.folds=2", "fit.epochs=1"), Options{})
	for want, s := range map[int]*metrics.Scores{8: result.Scores, 16: result.Folds.Pooled} {
		if s.Scenes != want || s.Images != frames*want || s.Optimistic || s.AccuracyInterval[1]-s.AccuracyInterval[0] < 0.19 {
			t.Errorf("%s: got %d images of %d scenes, %v and %q, want %d scenes", s.Split, s.Images, s.Scenes, s.AccuracyInterval, s.OptimisticReason, want)
		}
	}
}

func TestEvaluatingOneClassAveragesOverThatClass(t *testing.T) {
	result := train(t, tinyConfig(t, "fit.epochs=8"), Options{})
	if reason := result.Scores.OptimisticReason; !strings.Contains(reason, "validation images") {
		t.Errorf("a validation score is optimistic because %q", reason)
	}
	classifier, err := savedmodels.Load(result.Dir, savedmodels.Options{})
	testkit.Must(t, err)
	defer classifier.Close()
	class, dir := result.Predictions[0].Predicted, t.TempDir()
	name := result.Scores.Classes[class]
	testkit.Must(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(shapesDir, name))))
	e, err := Evaluate(t.Context(), classifier, dir, EvaluateOptions{})
	testkit.Must(t, err)
	s := e.Scores
	if want := 2 * s.Accuracy / (1 + s.Accuracy); s.Accuracy == 0 || math.Abs(s.MacroAverage.F1-want) > 1e-12 {
		t.Errorf("at an accuracy of %v the macro F1 is %v, want %v", s.Accuracy, s.MacroAverage.F1, want)
	}
	if !strings.Contains(s.OptimisticReason, "was trained on") {
		t.Errorf("a score of training images is optimistic because %q", s.OptimisticReason)
	}
}

func TestARunOfManyClassesGrowsWithItsImages(t *testing.T) {
	const classes = 1500
	root, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	for i := range 2 * classes {
		picture := image.NewGray(image.Rect(0, 0, 8, 8))
		_, _ = random.Read(picture.Pix)
		saveInClass(t, root, i/2, i, picture)
	}
	result := train(t, tinyConfig(t, "data.train="+root, "data.validation_split=0.5", "preprocess.target_size=2", "fit={epochs: 1, batch_size: 256}",
		fmt.Sprintf("model.layers=[Flatten, {Dense: {units: %d, activation: softmax}}]", classes)), Options{})

	s, last, counted := result.Scores, result.History[0], 0
	for _, cell := range s.ConfusionCells {
		counted += cell.Images
	}
	if s.Images != classes || counted != classes || s.Accuracy != last["val_accuracy"] || math.Abs(s.Loss-last["val_loss"]) > 1e-4 {
		t.Errorf("got %d images, %d of them in cells, accuracy %v and loss %v; training ended with %v", s.Images, counted, s.Accuracy, s.Loss, last)
	}
	if result.Predictions[0].Probabilities != nil {
		t.Error("each image keeps a probability for each class")
	}
	testkit.Must(t, fs.WalkDir(os.DirFS(result.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); info.Size() > 2000*classes {
			t.Errorf("%s has %d bytes", path, info.Size())
		}
		return err
	}))
}
