package preprocessing

import (
	"bytes"
	"image/jpeg"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestInputOfAGrayJPEG(t *testing.T) {
	var file bytes.Buffer
	testkit.Must(t, jpeg.Encode(&file, (&Pixels{8, 8, 1, bytes.Repeat([]byte{102}, 64)}).Image(), &jpeg.Options{Quality: 100}))
	r, err := NewRecipe(config.Preprocess{TargetSize: [2]int{1, 2}, Rescale: 1.0 / 255})
	testkit.Must(t, err)
	got := make([]float32, 6)
	testkit.Must(t, r.Input(got, file.Bytes()))
	testkit.Close(t, "input", got, []float32{0.4, 0.4, 0.4, 0.4, 0.4, 0.4}, 1e-6)
}
