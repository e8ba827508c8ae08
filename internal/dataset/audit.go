package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/dataset/layout"
	"github.com/staghorn-ml/staghorn/internal/sheet"
)

// auditVersion is the version of an [Audit]'s JSON form.
const auditVersion = 1

// imbalanceWorthTelling is the ratio of the largest training class to the smallest that gets a warning.
const imbalanceWorthTelling = 3

// Audit is what is in a data set, and what is wrong with it.
type Audit struct {
	Version    int              `json:"version"`
	Images     int              `json:"images"` // that can be decoded
	Classes    []string         `json:"classes"`
	MultiLabel bool             `json:"multi_label,omitempty"` // an image counts for each class that it shows
	Layout     []string         `json:"layout"`                // where the labels and splits came from, and what was left out
	Counts     map[string][]int `json:"counts"`                // by split, then by class
	Totals     map[string]int   `json:"totals"`                // the images of each split
	Imbalance  float64          `json:"imbalance"`             // the largest training class over the smallest
	Formats    map[string]int   `json:"formats"`
	ColorModes map[string]int   `json:"color_modes"`
	Sizes      []SizeCount      `json:"sizes"` // the commonest first
	Skipped    []Skipped        `json:"skipped"`
	Blank      []Skipped        `json:"blank"`    // of one colour as the recipe reads them, and used all the same
	LeftOut    []Skipped        `json:"left_out"` // good images that would have spoiled a score
	Excluded   []Skipped        `json:"excluded"` // by data.exclude, and so not among the Images
	Scenes     []Scene          `json:"scenes"`   // of several photos, the largest first
	Duplicates []Duplicate      `json:"duplicates"`
	Warnings   []string         `json:"warnings"`
}

// SizeCount is the number of images of one size.
type SizeCount struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	Count  int `json:"count"`
}

// Scene is frames of one burst, video or fixed camera, with their copies and the rest of their groups.
type Scene struct {
	Splits []string `json:"splits"` // that have some of it
	Paths  []string `json:"paths"`
}

// Duplicate is one photo that is listed more than once.
type Duplicate struct {
	Exact     bool   `json:"exact"`      // all its files are equal; otherwise some are re-encoded or resized
	TwoLabels bool   `json:"two_labels"` // its copies are of different classes
	Leak      bool   `json:"leak"`       // its copies were given in different splits
	Copies    []Copy `json:"copies"`     // the one to keep first: a held-out one, else the largest
}

// Copy is one file of a [Duplicate].
type Copy struct {
	Path    string `json:"path"`
	Class   string `json:"class"`
	Split   string `json:"split"`
	LeftOut bool   `json:"left_out"`
}

// audit fills in the data set's Audit and Warnings, once it is split.
func (d *Dataset) audit(listing *Listing, photos []photo, related relations) {
	a := &Audit{
		Version: auditVersion, Images: len(photos), Classes: d.Classes, MultiLabel: !d.labels.Exclusive(), Skipped: d.Skipped,
		Counts: map[string][]int{}, Totals: map[string]int{}, Formats: map[string]int{}, ColorModes: map[string]int{},
		LeftOut: []Skipped{}, Excluded: append([]Skipped{}, listing.excluded...), Scenes: []Scene{},
		Duplicates: []Duplicate{}, Warnings: append([]string{}, listing.warnings...), Layout: append([]string{}, listing.Layout...),
	}
	sizes := map[[2]int]int{}
	for i := range photos {
		p := &photos[i]
		a.Formats[p.info.Format]++
		a.ColorModes[p.info.ColorMode]++
		sizes[[2]int{p.info.Width, p.info.Height}]++
		if p.leftOut != "" && p.leftOut != reserved {
			a.LeftOut = append(a.LeftOut, Skipped{p.path, string(p.leftOut)})
		}
	}
	for size, count := range sizes {
		a.Sizes = append(a.Sizes, SizeCount{size[0], size[1], count})
	}
	slices.SortFunc(a.Sizes, func(x, y SizeCount) int { return cmp.Or(y.Count-x.Count, x.Width-y.Width, x.Height-y.Height) })
	for id, split := range []*Split{d.Train, d.Validation, d.Test} {
		a.Counts[splitID(id).String()], a.Totals[splitID(id).String()] = split.Counts(), len(split.Items)
	}
	for _, set := range related.duplicates {
		a.addDuplicate(photos, set, listing)
	}
	a.addScenes(photos, related)
	a.warnOfFiles()
	a.addBlank(photos, d.reading())
	a.warnOfDuplicates()
	if !listing.forModel {
		a.warnOfClasses(listing.shares, listing.folding.reserveTest)
	}
	d.Audit, d.Warnings = a, slices.Clone(a.Warnings)
	for _, split := range []*Split{d.Validation, d.Test} { // a run says this beside its score
		if split.Optimistic != "" {
			a.warn("a %s score will be optimistic: %s", split.Name, split.Optimistic)
		}
	}
}

// addScenes lists the scenes that are more than one photo's copies or one group.
func (a *Audit) addScenes(photos []photo, related relations) {
	for _, set := range related.scenes.sets() {
		if !slices.ContainsFunc(set, func(i int) bool { return related.inseparable.root(i) != set[0] }) {
			continue
		}
		scene := Scene{Splits: []string{}}
		for _, i := range set {
			scene.Paths = append(scene.Paths, photos[i].path)
			if name := photos[i].split.String(); photos[i].leftOut == "" && !slices.Contains(scene.Splits, name) {
				scene.Splits = append(scene.Splits, name)
			}
		}
		a.Scenes = append(a.Scenes, scene)
	}
	slices.SortStableFunc(a.Scenes, func(x, y Scene) int { return len(y.Paths) - len(x.Paths) })
}

func (a *Audit) addDuplicate(photos []photo, set []int, listing *Listing) {
	area := func(i int) int { return photos[i].info.Width * photos[i].info.Height }
	slices.SortStableFunc(set, func(i, j int) int { return cmp.Or(cmp.Compare(photos[j].split, photos[i].split), area(j)-area(i)) })
	first, duplicate := &photos[set[0]], Duplicate{Exact: true}
	for _, i := range set {
		p := &photos[i]
		duplicate.Exact = duplicate.Exact && p.fingerprint == first.fingerprint
		duplicate.TwoLabels = duplicate.TwoLabels || p.label != first.label
		duplicate.Leak = duplicate.Leak || listing.entries[p.number].split != listing.entries[first.number].split
		duplicate.Copies = append(duplicate.Copies, Copy{p.path, listing.Labels().Name(p.label, a.Classes), p.split.String(), p.leftOut != ""})
	}
	a.Duplicates = append(a.Duplicates, duplicate)
}

func (a *Audit) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

func (a *Audit) warnOfFiles() {
	var named []string
	for _, file := range a.Skipped {
		named = append(named, fmt.Sprintf("%s (%s)", file.Path, file.Reason))
	}
	if len(named) > 0 {
		a.warn("skipped %s that cannot be decoded: %s", layout.Counted(len(named), "file"), layout.Some(named))
	}
	byReason := map[string][]string{}
	for _, file := range a.LeftOut {
		byReason[file.Reason] = append(byReason[file.Reason], file.Path)
	}
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		split := train
		if why == string(trainedOn) {
			split = test
		}
		a.warn("left %s out of the %s split, because %s: %s", layout.Counted(len(byReason[why]), "image"), split, why, layout.Some(byReason[why]))
	}
}

func (a *Audit) warnOfDuplicates() {
	warnOf := func(what string, concerns func(Duplicate) bool) {
		if found := slices.DeleteFunc(slices.Clone(a.Duplicates), func(d Duplicate) bool { return !concerns(d) }); len(found) > 0 {
			var paths []string
			for _, file := range found[0].Copies {
				paths = append(paths, file.Path)
			}
			a.warn("found %s %s, such as %s", layout.Counted(len(found), "photo"), what, layout.Some(paths))
		}
	}
	warnOf("under two labels", func(d Duplicate) bool { return d.TwoLabels })
	warnOf("in both the validation and the test images", func(d Duplicate) bool {
		return d.Copies[0].Split == test.String() && slices.ContainsFunc(d.Copies, func(c Copy) bool { return c.Split == validation.String() })
	})
	warnOf("listed more than once, each within one split", func(d Duplicate) bool { return !d.Leak && !d.TwoLabels })
}

func (a *Audit) warnOfClasses(shares [splitCount]float64, reserveTest bool) {
	counts := a.Counts[train.String()]
	most, fewest := slices.Max(counts), slices.Min(counts)
	if a.Imbalance = float64(most) / float64(fewest); a.Imbalance >= imbalanceWorthTelling && !a.MultiLabel { // thresholds see to rare labels
		a.warn("the classes are imbalanced: %s has %d training images and %s has %d; with `class_weight: balanced` under fit, the rare classes count as much as the others",
			a.Classes[slices.Index(counts, most)], most, a.Classes[slices.Index(counts, fewest)], fewest)
	}
	for _, split := range []splitID{validation, test} {
		if split == test && reserveTest {
			continue
		}
		var absent []string
		for label, count := range a.Counts[split.String()] {
			if count == 0 {
				absent = append(absent, a.Classes[label])
			}
		}
		if len(absent) > 0 && (len(absent) < len(a.Classes) || shares[split] > 0) {
			a.warn("the %s split has no image of %s", split, layout.Some(absent))
		}
	}
}

// ExcludeList returns a CSV file for data.exclude, to be saved in folder. It lists the files that
// cannot be decoded, all but the first copy of each photo, and every copy of one with two labels.
func (a *Audit) ExcludeList(folder string) []byte {
	folder = files.RealPath(folder)
	relative := func(path string) string {
		if short, err := filepath.Rel(folder, filepath.Join(files.RealPath(filepath.Dir(path)), filepath.Base(path))); err == nil {
			return short
		}
		return path
	}
	rows := [][]string{{"filepath", "reason"}}
	add := func(path, why string) { rows = append(rows, []string{sheet.Text(relative(path)), sheet.Text(why)}) }
	for _, file := range a.Skipped {
		add(file.Path, file.Reason)
	}
	for _, duplicate := range a.Duplicates {
		kept := relative(duplicate.Copies[0].Path)
		for _, file := range duplicate.Copies {
			if duplicate.TwoLabels {
				add(file.Path, "one photo under two labels: "+kept)
			} else if relative(file.Path) != kept {
				add(file.Path, "a copy of "+kept)
			}
		}
	}
	return sheet.Encode(rows)
}
