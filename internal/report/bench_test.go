package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// BenchmarkWrite writes a report with every section, from real photos, a quarter of them mistaken.
func BenchmarkWrite(b *testing.B) {
	for name, side := range map[string]int{"cifar10": 32, "cats_dogs": 64, "pizza_steak": 224, "rsmas": 224} {
		b.Run(name, func(b *testing.B) {
			cfg, err := config.Parse([]byte("augment: {zoom_range: 0.2}"), fmt.Sprint("preprocess.target_size=", side),
				"data.train="+testkit.Data(b, name, "test"), "data.test_split=0.5")
			testkit.Must(b, err)
			listing, err := dataset.List(b.Context(), cfg.Data)
			testkit.Must(b, err)
			recipe, err := preprocessing.NewRecipe(cfg.Preprocess)
			testkit.Must(b, err)
			run := &Run{Config: cfg, History: slices.Repeat(epochs([4]float64{.6, .7, .8, .7}), 15)}
			run.Augmenter, err = preprocessing.NewAugmenter(cfg.Augment, 0)
			testkit.Must(b, err)
			run.Data, err = dataset.Open(b.Context(), listing, recipe, dataset.Options{MemoryBudget: dataset.NoCache})
			testkit.Must(b, err)
			for i, item := range run.Data.Test.Items {
				p := metrics.Prediction{Path: item.Path, True: item.Label, Predicted: (item.Label + i%4/3) % len(listing.Classes),
					Probabilities: make([]float64, len(listing.Classes))}
				p.Probabilities[p.Predicted] = 0.5 + float64(i%50)/100
				run.Predictions = append(run.Predictions, p)
			}
			run.Scores, err = metrics.Score(task.OneOf(len(listing.Classes)), listing.Classes, run.Predictions)
			testkit.Must(b, err)
			dir := b.TempDir()
			for b.Loop() {
				testkit.Must(b, Write(filepath.Join(dir, "report.html"), dir, run, 0))
			}
		})
	}
}
