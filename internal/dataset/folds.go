package dataset

import (
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// foldName is the name of the split that takes the test split's place in one fold's run.
const foldName = "fold"

// folding says what becomes of the test split.
type folding struct {
	folds, fold int // fold counts from 1, and 0 is none
	reserveTest bool
}

func foldingOf(data config.Data) (folding, error) {
	if data.Folds == 1 {
		return folding{}, schema.Errorf("data.folds", "must be at least 2, got 1")
	}
	if data.Fold > data.Folds {
		return folding{}, schema.Errorf("data.fold", "must be at most data.folds, which is %d, got %d", data.Folds, data.Fold)
	}
	return folding{data.Folds, data.Fold, data.ReserveTest || data.Fold > 0}, nil
}

// apply leaves the test photos out if they are reserved, and holds the fold out in their place.
func (f folding) apply(photos []photo, p *pool) error {
	var units []*unit
	if f.fold == 0 {
		p = new(*p) // this run only checks that there can be folds, and keeps its scenes whole
	}
	if f.folds > 0 {
		units = p.foldable(f.folds)
	}
	if len(units) < f.folds {
		return schema.Errorf("data.folds", "must be at most the number of photos that can be held out, with copies and groups counted once: %d, got %d",
			len(units), f.folds)
	}
	for i := range photos {
		if p := &photos[i]; f.reserveTest && p.split == test && p.leftOut == "" {
			p.leftOut = reserved
		}
	}
	if f.fold == 0 {
		return nil
	}
	p.holdOutFold(p.deal(units, f.folds)[f.fold-1])
	return nil
}

// holdOutFold moves a fold into the test split, but for the units that a class cannot spare.
func (p *pool) holdOutFold(fold []*unit) {
	for _, u := range fold {
		if p.canSpare(u) {
			p.move(u, test)
		}
	}
}

// deal gives each unit, the largest first, to the fold that has least of its classes.
func (p *pool) deal(units []*unit, count int) [][]*unit {
	classes := len(p.available)
	slices.SortStableFunc(units, func(a, b *unit) int { return len(b.photos) - len(a.photos) })
	folds, sizes, held := make([][]*unit, count), make([]int, count), make([]int, count*classes)
	for _, u := range units {
		best, bestLoad := -1, 0.0
		for fold := range count {
			load := 0.0
			for _, c := range u.counts {
				load += float64(c.count*held[fold*classes+c.label]) * p.stratumWeight(c.label)
			}
			if best < 0 || load < bestLoad || load == bestLoad && sizes[fold] < sizes[best] {
				best, bestLoad = fold, load
			}
		}
		folds[best], sizes[best] = append(folds[best], u), sizes[best]+len(u.photos)
		for _, c := range u.counts {
			held[best*classes+c.label] += c.count
		}
	}
	return folds
}

// foldable returns the units to deal to so many folds. It divides a scene that is all of its class,
// and every scene if there are fewer than folds.
func (p *pool) foldable(folds int) []*unit {
	// A class keeps a unit to train on in every fold only if it has two.
	spare := func() []*unit {
		return slices.DeleteFunc(p.eligible(test), func(u *unit) bool { return !p.canSpare(u) })
	}
	p.divide(func(u *unit) bool { return !p.canSpare(u) })
	if len(spare()) < folds {
		p.divide(func(*unit) bool { return true })
	}
	return spare()
}
