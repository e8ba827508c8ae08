package serving

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestTheBytesSignatureKeepsToTheLimitsOnPhotos(t *testing.T) {
	for _, name := range []string{"tiny", "tiny.h5"} {
		t.Run(name, func(t *testing.T) { testBytesSignature(t, filepath.Join(t.TempDir(), name)) })
	}
}

func testBytesSignature(t *testing.T, path string) {
	model := tinyModel(t, 1)
	testkit.Must(t, model.Save(path, false))
	server := start(t, Options{MaxPixels: 1000}, Model{Name: "tiny", Path: path})
	send := func(first, second []byte) reply {
		return server.send("/v1/models/tiny:predict", fmt.Sprintf(`{"signature_name": "serving_bytes", "instances": [{"b64": %q}, {"b64": %q}]}`,
			base64.StdEncoding.EncodeToString(first), base64.StdEncoding.EncodeToString(second)))
	}
	files := [][]byte{noisePNG(t, 1, 20), noisePNG(t, 2, 30)}
	got := decoded[struct{ Predictions [2][]float32 }](t, send(files[0], files[1]))
	for i, file := range files {
		testkit.Close(t, "scores", got.Predictions[i], scoresOf(t, model, file), 1e-5)
	}
	send(files[0], noisePNG(t, 1, 40)).expect(t, http.StatusRequestEntityTooLarge, "at most 1000 pixels")
	send(files[0], []byte("text")).expect(t, http.StatusBadRequest, "not an image")
}
