package dataset

import (
	"cmp"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
)

// strataOf returns the strata of which a split should have its share, for a photo with the label: its
// classes or, if it has none, a stratum that follows all classes.
func strataOf(labels task.Labels, label task.Label) []int {
	if classes := labels.ClassesOf(label); len(classes) > 0 {
		return classes
	}
	return []int{labels.Classes()}
}

// countStrata returns how many photos of each stratum are in training.
func countStrata(photos []photo, labels task.Labels) []int {
	counts := make([]int, labels.Classes(), labels.Classes()+1)
	if !labels.Exclusive() {
		counts = append(counts, 0)
	}
	for i := range photos {
		if p := &photos[i]; p.split == train && p.leftOut == "" {
			for _, stratum := range strataOf(labels, p.label) {
				counts[stratum]++
			}
		}
	}
	return counts
}

// rarest returns the unit's stratum that had the fewest photos to begin with.
func (p *pool) rarest(u *unit) classCount {
	return slices.MinFunc(u.counts, func(a, b classCount) int { return cmp.Compare(p.totals[a.label], p.totals[b.label]) })
}

// rareFirst puts the units with the rarest classes first, where photos have several. The common classes
// are then evened out with the photos that remain, as in the iterative stratification of Sechidis and others.
func (p *pool) rareFirst(units []*unit) []*unit {
	if !p.labels.Exclusive() {
		slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(p.totals[p.rarest(a).label], p.totals[p.rarest(b).label]) })
	}
	return units
}

// stratumWeight is what one photo too many of a stratum counts against a fold.
func (p *pool) stratumWeight(stratum int) float64 {
	if p.labels.Exclusive() {
		return 1
	}
	return 1 / float64(p.totals[stratum])
}

// TrainingImages returns the number of images that [Listing.Counts] counts, each once however many classes it has.
func (l *Listing) TrainingImages() (images int) {
	for _, e := range l.entries {
		if e.split == train {
			images++
		}
	}
	return images
}
