package dataset

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
)

// unit is photos that stay in one split: a scene, or a photo with its copies and the rest of their groups.
type unit struct {
	photos []*photo
	counts []classCount
	rank   Fingerprint // its place in the seeded order
	known  bool        // an earlier run trained on one of them
	parts  []*unit     // what a scene can be divided into; nil if the unit cannot be divided
}

type classCount struct{ label, count int }

func newUnit(photos []*photo, labels task.Labels, seed int64) *unit {
	u, counts := &unit{photos: photos, rank: photos[0].fingerprint}, map[int]int{}
	for _, p := range photos {
		if u.known = u.known || p.known; bytes.Compare(p.fingerprint[:], u.rank[:]) < 0 {
			u.rank = p.fingerprint
		}
		for _, stratum := range strataOf(labels, p.label) {
			counts[stratum]++
		}
	}
	for _, stratum := range slices.Sorted(maps.Keys(counts)) {
		u.counts = append(u.counts, classCount{stratum, counts[stratum]})
	}
	u.rank = fingerprintOf(binary.LittleEndian.AppendUint64(u.rank[:], uint64(seed)))
	return u
}

func (u *unit) has(class func(classCount) bool) bool { return slices.ContainsFunc(u.counts, class) }

// pool is the training photos that the other splits are drawn from.
type pool struct {
	// units are in a random order. It depends on the seed and the photos' content alone, so renaming
	// files changes no split and adding some changes little.
	units     []*unit
	labels    task.Labels
	totals    []int // the photos of each stratum, before any were drawn
	available []int // those that are still in training
}

func newPool(photos []photo, related relations, labels task.Labels, options Options) *pool {
	// Photos are gathered under the first photo of their part, and parts under the first of their scene.
	members, parts := make([][]*photo, len(photos)), make([][]*unit, len(photos))
	for i := range photos {
		if photos[i].split == train && photos[i].leftOut == "" {
			first := related.inseparable.root(i)
			members[first] = append(members[first], &photos[i])
		}
	}
	for first, part := range members {
		if part == nil {
			continue
		}
		if !options.divideScenes {
			first = related.scenes.root(first)
		}
		parts[first] = append(parts[first], newUnit(part, labels, options.Seed))
	}
	p := &pool{labels: labels, totals: countStrata(photos, labels)}
	p.available = slices.Clone(p.totals)
	for _, scene := range parts {
		if len(scene) <= 1 {
			p.units = append(p.units, scene...)
			continue
		}
		var frames []*photo
		for _, part := range scene {
			frames = append(frames, part.photos...)
		}
		whole := newUnit(frames, labels, options.Seed)
		whole.parts, p.units = scene, append(p.units, whole)
	}
	p.sort()
	p.divide(p.leavesOnlyStrays)
	return p
}

func (p *pool) sort() {
	slices.SortFunc(p.units, func(a, b *unit) int { return bytes.Compare(a.rank[:], b.rank[:]) })
}

// leavesOnlyStrays reports whether a scene is so nearly all of a class that the rest could not stand
// for it: under a tenth, and either a handful or of a scene that other classes share, as parts on one
// background do.
func (p *pool) leavesOnlyStrays(u *unit) bool {
	const handful = 10
	return u.has(func(c classCount) bool {
		rest := p.available[c.label] - c.count
		return rest > 0 && 10*rest < p.available[c.label] && (rest < handful || len(u.counts) > 1)
	})
}

// divide puts the parts of the chosen scenes of training in their place, and reports whether there were any.
func (p *pool) divide(chosen func(*unit) bool) bool {
	units := make([]*unit, 0, len(p.units))
	for _, u := range p.units {
		if u.parts != nil && u.photos[0].split == train && chosen(u) {
			units = append(units, u.parts...)
		} else {
			units = append(units, u)
		}
	}
	if len(units) == len(p.units) {
		return false
	}
	p.units = units
	p.sort()
	return true
}

// eligible returns the units that a split may take, in the order in which it should. Validation may
// use what the starting model has seen, but only when nothing else is left.
func (p *pool) eligible(split splitID) []*unit {
	units := p.rareFirst(slices.DeleteFunc(slices.Clone(p.units), func(u *unit) bool { return u.known }))
	if split == validation {
		units = append(units, p.rareFirst(slices.DeleteFunc(slices.Clone(p.units), func(u *unit) bool { return !u.known }))...)
	}
	return units
}

// largestScenes returns for each class the most photos of it that one scene of training has.
func (p *pool) largestScenes() []int {
	largest := make([]int, len(p.available))
	for _, u := range p.units {
		for _, c := range u.counts {
			if u.parts != nil && u.photos[0].split == train {
				largest[c.label] = max(largest[c.label], c.count)
			}
		}
	}
	return largest
}

// canSpare reports whether the unit is in training, and each of its classes has other photos to train on.
func (p *pool) canSpare(u *unit) bool {
	return u.photos[0].split == train && !u.has(func(c classCount) bool { return c.count >= p.available[c.label] })
}

// move takes a unit out of training, or puts it back.
func (p *pool) move(u *unit, split splitID) {
	for _, photo := range u.photos {
		photo.split = split
	}
	for _, c := range u.counts {
		if split == train {
			p.available[c.label] += c.count
		} else {
			p.available[c.label] -= c.count
		}
	}
}
