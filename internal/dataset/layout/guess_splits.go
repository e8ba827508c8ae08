package layout

import (
	"errors"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// splitFolders returns the folders that stand for each split, the plainest name first. It tells them
// from classes such as train, test_tube or valid beside invalid.
func splitFolders(inner []*folder) (splits [splitCount][]*folder) {
	rests := map[string]map[Split]bool{}
	for _, f := range inner {
		if split, rest, found := splitIn(f.name); found {
			if rests[rest] == nil {
				rests[rest] = map[Split]bool{}
			}
			rests[rest][split] = true
		}
	}
	hasInvalid := slices.ContainsFunc(inner, func(f *folder) bool { return mentions(f.name, words("invalid not non")) })
	for _, f := range inner {
		split, rest, found := splitIn(f.name)
		isAlone := len(rests[rest]) == 1 // no other split is named like it
		hasOtherWords, opposesInvalid := rest != "", hasInvalid && split == Validation
		isFlatClass := !f.isDivided() && (hasOtherWords || opposesInvalid)
		isClass := isAlone && (isFlatClass || hasOtherWords && len(rests) == 1)
		if found && !isClass {
			splits[split] = append(splits[split], f)
		}
	}
	for _, folders := range splits {
		slices.SortStableFunc(folders, func(a, b *folder) int { return plainness(a) - plainness(b) })
	}
	if len(splits[Train]) == 1 && len(splits[Validation])+len(splits[Test]) == 0 { // it may be the vehicle
		if train := splits[Train][0]; !train.isDivided() && len(inner) > 1 || 2*train.count < countOf(inner) && len(inner) > 2 {
			splits[Train] = nil
		}
	}
	return splits
}

// hasSplitsInNames reports whether the folders are like train_cats, train_dogs and test_cats, with the images right in them.
func hasSplitsInNames(f *folder) bool {
	classes := [splitCount]set{{}, {}, {}}
	for _, inner := range f.folders {
		split, class, found := cutSplit(inner.name)
		if !found || inner.isDeep() || isSplitName(inner.name) || madeOf(class, maskWords, originalWords, renditionWords, containerWords) {
			return false
		}
		classes[split].add(ClassKey(class))
	}
	return len(classes[Train]) > 1 && all(slices.Concat(classes[Validation].sorted(), classes[Test].sorted()), classes[Train].has)
}

// plainness ranks train before train_v2, and that before train_augmented.
func plainness(f *folder) int {
	switch _, rest, _ := splitIn(f.name); {
	case rest != "":
		return 3
	case mentions(f.name, words("eval evaluation")):
		return 2
	case hasDigit(f.name) || len(wordsIn(f.name)) > 1:
		return 1
	}
	return 0
}

// readSplits reads a folder of which some subfolders are named like splits.
func (g guesser) readSplits(f *folder, splits [splitCount][]*folder) (reading, error) {
	named := slices.Concat(splits[:]...)
	others := filter(f.folders, func(inner *folder) bool { return !slices.Contains(named, inner) })
	found, err := g.readTraining(f, splits, others)
	if err != nil {
		return reading{}, err
	}
	for _, split := range []Split{Validation, Test} {
		for _, inner := range splits[split] {
			held, labelled := g.readHeldOut(inner, found)
			if labelled && found.sources[split] == "" {
				if known := classKeys(found.classes); !slices.ContainsFunc(mapped(held.classes, ClassKey), known.has) && len(g.classes) == 0 {
					d := doubt{cause: fmt.Sprintf("%s has other classes (%s) than %s (%s), so rename its folders or do without it",
						held.sources[Train], Some(held.classes), found.sources[Train], Some(found.classes))}
					d.offer("without it", "train", found.sources[Train])
					return reading{}, d
				}
				found.sources[split], found.images = held.sources[Train], found.images+held.images
				found.exclude = append(slices.DeleteFunc(found.exclude, func(glob string) bool { return glob == globFor(inner) }), held.exclude...)
			}
		}
	}
	return found, nil
}

// readTraining reads the training folder or, if none is named so, the folders that are no splits.
func (g guesser) readTraining(f *folder, splits [splitCount][]*folder, others []*folder) (reading, error) {
	trains, named := splits[Train], slices.Concat(splits[:]...)
	if len(trains) == 0 {
		found, err := g.readUnsplit(f, others)
		switch {
		case (len(others) == 0 || errors.Is(err, errNoLabels) && countOf(others) < countOf(named)) && (len(named) == 1 || len(g.classes) > 0):
			only := named[len(named)-1]
			found, err = g.read(only)
			return found, err
		case len(others) == 0:
			return reading{}, fmt.Errorf("%s has the splits %s, and none for training; name one as data.train", f.path, Some(mapped(named, nameOf)))
		case err == nil && found.sources[Train] == f.path && !slices.ContainsFunc(named, (*folder).isDivided) && (len(others) == 1 || len(splits[Test]) == 0):
			d := doubt{cause: fmt.Sprintf("%s is named like a split, and lies among classes", named[0].path)}
			d.offer("it is a class", "train", f.path, "classes", yamlList(mapped(f.folders, nameOf)))
			if len(others) > 1 {
				d.offer("it is left out", "train", f.path, "classes", yamlList(mapped(others, nameOf)))
			}
			return reading{}, d
		}
		return found, err
	}
	rivals := filter(trains[1:], func(other *folder) bool { return plainness(other) == plainness(trains[0]) })
	found, err := g.read(trains[0])
	for _, other := range filter(others, (*folder).isDivided) {
		if other.count > 2*countOf(named) && !mentions(other.name, outputWords) && !mentions(other.name, renditionWords) {
			rivals = append(rivals, other)
		}
	}
	if len(rivals) == 0 {
		return found, err
	}
	d := doubt{cause: f.path + " has several folders that may hold the training images"}
	for _, train := range append(trains[:1:1], rivals...) {
		d.offer(Counted(train.count, "image"), "train", train.path)
	}
	for _, split := range []Split{Validation, Test} {
		if held := filter(splits[split], (*folder).isDivided); len(held) > 0 {
			d.keepHeldOut(split, held[0].path)
		}
	}
	return reading{}, d
}

// readHeldOut reads a validation or test folder like the training source. It is unlabelled if it has
// neither one of that source's classes nor folders that could be classes.
func (g guesser) readHeldOut(f *folder, training reading) (held reading, labelled bool) {
	if files.IsWithin(training.sources[Train], f.path) {
		return reading{}, false
	}
	g.layout, g.classes = training.layout, classKeys(training.classes)
	held, err := g.read(f)
	if err != nil {
		return reading{}, false
	}
	return held, slices.ContainsFunc(mapped(held.classes, ClassKey), g.classes.has) ||
		held.layout != byFileName && len(held.classes) > 1 && !all(held.classes, isContainer)
}

// checkAreNoSplits doubts classes that were worked out and are named like the training split and another.
func (g guesser) checkAreNoSplits(found reading) error {
	named := map[Split]bool{}
	for _, class := range found.classes {
		if split, isSplit := splitNamed(class); isSplit {
			named[split] = true
		}
	}
	if g.layout != "" || !named[Train] || len(named) < 2 {
		return nil
	}
	d := doubt{cause: fmt.Sprintf("the classes of %s would be %s, which are named like splits; data.layout names each level of folders as class, group, split or any",
		found.sources[Train], Some(found.classes))}
	d.offer("they are classes", "train", found.sources[Train], "layout", found.layout)
	return d
}
