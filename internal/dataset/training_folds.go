package dataset

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
)

// Folds divides the training images for a cross-validation within one run.
type Folds struct {
	Count int // 0 where the images are too few
	// Of has the fold of each training image, from 1. It is 0 for one that its class cannot spare.
	Of []int
	// Optimistic says why a score over the folds is too high, or is "".
	Optimistic string
}

// drawTrainingFolds deals the training photos to at most options.Folds folds, by the rules of data.folds.
// The photos that an earlier run trained on are dealt too, since there may be no others.
func drawTrainingFolds(drawn []photo, related relations, labels task.Labels, options Options) Folds {
	photos := slices.Clone(drawn)
	var training []*photo
	for i := range photos {
		if p := &photos[i]; p.split == train && p.leftOut == "" {
			training, p.known = append(training, p), false
		} else {
			p.leftOut = reserved
		}
	}
	p := newPool(photos, related, labels, options)
	units := p.foldable(options.Folds)
	folds := Folds{Of: make([]int, len(training))}
	if len(units) < 2 {
		return folds
	}
	for i := range photos {
		photos[i].known = drawn[i].known
	}
	for _, fold := range p.deal(units, min(options.Folds, len(units))) {
		p.holdOutFold(fold)
		folds.Count++
		if reason := whyOptimistic(photos, test, foldName, !options.divideScenes); reason != "" && folds.Optimistic == "" {
			folds.Optimistic = fmt.Sprintf("in fold %d, %s", folds.Count, reason)
		}
		for i, photo := range training {
			if photo.split == test {
				folds.Of[i] = folds.Count
			}
		}
		for _, u := range fold {
			if u.photos[0].split == test {
				p.move(u, train)
			}
		}
	}
	return folds
}
