package dataset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/layout"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// countStrataOf returns how many of the items are in each stratum.
func countStrataOf(labels task.Labels, items []Item) []int {
	counts := make([]int, labels.Classes()+1)
	for _, item := range items {
		for _, stratum := range strataOf(labels, item.Label) {
			counts[stratum]++
		}
	}
	return counts
}

func TestSplitsAndFoldsHaveTheirShareOfEachOfSeveralLabels(t *testing.T) {
	const images = 300
	root, random := tree{}.with(images, "all").write(t), rand.New(rand.NewPCG(1, 2))
	table, classes := &layout.Source{MultiLabel: true}, []string{"a", "b", "c", "d", "e"}
	for i := range images {
		row := layout.Row{Path: filepath.Join(root, fmt.Sprintf("all/%02d.bmp", i))}
		for class, frequency := range []float64{0.6, 0.5, 0.2, 0.06} {
			if random.Float64() < frequency {
				row.Classes = append(row.Classes, classes[class])
			}
		}
		if i < 10 { // the rarest label comes only with the commonest
			row.Classes = []string{"e", "a", "b", "a"}
		}
		table.Rows = append(table.Rows, row)
	}
	listing := &Listing{Classes: classes, sets: task.AnyOf(len(classes)), shares: [splitCount]float64{validation: 0.1, test: 0.2}}
	testkit.Must(t, listing.add(table, false))
	recipe, err := preprocessing.NewRecipe(config.Preprocess{TargetSize: [2]int{16, 16}})
	testkit.Must(t, err)
	for seed := range int64(5) {
		d, err := Open(t.Context(), listing, recipe, Options{Seed: seed, Folds: 5})
		testkit.Must(t, err)
		hasShare := func(what string, part, whole []Item, share float64) {
			got := countStrataOf(d.Labels(), part)
			for stratum, count := range countStrataOf(d.Labels(), whole) {
				if want := share * float64(count); math.Abs(float64(got[stratum])-want) > max(1, 0.1*want) {
					t.Errorf("seed %d: %s has %d of the %d images of stratum %d", seed, what, got[stratum], count, stratum)
				}
			}
		}
		rest := slices.Concat(d.Train.Items, d.Validation.Items)
		hasShare("test", d.Test.Items, slices.Concat(rest, d.Test.Items), 0.2)
		hasShare("validation", d.Validation.Items, rest, 0.1)
		folds := make([][]Item, 5)
		for i, fold := range d.Folds.Of {
			folds[fold-1] = append(folds[fold-1], d.Train.Items[i])
		}
		for _, fold := range folds {
			hasShare("a fold", fold, d.Train.Items, 0.2)
		}
		testkit.Must(t, d.Close())
	}
}
