package serving_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// The server is an http.Handler, so it mounts in a program's own.
func Example() {
	runFolder := brightnessRun()
	defer os.RemoveAll(runFolder)

	models, err := serving.New([]serving.Model{{Name: "bright", Path: runFolder}}, serving.Options{})
	check(err)
	defer models.Close()
	routes := http.NewServeMux()
	routes.Handle("/ml/", http.StripPrefix("/ml", models))
	server := httptest.NewServer(routes)
	defer server.Close()

	reply, err := http.Post(server.URL+"/ml/v1/models/bright:predict", "application/json", strings.NewReader(`{"instances": [[[[0, 0, 0]]]]}`))
	check(err)
	defer reply.Body.Close()
	_, err = io.Copy(os.Stdout, reply.Body)
	check(err)
	// Output: {"predictions":[[0.5]]}
}

// brightnessRun saves a model of one pixel. A real program serves a folder that training.Train wrote.
func brightnessRun() string {
	model, err := layers.NewModel("bright", layers.Shape{1, 1, 3})
	check(err)
	for _, spec := range layers.Specs(layers.Flatten{}, layers.Dense{Units: 1, Activation: layers.ActivationSigmoid}) {
		_, err := model.Add(spec)
		check(err)
	}
	model.Initialize(1)
	folder, err := os.MkdirTemp("", "run")
	check(err)
	recipe := config.Preprocess{TargetSize: [2]int{1, 1}, Rescale: 1.0 / 255}
	description := savedmodels.Description{Model: model, Preprocess: &recipe, Classes: []string{"dark", "bright"}}
	check(description.Save(filepath.Join(folder, "model.h5"), false))
	return folder
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
