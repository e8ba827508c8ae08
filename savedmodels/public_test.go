package savedmodels

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestPublicModelsAgreeWithPython(t *testing.T) {
	t.Parallel()
	root := testkit.Data(t, "models")
	mnist := filepath.Join(t.TempDir(), "mnist.yaml")
	testkit.Must(t, os.WriteFile(mnist, []byte(`
preprocess: {target_size: 28, color_mode: grayscale}
model: {layers: [{Conv2D: {filters: 8, kernel_size: 3}}, MaxPooling2D, Flatten, {Dense: {units: 10, activation: softmax}}]}`), 0o666))
	cases := []struct {
		file, library, architecture string
		twin                        string // the same model, where Python cannot load the file itself
		scale                       float32
		opaque                      bool
	}{
		{file: "k2.0.5_fer_mini_xception/fer2013_mini_XCEPTION.119-0.65.hdf5", scale: 1},
		{file: "k2.1.4_cifar_lenet/lenet.h5", scale: 1},
		{file: "tfk2.4_cifar_resnet8/pretrainedResnet.h5", scale: 50},
		{file: "tfk2.4_waste_nested_mobilenetv2/keras_model.h5", scale: 1},
		{file: "tfk2.8_cifar_weights_only/cifar10_model.h5", architecture: filepath.Join(root, "tfk2.8_cifar_weights_only/cifar10_model.json"), scale: 1},
		{file: "tfk2.13_potato/potatoes.h5", scale: 255},
		{file: "tfk2.13_potato/saved_model", library: "tensorflow", scale: 255},
		{file: "tfk2.15_cifar/cifar10_model.h5", scale: 1},
		{file: "tfk2.15_cifar/cifar10_model.keras", twin: "tfk2.15_cifar/cifar10_model.h5", scale: 1}, // saved on Windows
		{file: "k3.13_pizza/pizza_steak_model.h5", library: "keras", scale: 1},
		{file: "k3.10_cifar_bn/cifar10_model.keras", library: "keras", scale: 1},
		{file: "k3_mnist_weights_and_export/saved_model", library: "tensorflow", scale: 0.2, opaque: true},
		{file: "k3_mnist_weights_and_export/mnist.weights.h5", architecture: mnist, twin: "k3_mnist_weights_and_export/saved_model", library: "tensorflow", scale: 0.2},
		{file: "tf1.13_mnist_savedmodel/saved_model", library: "tensorflow", scale: 1, opaque: true},
	}
	var request []map[string]any
	var got, wanted [][]float32
	for _, c := range cases {
		path := filepath.Join(root, c.file)
		classifier := load(t, path, Options{Set: rawPixels.Set, Architecture: c.architecture})
		if (classifier.Model == nil) != c.opaque {
			t.Errorf("%s: having no layer graph is %v", c.file, !c.opaque)
		}
		images := noise(2*classifier.imageShape().Size(), c.scale)
		got = append(got, predict(t, classifier, images).Output)
		raw, err := binary.Append(nil, binary.NativeEndian, images)
		testkit.Must(t, err)
		file := filepath.Join(t.TempDir(), "images")
		testkit.Must(t, os.WriteFile(file, raw, 0o666))
		if c.twin != "" {
			path = filepath.Join(root, c.twin)
		}
		request = append(request, map[string]any{
			"path": path, "library": c.library, "architecture": c.architecture, "images": file, "shape": classifier.imageShape().Batched()})
	}
	for file, scaling := range map[string][2]string{
		"k2.1.4_cifar_lenet/lenet.h5":              {"[125.307, 122.95, 113.865]", "[62.9932, 62.0887, 66.7048]"},
		"tfk2.4_cifar_resnet8/pretrainedResnet.h5": {"0", "1"},
	} {
		scores, same := classifyCIFAR(t, filepath.Join(root, file), scaling[0], scaling[1])
		got, request = append(got, scores), append(request, same)
	}
	testkit.Python(t, "testdata/run_public.py", request, &wanted)
	for i := range request {
		testkit.Close(t, request[i]["path"].(string), got[i], wanted[i], 1e-4)
	}
	_, err := Load(filepath.Join(root, "k3.10_cifar_subclassed/cifar10_model.keras"), rawPixels)
	wantError(t, err, "CIFAR10Model", "subclassed")
}

// classifyCIFAR classifies 500 test images from their files, and returns what Python needs to do the same.
func classifyCIFAR(t *testing.T, model string, mean, std string) (scores []float32, request map[string]any) {
	files, err := filepath.Glob(filepath.Join(testkit.Data(t, "cifar10", "test"), "*", "00[0-4]?.jpg"))
	testkit.Must(t, err)
	options := Options{Set: []string{"preprocess.mean=" + mean, "preprocess.std=" + std,
		"data.classes=[airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]"}}
	right := 0
	for result := range load(t, model, options).ClassifyFiles(t.Context(), files) {
		testkit.Must(t, result.Err)
		if scores = append(scores, result.Scores...); result.Label == filepath.Base(filepath.Dir(result.Path)) {
			right++
		}
	}
	if right < 325 {
		t.Errorf("%s gets %d of %d images right", model, right, len(files))
	}
	return scores, map[string]any{"path": model, "files": files, "mean": json.RawMessage(mean), "std": json.RawMessage(std)}
}
