package dataset

import (
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/task"
)

func TestHoldOutTakesWholeScenesOfEveryClass(t *testing.T) {
	for about, want := range map[int]struct{ held, folds int }{500: {120, 4}, 30: {30, 5}} {
		d := &Dataset{Classes: []string{"a", "b", "c"}, labels: task.OneOf(3), Folds: Folds{Count: 5}}
		d.Train, d.Validation = &Split{Name: "train", dataset: d}, &Split{Name: "validation", dataset: d}
		for i := range 600 {
			scene := i / 2
			d.Train.Items, d.Train.numbers = append(d.Train.Items, Item{Label: scene % 3, Scene: 1 + scene}), append(d.Train.numbers, i)
			d.Folds.Of = append(d.Folds.Of, 1+scene%5)
		}
		before := slices.Clone(d.Folds.Of)
		putBack := d.HoldOut(about)
		if counts := d.Validation.Counts(); !slices.Equal(counts, slices.Repeat([]int{want.held / 3}, 3)) || len(d.Train.Items) != 600-want.held {
			t.Errorf("about %d: %v are held out, and %d left", about, counts, len(d.Train.Items))
		}
		if of := d.Folds.Of; d.Folds.Count != want.folds || slices.Min(of) != 1 || slices.Max(of) != want.folds || len(of) != len(d.Train.Items) {
			t.Errorf("about %d: the folds are %+v", about, d.Folds)
		}
		for _, held := range d.Validation.Items {
			if slices.ContainsFunc(d.Train.Items, func(item Item) bool { return item.Scene == held.Scene }) {
				t.Fatalf("about %d: scene %d is in both splits", about, held.Scene)
			}
		}
		if putBack(); len(d.Train.Items) != 600 || len(d.Validation.Items) > 0 || !slices.Equal(d.Folds.Of, before) {
			t.Errorf("about %d: the splits were not put back", about)
		}
	}
}
