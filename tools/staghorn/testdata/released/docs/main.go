// Command docs holds the Go code that the first release's docs show, and each name that they mention.
// It takes a config and a photo.
package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log"
	"net/http"
	"os"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/explain"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"google.golang.org/grpc"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, fileBytes := context.Background(), must(os.ReadFile(os.Args[2]))
	cfg, ranks := must(config.Load(os.Args[1])), must(cluster.Join())
	logEpochs := training.Callback{State: new(0), EpochEnd: func(f *training.Fit) error {
		log.Println(f.Epoch(), f.Logs()["val_accuracy"], f.Leads())
		return nil
	}}
	run, err := training.Train(ctx, cfg, training.Options{Ranks: ranks, Callbacks: []training.Callback{logEpochs}})
	if err != nil {
		log.Fatal(errors.Join(err, ranks.Leave()))
	}

	options := savedmodels.Options{Threads: 2, Device: "cpu", Set: []string{"preprocess.interpolation=nearest"}}
	classifier := must(savedmodels.Load(run.Dir, options))
	defer classifier.Close()
	result := must(classifier.Classify(ctx, fileBytes))
	must(classifier.ClassifyImage(ctx, image.NewRGBA(image.Rect(0, 0, 8, 8))))
	for file := range classifier.ClassifyFiles(ctx, os.Args[2:]) {
		must(file.Label, file.Err)
	}
	_, err = classifier.Classify(ctx, []byte("text"))
	fmt.Println(classifier.Classes, len(result.Scores), result.Confidence > 0, result.Label == classifier.Top(result.Scores, 1)[0].Label,
		errors.Is(err, preprocessing.ErrNotImage), run.Scores.Accuracy <= 1)

	recipe := must(preprocessing.NewRecipe(config.Preprocess{TargetSize: [2]int{16, 16}, Rescale: 1.0 / 255}))
	input := make([]float32, 16*16*3)
	must(input, recipe.Input(input, fileBytes))
	batch := must(tfgraph.TensorOf(input, 1, 16, 16, 3))
	defer batch.Free()
	output := must(classifier.Predict(batch)).Output
	fmt.Println(len(classifier.Probabilities(output)), classifier.Result(output).Index < 3)

	description := must(savedmodels.Read(run.Dir, options))
	var model *layers.Model = description.Model
	must(model, errors.Join(description.Save("copy.keras", false), savedmodels.LoadWeights(model, "copy.keras")))
	defer must(savedmodels.New(description, options)).Close()
	must(training.Evaluate(ctx, classifier, cfg.Data.Train, training.EvaluateOptions{}))
	explainer := must(explain.New(classifier, explain.Options{}))
	must(explainer.Explain(ctx, fileBytes, explain.Predicted))

	models := must(serving.New([]serving.Model{{Name: "coral", Path: run.Dir}}, serving.Options{}))
	defer models.Close()
	http.NewServeMux().Handle("/ml/", http.StripPrefix("/ml", models))
	var _ *grpc.Server = models.GRPC()

	cfg = config.Default()
	cfg.Data.Train, cfg.Data.XCol, cfg.Data.Dataset, cfg.Data.ValidationSplit, cfg.Data.Folds = "a", "id", "cifar10", 0.2, 5
	cfg.Preprocess.TargetSize, cfg.Preprocess.Rescale, cfg.Augment.RotationRange = [2]int{64, 64}, 1.0/255, 20
	cfg.Preprocess.Filters = append(cfg.Preprocess.Filters, config.Named("gaussian_blur", config.Args{"kernel_size": 5}))
	cfg.Fit.Stages = []config.Stage{{Epochs: 1}}
	_ = []any{engine.Options{StockOps: true}, preprocessing.ErrUnsupported, preprocessing.ErrDamaged, preprocessing.ErrTooLarge,
		preprocessing.Decode, preprocessing.WithDecoded, recipe.PrepareFile}
	must(ranks, ranks.Exit())
}
