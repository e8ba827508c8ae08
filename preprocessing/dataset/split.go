package dataset

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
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

// unit is photos that must stay in one split: a photo with its copies and the rest of their groups.
type unit struct {
	photos []*photo
	counts []classCount
	rank   Fingerprint // its place in the seeded order
	known  bool        // an earlier run trained on one of them
}

type classCount struct{ label, count int }

// drawSplits leaves out the photos that would spoil a given split, and draws the other splits from
// the training photos that remain.
func drawSplits(photos []photo, duplicates [][]int, listing *Listing, options Options) error {
	known := knownPhotos(photos, duplicates, options.TrainedOn)
	leaveOutLeaks(photos, duplicates, known)
	available := make([]int, len(listing.Classes))
	for i := range photos {
		if p := &photos[i]; p.split == train && p.leftOut == "" {
			available[p.label]++
		}
	}
	if label := slices.Index(available, 0); label >= 0 {
		why := "none of its files can be decoded, or it has none"
		if at := slices.IndexFunc(photos, func(p photo) bool { return p.label == label && p.split == train }); at >= 0 {
			why = "each is left out like " + photos[at].path + ": " + string(photos[at].leftOut)
		}
		return config.Errorf("data.train", "the class %q has no image to train on: %s", listing.Classes[label], why)
	}
	if listing.shares == [splitCount]float64{} && listing.folding == (folding{}) {
		return nil
	}
	units := trainingUnits(photos, duplicates, known, options.Seed)
	unknown := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return u.known })
	holdOut(test, listing.shares[test], unknown, available)
	if err := listing.folding.apply(photos, unknown, available); err != nil {
		return err
	}
	// Validation may use what the starting model has seen, but only when nothing else is left.
	unknownFirst := slices.Concat(unknown, slices.DeleteFunc(units, func(u *unit) bool { return !u.known }))
	if drawn := holdOut(validation, listing.shares[validation], unknownFirst, available); drawn == 0 && listing.shares[validation] > 0 {
		return config.Errorf("data.validation_split", "no image can be held out: a class needs at least 2 photos that are not copies or of one group")
	}
	return nil
}

// knownPhotos marks the photos that an earlier run trained on, and their copies.
func knownPhotos(photos []photo, duplicates [][]int, fingerprints []Fingerprint) []bool {
	trained := make(map[Fingerprint]bool, len(fingerprints))
	for _, fingerprint := range fingerprints {
		trained[fingerprint] = true
	}
	known := make([]bool, len(photos))
	for i := range photos {
		known[i] = trained[photos[i].fingerprint]
	}
	for _, set := range duplicates {
		anyKnown := slices.ContainsFunc(set, func(i int) bool { return known[i] })
		for _, i := range set {
			known[i] = anyKnown
		}
	}
	return known
}

// leaveOutLeaks takes out of the given test split what is known already, and out of training what
// is in a given validation or test split.
func leaveOutLeaks(photos []photo, duplicates [][]int, known []bool) {
	isHeldOut := func(i int) bool { return photos[i].split != train && photos[i].leftOut == "" }
	heldOutGroups := map[string]bool{}
	for i := range photos {
		if known[i] && photos[i].split == test {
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

// trainingUnits returns the units of the training photos in a random order. It depends on the seed
// and the photos' content alone, so renaming files changes no split and adding some changes little.
func trainingUnits(photos []photo, duplicates [][]int, known []bool, seed int64) []*unit {
	together := newPartition(len(photos))
	for _, set := range duplicates {
		for _, i := range set {
			together.join(set[0], i)
		}
	}
	firstOfGroup := map[string]int{}
	for i := range photos {
		if first, seen := firstOfGroup[photos[i].group]; seen {
			together.join(first, i)
		} else if photos[i].group != "" {
			firstOfGroup[photos[i].group] = i
		}
	}
	var units []*unit
	byRoot := make([]*unit, len(photos))
	for i := range photos {
		if photos[i].split != train || photos[i].leftOut != "" {
			continue
		}
		root := together.root(i)
		if byRoot[root] == nil {
			byRoot[root] = &unit{rank: photos[i].fingerprint}
			units = append(units, byRoot[root])
		}
		byRoot[root].add(&photos[i], known[i])
	}
	for _, u := range units {
		u.rank = fingerprintOf(binary.LittleEndian.AppendUint64(u.rank[:], uint64(seed)))
	}
	slices.SortFunc(units, func(a, b *unit) int { return bytes.Compare(a.rank[:], b.rank[:]) })
	return units
}

func (u *unit) add(p *photo, known bool) {
	u.photos, u.known = append(u.photos, p), u.known || known
	if bytes.Compare(p.fingerprint[:], u.rank[:]) < 0 {
		u.rank = p.fingerprint
	}
	if at := slices.IndexFunc(u.counts, func(c classCount) bool { return c.label == p.label }); at >= 0 {
		u.counts[at].count++
	} else {
		u.counts = append(u.counts, classCount{p.label, 1})
	}
}

// holdOut moves units from training into a split until it has about that share of each class, and
// returns the number of photos moved. Each class gets a photo if it can, and keeps one to train on.
// available is the number of training photos of each class, and is kept up to date.
func holdOut(split splitID, share float64, units []*unit, available []int) (drawn int) {
	if share == 0 {
		return 0
	}
	lacking, got := make([]int, len(available)), make([]int, len(available))
	for label, count := range available {
		lacking[label] = max(1, int(math.Round(share*float64(count))))
	}
	takeEach := func(units []*unit, gain func(c classCount) int) {
		for _, u := range units {
			total := 0
			for _, c := range u.counts {
				total += gain(c)
			}
			if total <= 0 || !u.canBeSpared(available) {
				continue
			}
			u.moveTo(split, available)
			for _, p := range u.photos {
				lacking[p.label]--
				got[p.label]++
				drawn++
			}
		}
	}
	takeEach(units, func(c classCount) int { return abs(lacking[c.label]) - abs(lacking[c.label]-c.count) })
	if slices.Contains(got, 0) { // a class with only large groups gets its smallest
		bySize := slices.SortedStableFunc(slices.Values(units), func(a, b *unit) int { return len(a.photos) - len(b.photos) })
		takeEach(bySize, func(c classCount) int { return max(0, 1-got[c.label]) })
	}
	return drawn
}

func abs(x int) int { return max(x, -x) }

// partition divides the numbers below its length into sets: a union-find forest.
type partition []int

func newPartition(count int) partition {
	p := make(partition, count)
	for i := range p {
		p[i] = i
	}
	return p
}

// root returns the smallest number of i's set.
func (p partition) root(i int) int {
	for p[i] != i {
		p[i], i = p[p[i]], p[i]
	}
	return i
}

func (p partition) join(a, b int) {
	a, b = p.root(a), p.root(b)
	p[max(a, b)] = min(a, b)
}

// sets returns the sets of two numbers or more, each sorted, in the order of their second numbers.
func (p partition) sets() [][]int {
	var sets [][]int
	position := map[int]int{}
	for i := range p {
		root := p.root(i)
		if root == i {
			continue
		}
		if _, seen := position[root]; !seen {
			position[root] = len(sets)
			sets = append(sets, []int{root})
		}
		sets[position[root]] = append(sets[position[root]], i)
	}
	return sets
}
