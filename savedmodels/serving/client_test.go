package serving

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// TestTensorFlowServingClients runs testdata/client.py, which saves its models under the running
// server, calls them as TensorFlow Serving's documentation does, and asserts the replies.
func TestTensorFlowServingClients(t *testing.T) {
	folder, real := t.TempDir(), map[string]string{}
	var models []Model
	for _, name := range []string{"half_plus_three", "mixed", "centering", "scaling_signature", "reads_files", "with_asset", "takes_files", "takes_uint8"} {
		models = append(models, Model{Name: name, Path: filepath.Join(folder, name), Labels: map[string]int64{"stable": 123}})
	}
	for _, name := range []string{"tfk2.13_potato", "tf1.13_mnist_savedmodel", "k3_mnist_weights_and_export"} {
		path := filepath.Join(os.Getenv("STAGHORN_TEST_DATA"), "models", name, "saved_model")
		if _, err := os.Stat(path); err != nil {
			t.Logf("without STAGHORN_TEST_DATA, %s is left out", name)
			continue
		}
		real[name], models = path, append(models, Model{Name: name, Path: path})
	}
	server := start(t, Options{WaitForModels: true, Poll: 20 * quickPoll}, models...)
	var differences map[string]float64
	testkit.Python(t, "testdata/client.py", map[string]any{"rest": server.url, "grpc": server.grpc, "folder": folder, "real": real}, &differences)
	for name := range real {
		if difference, ran := differences[name]; !ran || difference > 1e-5 {
			t.Errorf("%s differs from TensorFlow by %g", name, difference)
		}
	}
	for _, model := range server.listModels() {
		if want := model.Name == "tfk2.13_potato"; model.FastPath != want {
			t.Errorf("%s runs as a layer graph: %v, want %v", model.Name, model.FastPath, want)
		}
	}
	t.Log("largest differences from TensorFlow:", differences)
}
