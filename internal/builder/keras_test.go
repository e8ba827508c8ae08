package builder_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training"
)

func build(t *testing.T, text string) (*builder.Built, *config.Config, error) {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	testkit.Must(t, err)
	built, err := savedmodels.Build(t.Context(), cfg)
	if err != nil {
		return nil, nil, err
	}
	return built, (*config.Config)(built.Config), nil
}

func load(t *testing.T, text string) (*builder.Built, error) {
	t.Helper()
	built, _, err := build(t, text)
	if err == nil {
		err = built.LoadWeights(t.Context(), func(string) {})
	}
	return built, err
}

func logitsOf(t *testing.T, model *layers.Model, image []float32, options network.Options) []float32 {
	t.Helper()
	predictor, err := network.NewPredictor(model, options)
	testkit.Must(t, err)
	defer predictor.Close()
	batch, err := tf.TensorOf(image, append([]int{1}, model.Input().Shape...)...)
	testkit.Must(t, err)
	defer batch.Free()
	prediction, err := predictor.Predict(batch)
	testkit.Must(t, err)
	return prediction.Logits
}

// kerasMade is an application that Keras built, with random weights and statistics, and saved in the
// layout of its published files.
type kerasMade struct {
	Name, Path, Mode string
	Parameters       string // of Keras' function
	Size             [2]int
	Top              bool
	Arguments        config.Args
	Layers, Weighted []string
	Files            []struct {
		Top       bool
		URL, Hash string // "" where Keras has no weights for the arguments
	}
	Image, Features, OfAnotherImage []float32
}

func TestApplicationsEqualKeras(t *testing.T) {
	dir := t.TempDir()
	var reply struct {
		Rows []string
		Made []kerasMade
	}
	testkit.Python(t, "testdata/applications.py", dir, &reply)
	for _, name := range applications.Names() {
		if applications.Describe(name).KerasFile != nil && !slices.Contains(reply.Rows, name) {
			t.Errorf("%s has no row in testdata/applications.py", name)
		}
	}
	for _, want := range reply.Made {
		t.Run(want.Name, func(t *testing.T) {
			want.testModel(t)
			want.testPublishedFiles(t)
			switch want.Name {
			case "MobileNetV2":
				testImagenet(t, want)
			case "VGG19":
				testSavedModel(t, filepath.Join(dir, "keras2"), want)
				testSavedModel(t, filepath.Join(dir, "keras3"), want)
			}
		})
	}
}

func (want kerasMade) config(weights string, top bool) string {
	arguments := config.Args{"weights": weights, "include_top": top}
	maps.Copy(arguments, want.Arguments)
	text, _ := json.Marshal(arguments)
	return fmt.Sprintf("{preprocess: {target_size: [%d, %d]}, model: {layers: [%s: %s]}}", want.Size[0], want.Size[1], want.Name, text)
}

func (want kerasMade) testModel(t *testing.T) {
	built, err := load(t, want.config(want.Path, want.Top))
	testkit.Must(t, err)
	architecture := applications.Describe(want.Name)
	if mode := applications.PreprocessModes()[architecture.PreprocessInput]; mode != want.Mode {
		t.Errorf("preprocess_input is %q, and Keras' %q", mode, want.Mode)
	}
	if !strings.HasPrefix(want.Parameters, architecture.Positional+" ") {
		t.Errorf("the parameters begin with %q, and Keras' are %q", architecture.Positional, want.Parameters)
	}
	var names []string
	for _, node := range built.Base {
		if !architecture.StandIns || len(node.Weights) > 0 {
			names = append(names, node.Name)
		}
	}
	if architecture.StandIns {
		want.Layers = want.Weighted
	}
	if !slices.Equal(names, want.Layers) {
		t.Errorf("the layers are\n%v\nand Keras'\n%v", names, want.Layers)
	}
	// Features that hardly depend on the image would hide a mistake in the first layers.
	dependence := testkit.RelativeError(want.OfAnotherImage, want.Features)
	if dependence < 0.01 {
		t.Errorf("another image changes the features by only %.2g; choose other random weights", dependence)
	}
	for _, options := range []network.Options{{}, {StockOps: true}} {
		got := logitsOf(t, built.Model, want.Image, options)
		testkit.Close(t, fmt.Sprintf("%+v", options), got, want.Features, 1e-4)
		t.Logf("off by %.2g, where another image is off by %.2g", testkit.RelativeError(got, want.Features), dependence)
	}
}

func (want kerasMade) testPublishedFiles(t *testing.T) {
	for _, file := range want.Files {
		built, _, err := build(t, want.config("imagenet", file.Top))
		testkit.Must(t, err)
		request, err := built.KerasRequest()
		if request.URL != file.URL || !strings.HasSuffix(request.Hash, file.Hash) || (request.Hash == "") != (file.Hash == "") {
			t.Errorf("would fetch %q with the hash %q (%v), and Keras %+v", request.URL, request.Hash, err, file)
		}
	}
}

// testImagenet serves a MobileNetV2 under the name of Keras' file.
func testImagenet(t *testing.T, mobileNet kerasMade) {
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.URL.Path)
		http.ServeFile(w, r, mobileNet.Path)
	}))
	defer server.Close()
	defer func(address string) { *builder.KerasServer = address }(*builder.KerasServer)
	*builder.KerasServer = server.URL + "/"
	t.Setenv("KERAS_HOME", t.TempDir())
	const name = "mobilenet_v2_weights_tf_dim_ordering_tf_kernels_1.0_224.h5"
	for range 2 {
		_, err := load(t, "model: {layers: [MobileNetV2]}")
		testkit.Must(t, err)
	}
	if _, err := os.Stat(filepath.Join(os.Getenv("KERAS_HOME"), "models", name)); err != nil || !slices.Equal(asked, []string{"/mobilenet_v2/" + name}) {
		t.Errorf("asked for %v, and Keras' cache has %v", asked, err)
	}
	_, err := load(t, "model: {layers: [VGG19, Flatten]}")
	if err == nil || !strings.Contains(err.Error(), "md5 hash must be 253f8cb5") || !strings.Contains(err.Error(), "vgg19_weights_tf_dim_ordering_tf_kernels_notop.h5") {
		t.Errorf("a file with another hash gave %v", err)
	}
}

func testSavedModel(t *testing.T, path string, vgg19 kerasMade) {
	base := fmt.Sprintf("preprocess: {target_size: [%d, %d]}\nmodel: {layers: [VGG19: {weights: %q, include_top: false, train_from: block5_conv4}",
		vgg19.Size[0], vgg19.Size[1], path)
	built, err := load(t, base+"]}")
	testkit.Must(t, err)
	testkit.Close(t, "features", logitsOf(t, built.Model, vgg19.Image, network.Options{}), vgg19.Features, 1e-4)

	images := t.TempDir()
	testkit.Must(t, shapes.Draw(images, 2, 16, 1))
	cfg, err := config.Parse([]byte(base+", Flatten, Dense: 4]}"), "data.train="+images, "compile.optimizer={Adam: 1e-5}")
	testkit.Must(t, err)
	result, err := training.Train(t.Context(), cfg, training.Options{Dir: t.TempDir()})
	testkit.Must(t, err)
	tuned, err := savedmodels.Read(filepath.Join(result.Dir, runfolder.SavedModelDir), savedmodels.Options{})
	testkit.Must(t, err)
	for name, wantSame := range map[string]bool{"block5_conv3": true, "block5_conv4": false} {
		if same := slices.Equal(tuned.Model.Node(name).Weights[0].Values, built.Model.Node(name).Weights[0].Values); same != wantSame {
			t.Errorf("%s is unchanged: %v, want %v", name, same, wantSame)
		}
	}
	if tuned.Preprocess.PreprocessInput != "vgg19" {
		t.Errorf("the export's recipe is %+v", tuned.Preprocess)
	}
}

func TestTopsHaveKerasParameterCounts(t *testing.T) {
	for name, want := range map[string]int{"VGG16": 138_357_544, "VGG19": 143_667_240, "ResNet50": 25_636_712, "Xception": 22_910_480, "MobileNetV2": 3_538_984} {
		model, err := applications.New(name, layers.Shape{224, 224, 3}, applications.Options{Classes: 1000})
		testkit.Must(t, err)
		if got, _ := model.Parameters(); got != want {
			t.Errorf("%s has %d parameters, want %d", name, got, want)
		}
	}
}
