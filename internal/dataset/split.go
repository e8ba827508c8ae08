package dataset

import (
	"cmp"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/schema"
)

type splitID uint8

const (
	train splitID = iota
	validation
	test
	splitCount
)

func (s splitID) String() string { return [splitCount]string{"train", "validation", "test"}[s] }

// key returns the config key of the split's source.
func (s splitID) key() string { return "data." + s.String() }

// reason says why a good image is in no split.
type reason string

const (
	copyHeldOut  reason = "the same photo is in the validation or test images"
	groupHeldOut reason = "its group is in the validation or test images"
	trainedOn    reason = "the starting model was trained on it"
	reserved     reason = "the test images are reserved"
)

// drawSplits leaves out the photos that would spoil a given split, and draws the other splits from
// the training photos that remain.
func drawSplits(photos []photo, related relations, listing *Listing, options Options) error {
	leaveOutLeaks(photos, related.duplicates)
	labels := listing.Labels()
	if label := slices.Index(countStrata(photos, labels)[:labels.Classes()], 0); label >= 0 {
		why := "none of its files can be decoded, or it has none"
		if at := slices.IndexFunc(photos, func(p photo) bool { return slices.Contains(labels.ClassesOf(p.label), label) && p.split == train }); at >= 0 {
			why = "each is left out like " + photos[at].path + ": " + string(photos[at].leftOut)
		}
		return schema.Errorf("data.train", "the class %q has no image to train on: %s", listing.Classes[label], why)
	}
	if listing.shares == [splitCount]float64{} && listing.folding == (folding{}) {
		return nil
	}
	p := newPool(photos, related, labels, options)
	p.holdOut(test, listing.shares[test])
	if err := listing.folding.apply(photos, p); err != nil {
		return err
	}
	if drawn := p.holdOut(validation, listing.shares[validation]); drawn == 0 && listing.shares[validation] > 0 {
		return schema.Errorf("data.validation_split", "no image can be held out: a class needs at least 2 photos that are not copies or of one group")
	}
	return nil
}

// markKnown marks the photos that an earlier run trained on, and their copies.
func markKnown(photos []photo, duplicates [][]int, fingerprints []Fingerprint) {
	trained := setOf(fingerprints)
	for i := range photos {
		photos[i].known = trained[photos[i].fingerprint]
	}
	for _, set := range duplicates {
		anyKnown := slices.ContainsFunc(set, func(i int) bool { return photos[i].known })
		for _, i := range set {
			photos[i].known = anyKnown
		}
	}
}

// leaveOutLeaks takes out of the given test split what is known already, and out of training what
// is in a given validation or test split.
func leaveOutLeaks(photos []photo, duplicates [][]int) {
	isHeldOut := func(i int) bool { return photos[i].split != train && photos[i].leftOut == "" }
	heldOutGroups := map[string]bool{}
	for i := range photos {
		if photos[i].known && photos[i].split == test {
			photos[i].leftOut = trainedOn
		}
		if photos[i].group != "" && isHeldOut(i) {
			heldOutGroups[photos[i].group] = true
		}
	}
	for i := range photos {
		if photos[i].split == train && heldOutGroups[photos[i].group] {
			photos[i].leftOut = groupHeldOut
		}
	}
	for _, set := range duplicates {
		if !slices.ContainsFunc(set, isHeldOut) {
			continue
		}
		for _, i := range set {
			if photos[i].split == train {
				photos[i].leftOut = copyHeldOut
			}
		}
	}
}

// holdOut moves units from training into a split until it has about that share of each class, and
// returns the number of photos moved. Each class gets a photo if it can, if need be from a divided
// scene, and keeps one to train on.
func (p *pool) holdOut(split splitID, share float64) (drawn int) {
	if share == 0 {
		return 0
	}
	lacking, got := make([]int, len(p.available)), make([]int, len(p.available))
	wanted := func(label int) int { return max(1, int(math.Round(share*float64(p.available[label])))) }
	for label, largest := range p.largestScenes() {
		// Beside a scene that is most of its class, the other photos must do for every split.
		if lacking[label] = wanted(label); largest > p.available[label]/2 {
			lacking[label] = min(lacking[label], max(1, (p.available[label]-largest)/3))
		}
	}
	takeEach := func(units []*unit, isWanted func(*unit) bool) {
		for _, u := range units {
			if !isWanted(u) || !p.canSpare(u) {
				continue
			}
			p.move(u, split)
			drawn += len(u.photos)
			for _, c := range u.counts {
				lacking[c.label], got[c.label] = lacking[c.label]-c.count, got[c.label]+c.count
			}
		}
	}
	gain := func(c classCount) int { return abs(lacking[c.label]) - abs(lacking[c.label]-c.count) }
	bringsCloser := func(u *unit) bool {
		total := 0
		for _, c := range u.counts {
			total += gain(c)
		}
		return total > 0 && (p.labels.Exclusive() || gain(p.rarest(u)) > 0)
	}
	hasAbsentClass := func(u *unit) bool { return u.has(func(c classCount) bool { return got[c.label] == 0 }) }
	draw := func() {
		units := p.eligible(split)
		takeEach(units, bringsCloser)
		if slices.Contains(got, 0) { // a class with only large groups gets its smallest
			slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(len(a.photos), len(b.photos)) })
			takeEach(units, hasAbsentClass)
		}
	}
	draw()
	if p.divide(hasAbsentClass) {
		for label := range lacking {
			if lacking[label] = 0; got[label] == 0 {
				lacking[label] = wanted(label)
			}
		}
		draw()
	}
	return drawn
}

func abs(x int) int { return max(x, -x) }
