// Command base saves an application with random weights and a top of ten classes, in timm's variant where
// it has one: `base NAME SIZE FILE`.
package main

import (
	"log"
	"os"
	"strconv"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: base NAME SIZE FILE")
	}
	size, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	model, err := applications.New(os.Args[1], layers.Shape{size, size, 3}, applications.Options{Classes: 10, Timm: true})
	if err != nil {
		log.Fatal(err)
	}
	model.Initialize(1)
	recipe := config.Preprocess{TargetSize: [2]int{size, size}, PreprocessInput: "torch"}
	if err := (&savedmodels.Description{Model: model, Preprocess: &recipe}).Save(os.Args[3], true); err != nil {
		log.Fatal(err)
	}
}
