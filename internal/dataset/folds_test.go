package dataset

import (
	"fmt"
	"slices"
	"testing"
)

func TestFoldsDivideAllButTheTestImages(t *testing.T) {
	files := tree{}.with(15, "a").with(3, "b/p", "b/q", "b/r", "b/s", "b/t").with(1, "lone")
	files["a/copy.bmp"] = files["a/00.bmp"]
	root := files.write(t)
	const data = "train: ., group_by: subfolder, test_split: 0.2, validation_split: 0.2"
	for seed := range int64(5) {
		plain := splitsOf(t, open(t, load(t, root, data), Options{Seed: seed}), root)
		equal(t, "the final run's splits", splitsOf(t, open(t, load(t, root, data+", folds: 4"), Options{Seed: seed}), root), plain)
		reserving := splitsOf(t, open(t, load(t, root, data+", reserve_test: true"), Options{Seed: seed}), root)
		foldOf := map[string]int{}
		for fold := 1; fold <= 4; fold++ {
			d := open(t, load(t, root, fmt.Sprint(data, ", folds: 4, fold: ", fold)), Options{Seed: seed})
			if counts := d.Test.Counts(); counts[0] < 3 || counts[0] > 4 || counts[1] != 3 || len(d.Audit.LeftOut) > 0 || len(d.Validation.Items) == 0 {
				t.Errorf("fold %d holds %v, leaves out %v and validates on %d", fold, counts, d.Audit.LeftOut, len(d.Validation.Items))
			}
			for path, split := range splitsOf(t, d, root) {
				if plain[path] == "test" || split == foldName && foldOf[path] > 0 {
					t.Errorf("%s is in fold %d as %s, and elsewhere too", path, fold, split)
				} else if split == foldName {
					foldOf[path] = fold
				}
			}
		}
		for path, split := range plain {
			equal(t, path+" is in a fold", foldOf[path] > 0, split != "test" && path != "lone/00.bmp")
			equal(t, path+" with the test images reserved", reserving[path], map[string]string{"train": "train", "validation": "validation"}[split])
		}
		equal(t, "copies and groups", [2]int{foldOf["a/copy.bmp"], foldOf["b/p/01.bmp"]}, [2]int{foldOf["a/00.bmp"], foldOf["b/p/02.bmp"]})
	}
}

func TestImpossibleFoldsAreRefused(t *testing.T) {
	root := tree{}.with(2, "a", "b").write(t)
	for data, want := range map[string]string{"folds: 1": "at least 2", "folds: 5": "once: 4, got 5", "folds: 2, fold: 3": "which is 2, got 3"} {
		_, err := tryOpen(t, load(t, root, "train: ., "+data), Options{})
		mentions(t, err, want)
	}
}

func TestTrainingFoldsAreThoseOfDataFolds(t *testing.T) {
	files := tree{}.with(15, "a").with(3, "b/p", "b/q", "b/r", "b/s", "b/t").with(1, "lone")
	files["a/copy.bmp"] = files["a/00.bmp"]
	root := files.write(t)
	const data = "train: ., group_by: subfolder, test_split: 0.2"
	d := open(t, load(t, root, data), Options{Seed: 7, Folds: 4})
	want := make([]int, len(d.Train.Items))
	for fold := 1; fold <= 4; fold++ {
		for _, held := range open(t, load(t, root, fmt.Sprint(data, ", folds: 4, fold: ", fold)), Options{Seed: 7}).Test.Items {
			want[slices.IndexFunc(d.Train.Items, func(item Item) bool { return item.Path == held.Path })] = fold
		}
	}
	equal(t, "the folds", d.Folds, Folds{Count: 4, Of: want})
}

func TestFewPhotosGetFewerTrainingFolds(t *testing.T) {
	for perClass, want := range map[int]int{1: 0, 2: 4, 3: 5} {
		d := open(t, load(t, tree{}.with(perClass, "a", "b").write(t), "train: ."), Options{Folds: 5})
		equal(t, "the number of folds, and the last", [2]int{d.Folds.Count, slices.Max(d.Folds.Of)}, [2]int{want, want})
	}
}
