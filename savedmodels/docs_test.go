package savedmodels

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestThePythonInTheDocsGivesTheSameScores(t *testing.T) {
	t.Parallel()
	var pages []string
	for _, page := range []string{"models.md", "from-keras.md"} {
		text, err := os.ReadFile(filepath.Join("../docs", page))
		testkit.Must(t, err)
		pages = append(pages, regexp.MustCompile("(?s)```python\n(.*?)```").FindStringSubmatch(string(text))[1])
	}
	photo := image.NewRGBA(image.Rect(0, 0, 37, 23))
	for i, value := range noise(len(photo.Pix), 256) {
		photo.Pix[i] = uint8(value) / uint8(1+i%4)
	}
	var file bytes.Buffer
	testkit.Must(t, jpeg.Encode(&file, photo, nil))

	var folders []string
	var want []Result
	for _, c := range []struct {
		recipe            string
		channels, outputs int
	}{
		{`{interpolation: bicubic, resize_mode: crop, crop_fraction: 0.9, preprocess_input: torch}`, 3, 3}, // as `train DIR` stores it
		{`{rescale: 1/255, featurewise_std_normalization: true, mean: [0.5, 0.2, 0.1], std: [0.3, 0.1, 0.05]}`, 3, 3},
		{`{interpolation: bilinear, preprocess_input: vgg16, rescale: 0.01}`, 3, 1},
		{`{preprocess_input: xception, resize_mode: pad}`, 3, 3},
		{`{color_mode: grayscale, samplewise_std_normalization: true}`, 1, 3},
	} {
		head := map[int]string{1: "sigmoid", 3: "softmax"}[c.outputs]
		model := newModel(t, fmt.Sprintf(`[Flatten, {Dense: {units: %d, activation: %s}}]`, c.outputs, head), 8, 10, c.channels)
		d, folder := &Description{Model: model, Classes: []string{"a", "b", "c"}[:max(2, c.outputs)]}, t.TempDir()
		d.Preprocess = new(d.defaultPreprocess())
		testkit.Must(t, schema.Unmarshal([]byte(c.recipe), d.Preprocess))
		testkit.Must(t, os.MkdirAll(filepath.Join(folder, "runs/coral"), 0o777))
		testkit.Must(t, d.Save(filepath.Join(folder, "runs/coral/model.h5"), false))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, "reef.jpg"), file.Bytes(), 0o666))
		result, err := start(t, d).Classify(t.Context(), file.Bytes())
		testkit.Must(t, err)
		folders, want = append(folders, folder), append(want, result, result)
	}
	var got []Result
	testkit.Python(t, "testdata/run_docs.py", map[string]any{"pages": pages, "folders": folders}, &got)
	for i := range want {
		if testkit.Close(t, fmt.Sprint("recipe ", i/2), got[i].Scores, want[i].Scores, 1e-4); got[i].Label != want[i].Label {
			t.Errorf("recipe %d: Python's label is %q, want %q", i/2, got[i].Label, want[i].Label)
		}
	}
}
