package builder

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// safetensorsOf returns a file in which each tensor counts up from 0.
func safetensorsOf(t testing.TB, shapes map[string]layers.Shape) []byte {
	entries := map[string]safetensorsEntry{}
	var data []byte
	for name, shape := range shapes {
		values := make([]float32, shape.Size())
		for i := range values {
			values[i] = float32(i)
		}
		start := len(data)
		data, _ = binary.Append(data, binary.LittleEndian, values)
		entries[name] = safetensorsEntry{"F32", shape, [2]int64{int64(start), int64(len(data))}}
	}
	table, err := json.Marshal(entries)
	testkit.Must(t, err)
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(table))), table, data)
}

// timmVGG16 lists the tensors of timm's VGG16, with only a token of its top.
func timmVGG16() map[string]layers.Shape {
	shapes, inputs := map[string]layers.Shape{"head.fc.bias": {3}}, 3
	for i, position := range []int{0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28} {
		outputs := []int{64, 64, 128, 128, 256, 256, 256, 512}[min(i, 7)]
		shapes[fmt.Sprintf("features.%d.weight", position)] = layers.Shape{outputs, inputs, 3, 3}
		shapes[fmt.Sprintf("features.%d.bias", position)], inputs = layers.Shape{outputs}, outputs
	}
	return shapes
}

const vggCard = `{"architecture": "vgg16", "pretrained_cfg": {"input_size": [3, 64, 64], "interpolation": "bilinear", "crop_pct": 0.875,
	"mean": [0.5, 0.5, 0.5], "std": [0.25, 0.25, 0.25]}}`

func loadVGG16(t *testing.T, weights string) (*Built, error) {
	cfg, err := config.Parse(fmt.Appendf(nil, "model: {layers: [VGG16: {weights: %q}, Flatten]}", weights))
	testkit.Must(t, err)
	built, err := Build(t.Context(), cfg, nil)
	if err != nil {
		return nil, err
	}
	return built, built.LoadWeights(t.Context(), func(string) {})
}

func TestWeightsFromAHub(t *testing.T) {
	files := map[string][]byte{"config.json": []byte(vggCard), "model.safetensors": safetensorsOf(t, timmVGG16())}
	requests, downloads := 0, 0
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests++; r.Method == http.MethodGet {
			downloads++
		}
		name, found := strings.CutPrefix(r.URL.Path, "/owner/vgg/resolve/main/")
		if !found || r.Header.Get("Authorization") != "Bearer secret" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(files[name])
	}))
	defer hub.Close()
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_TOKEN": "secret", "HF_HOME": t.TempDir(), "HF_HUB_CACHE": "",
		"STAGHORN_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "1"} {
		t.Setenv(name, value)
	}
	if _, err := loadVGG16(t, "hf:owner/vgg"); err == nil || requests > 0 || !strings.Contains(err.Error(), "download "+hub.URL+"/owner/vgg/resolve/main/config.json") {
		t.Errorf("offline: %d requests, and %v", requests, err)
	}

	t.Setenv("HF_HUB_OFFLINE", "")
	built, err := loadVGG16(t, "hf:owner/vgg")
	testkit.Must(t, err)
	// Row 2, column 1, input 1 and filter 5 of a (64, 3, 3, 3) tensor.
	if got, want := built.Model.Node("block1_conv1").Weights[0].Values[((2*3+1)*3+1)*64+5], float32(((5*3+1)*3+2)*3+1); got != want {
		t.Errorf("got the kernel value %v, want %v", got, want)
	}
	if p := built.Recipe.Preprocess; p.TargetSize != [2]int{64, 64} || p.Interpolation != "bilinear" || p.Rescale != 1.0/255 || p.Std[0] != 0.25 {
		t.Errorf("got the recipe %+v", p)
	}

	// With Staghorn's cache gone, the files that Hugging Face's libraries keep are used.
	commit := strings.Repeat("a", 40)
	downloads = 0
	t.Setenv("STAGHORN_CACHE", t.TempDir())
	shared := filepath.Join(os.Getenv("HF_HOME"), "hub", "models--owner--vgg")
	files["../../refs/main"] = []byte(commit + "\n")
	for name, data := range files {
		path := filepath.Join(shared, "snapshots", commit, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		testkit.Must(t, os.WriteFile(path, data, 0o666))
	}
	if _, err := loadVGG16(t, "hf:owner/vgg"); err != nil || downloads > 0 {
		t.Errorf("%d downloads, and %v", downloads, err)
	}
	if _, err := (hubModel{repo: "owner/vgg", revision: "main"}).file(t.Context(), "config.json", "sha256:"+strings.Repeat("0", 64), func(string) {}); err == nil {
		t.Error("a file with another hash was accepted")
	}
}

func TestTensorsMustMatchTheArchitecture(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(vggCard), 0o666))
	for want, change := range map[string]func(map[string]layers.Shape){
		"tensor features.2.bias is missing":   func(s map[string]layers.Shape) { delete(s, "features.2.bias") },
		"no place for the tensor features.30": func(s map[string]layers.Shape) { s["features.30.bias"] = layers.Shape{1} },
		"features.0.weight must fit":          func(s map[string]layers.Shape) { s["features.0.weight"] = layers.Shape{64, 3, 1, 9} },
	} {
		shapes, path := timmVGG16(), filepath.Join(dir, "model.safetensors")
		change(shapes)
		testkit.Must(t, os.WriteFile(path, safetensorsOf(t, shapes), 0o666))
		if _, err := loadVGG16(t, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzSafetensors(f *testing.F) {
	f.Add(safetensorsOf(f, map[string]layers.Shape{"a": {2, 3}, "b": {}}))
	f.Fuzz(func(t *testing.T, file []byte) {
		s, err := parseSafetensors(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
		if err != nil {
			return
		}
		for _, name := range s.unread() {
			if values, shape, err := s.read(name); err == nil && (len(values) != layers.Shape(shape).Size() || 4*len(values) > len(file)) {
				t.Errorf("%d values of shape %v from %d bytes", len(values), shape, len(file))
			}
		}
	})
}

// TimmVGG16File lets the package's external tests serve timm's weights.
func TimmVGG16File(t testing.TB) []byte { return safetensorsOf(t, timmVGG16()) }
