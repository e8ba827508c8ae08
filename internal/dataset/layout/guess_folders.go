package layout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// reading is one way to take a folder: plain sources, and the keys that they need.
type reading struct {
	sources           [splitCount]string
	layout, directory string
	exclude           []string
	classes           []string // of the training source
	images            int
}

func (r reading) hasSplits() bool {
	return r.sources[Validation] != "" || r.sources[Test] != "" || strings.Contains(r.layout, "split")
}

// guesser works out what the folders of a tree stand for.
type guesser struct {
	tree    *tree
	layout  string // if it is stated or known
	classes set    // the keys of those that are stated or known
	grouped bool   // by subfolder, so the first level holds the classes
}

// read returns the reading of a folder by its names alone.
func (g guesser) read(f *folder) (reading, error) {
	isSplit := func(inner *folder) bool {
		return isSplitName(inner.name) && !g.classes[ClassKey(inner.name)]
	}
	if g.hasKnownClasses(f) && !slices.ContainsFunc(filter(f.folders, isSplit), (*folder).isDivided) {
		kept := filter(f.folders, func(inner *folder) bool { return g.layout != "" || !isSplit(inner) && !g.isSide(inner) })
		if g.layout == "" && isClassSplit(kept) {
			return g.take(f, kept, byClassSplit), nil
		}
		return g.take(f, kept, cmp.Or(g.layout, byClass)), nil
	}
	if layout, _ := parseLevels(g.layout); len(layout) > 0 && (layout[0] == "any" || layout[0] == "split" || layout[0] == bySplitInName) && len(f.folders) > 1 {
		return g.take(f, f.folders, g.layout), nil
	}
	if splits := splitFolders(f.folders); len(splits[Train])+len(splits[Validation])+len(splits[Test]) > 0 {
		if g.layout == "" && hasSplitsInNames(f) {
			return g.take(f, f.folders, bySplitInName), nil
		}
		return g.readSplits(f, splits)
	}
	return g.readUnsplit(f, f.folders)
}

// hasKnownClasses reports whether a folder has all the known classes, or only such.
func (g guesser) hasKnownClasses(f *folder) bool {
	if len(g.classes) == 0 {
		return false
	}
	found := classKeys(classesIn(f, f.folders, g.layout))
	hasTrainingFolder := found["train"] && slices.ContainsFunc(f.folders, (*folder).isDivided) // and not the class of that name
	return all(g.classes.sorted(), found.has) || len(found) > 0 && all(found.sorted(), g.classes.has) && !hasTrainingFolder
}

// classesIn returns the classes that a layout gives to a folder, of whose subfolders only some count.
func classesIn(f *folder, inner []*folder, layout string) []string {
	if layout == "" || layout == byClass {
		return mapped(inner, nameOf)
	}
	levels, _ := parseLevels(layout)
	classes := set{}
	(&folder{images: f.images, folders: inner}).eachImage(func(path string) {
		if row, _, fits := levels.rowOf(f.path, path); fits {
			classes.add(row.Classes...)
		}
	})
	return classes.sorted()
}

// take returns the reading of a folder by a layout, without the subfolders that are not kept.
func (g guesser) take(f *folder, kept []*folder, layout string) reading {
	r := reading{layout: layout, exclude: slices.Clone(f.masks), classes: classesIn(f, kept, layout), images: len(f.images) + countOf(kept)}
	r.sources[Train] = f.path
	isKept := setOf(mapped(kept, nameOf)...)
	for _, inner := range f.folders {
		if !isKept[inner.name] {
			r.exclude = append(r.exclude, globFor(inner))
		}
	}
	return r
}

// readUnsplit reads a folder, given those of its subfolders that are no splits.
func (g guesser) readUnsplit(f *folder, inner []*folder) (reading, error) {
	inner, err := g.withoutSideFolders(f, inner)
	if err != nil {
		return reading{}, err
	}
	names := mapped(inner, nameOf)
	switch {
	case len(inner) == 1 && len(f.images) < inner[0].count:
		if levels, _ := parseLevels(g.layout); g.layout != "" && inner[0].depth() < max(1, len(levels)) {
			return g.take(f, inner, g.layout), nil
		}
		found, err := g.read(inner[0])
		if errors.Is(err, errNoLabels) && !inner[0].isDeep() && !isContainer(names[0]) && !g.tree.annotated && len(g.tree.tables) == 0 {
			return g.take(f, inner, byClass), nil // too few to train on, which is said later
		}
		return found, err
	case g.layout != "":
		return g.take(f, inner, g.layout), nil
	case len(inner) < 2 || all(names, isContainer) && !slices.ContainsFunc(inner, (*folder).isDivided):
		return g.readFlat(f, inner)
	case len(f.images) > 2*countOf(inner):
		d := doubt{cause: fmt.Sprintf("most images of %s are outside its folders, so those may not be the classes", f.path)}
		g.offerLayouts(&d, f, inner, byClass, byFileName)
		return reading{}, d
	case isClassSplit(inner):
		return g.take(f, inner, byClassSplit), nil
	case g.grouped || !slices.ContainsFunc(inner, (*folder).isDeep):
		return g.take(f, inner, byClass), nil
	}
	return g.readNested(f, inner)
}

// isClassSplit reports whether each folder holds its images in folders such as train and test.
func isClassSplit(inner []*folder) bool {
	return len(inner) > 1 && all(inner, func(class *folder) bool {
		return class.isDeep() && !isContainer(class.name) && all(class.folders, func(f *folder) bool {
			return isSplitName(f.name) && !f.isDivided()
		})
	})
}

// readNested reads a folder of which some subfolders have folders of their own.
func (g guesser) readNested(f *folder, outer []*folder) (reading, error) {
	names, divided := mapped(outer, nameOf), filter(outer, (*folder).isDivided)
	innerNames, shared := sharedNames(outer)
	isSet := func(f *folder) bool {
		return mentions(f.name, dataWords) || isContainer(f.name) || len(splitFolders(f.unwrapped().folders)[Train]) > 0
	}
	versions := filter(divided, func(f *folder) bool { return madeOf(f.name, containerWords, originalWords, renditionWords) })
	largest := slices.MaxFunc(outer, func(a, b *folder) int { return a.count - b.count })
	rest := countOf(outer) - largest.count
	switch {
	case len(outer) > 1 && all(outer, holdsSplits) && areSerial(names):
		return reading{}, g.doubtParts(f, outer)
	case shared && all(names, isContainer) && all(names, hasDigit):
		return g.take(f, outer, byAnyClass), nil
	case slices.ContainsFunc(divided, isSet), len(versions) > 1, largest.isDivided() && largest.count > 4*rest && (f.hasCode || rest < 10 && largest.count > 9*rest):
		return g.readOneOf(f, divided, countOf(outer))
	case all(innerNames, func(name string) bool { return isContainer(name) || isSubject(name) }):
	case shared && areSubjects(names, innerNames):
		return g.take(f, outer, byGroupClass), nil
	case shared, len(divided) == len(outer) && !slices.ContainsFunc(innerNames, hasDigit), largest.isDivided() && largest.count > 4*rest,
		len(divided) > 0 && f.hasCode, all(names, isSubject):
		d := doubt{cause: fmt.Sprintf("%s has two levels of folders, and either may hold the classes", f.path)}
		if shared {
			g.offerLayouts(&d, f, outer, byClass, byGroupClass, byAnyClass, byJoinedLevels)
		} else {
			g.offerLayouts(&d, f, outer, byClass, byAnyClass)
		}
		if largest.isDivided() {
			d.offer("this folder alone", "train", largest.path)
		}
		return reading{}, d
	}
	return g.take(f, outer, byClass), nil
}

// holdsSplits reports whether a folder has one for training, with folders of its own, and one that is held out.
func holdsSplits(f *folder) bool {
	splits := splitFolders(f.unwrapped().folders)
	return slices.ContainsFunc(splits[Train], (*folder).isDivided) && len(splits[Validation])+len(splits[Test]) > 0
}

// doubtParts is the error for numbered folders that are each split: the folds of one set, or its parts.
func (g guesser) doubtParts(f *folder, parts []*folder) error {
	d := doubt{cause: fmt.Sprintf("%s has several folders with splits of their own, such as %s", f.path, parts[0].name)}
	hasSplitsOnTop, isOneLevel := true, true
	for _, part := range parts {
		hasSplitsOnTop = hasSplitsOnTop && all(mapped(part.folders, nameOf), isSplitName)
		isOneLevel = isOneLevel && part.depth() == 2
	}
	if hasSplitsOnTop && isOneLevel && !repeatsImages(parts[0], parts[1]) {
		g.offerLayouts(&d, f, parts, byAnySplitClass)
	}
	for _, part := range parts {
		d.offer("this folder alone, as for one fold", "train", part.path)
	}
	return d
}

// repeatsImages reports whether the first image of one folder is also in another, as in the folds of one set.
func repeatsImages(a, b *folder) (repeats bool) {
	for len(a.images) == 0 {
		a = a.folders[0]
	}
	b.eachImage(func(path string) {
		repeats = repeats || filepath.Base(path) == filepath.Base(a.images[0]) && haveSameContent([]string{a.images[0], path})
	})
	return repeats
}

// sharedNames returns the names of the second level, and whether the folders of the first mostly have the same ones.
func sharedNames(outer []*folder) (names []string, shared bool) {
	counts, found := map[string]int{}, set{}
	for _, f := range filter(outer, (*folder).isDeep) {
		for _, inner := range f.folders {
			counts[ClassKey(inner.name)]++
			found.add(inner.name)
		}
	}
	repeated, single := 0, 0
	for _, count := range counts {
		if count > 1 {
			repeated += count
		} else {
			single++
		}
	}
	return found.sorted(), len(counts) > 1 && repeated >= single
}

// areSubjects reports whether folders are named like patients or serial numbers. Those that count up
// from 0 or 1 may be classes.
func areSubjects(names, inner []string) bool {
	if all(names, isSubject) {
		return true
	}
	return len(names) > len(inner) && all(names, isNumber) && slices.ContainsFunc(names, func(name string) bool {
		number, _ := strconv.Atoi(name)
		return number > max(100, 2*len(names))
	})
}

// readOneOf chooses among folders that may each be a data set, in a folder with so many images.
func (g guesser) readOneOf(f *folder, folders []*folder, images int) (reading, error) {
	folders = slices.SortedStableFunc(slices.Values(folders), func(a, b *folder) int { return b.count - a.count })
	var readings []reading
	d := doubt{cause: f.path + " holds several data sets"}
	var originals []reading
	for i, inner := range folders {
		found, err := g.read(inner)
		if err != nil && (i == 0 && !errors.Is(err, errNoLabels) && len(folders) == 1 || 10*inner.count >= 9*images) {
			return reading{}, err
		}
		if err != nil {
			if !errors.Is(err, errNoLabels) {
				d.offer(Counted(inner.count, "image"), "train", inner.path)
			}
			continue
		}
		if 10*inner.count >= 9*countOf(folders) {
			return found, nil
		}
		if !mentions(inner.name, renditionWords) {
			originals = append(originals, found)
		}
		readings = append(readings, found)
		d.offer(fmt.Sprintf("%s of %s", Counted(found.images, "image"), Some(found.classes)), "train", inner.path)
	}
	if len(d.choices) == 0 {
		return g.read(folders[0])
	}
	sameClasses := len(readings) == len(d.choices) && all(readings, func(r reading) bool { return maps.Equal(classKeys(r.classes), classKeys(readings[0].classes)) })
	switch split := filter(readings, reading.hasSplits); {
	case !sameClasses:
	case len(readings) == 1:
		return readings[0], nil
	case len(split) == 1:
		return split[0], nil
	case len(originals) == 1:
		return originals[0], nil
	}
	if !slices.ContainsFunc(folders, func(f *folder) bool { return mentions(f.name, dataWords) }) {
		g.offerLayouts(&d, f, folders, byClass)
	}
	return reading{}, d
}

func (g guesser) offerLayouts(d *doubt, f *folder, inner []*folder, layouts ...string) {
	remarks := map[string]string{byGroupClass: "; each outer folder stays in one split", byFileName: ", from the file names",
		byAnySplitClass: "; the outer folders are parts with different images"}
	for _, layout := range layouts {
		if classes := classesIn(f, inner, layout); len(classes) > 1 {
			settings := []string{"layout", layout}
			if _, isSplit := splitOfFolder(g.tree.root.path, f.path); f != g.tree.root && !isSplit {
				settings = append([]string{"train", f.path}, settings...)
			}
			d.offer("the classes are "+Some(classes)+remarks[layout], settings...)
		}
	}
}

var errNoLabels = errors.New("has images but no class folders")

// readFlat reads a folder whose subfolders, if it has any, are no classes.
func (g guesser) readFlat(f *folder, inner []*folder) (reading, error) {
	counts, images := map[string]int{}, len(f.images)+countOf(inner)
	(&folder{images: f.images, folders: inner}).eachImage(func(path string) { counts[ClassKey(classInName(path))]++ })
	unnamed := counts[""]
	delete(counts, "")
	const fewestOfAClass = 4
	plausible, sure := len(counts) > 1 && 20*unnamed <= images && images >= fewestOfAClass*len(counts), !g.tree.annotated && len(f.masks) == 0
	known := len(counts) > 0 && unnamed == 0
	for name, count := range counts {
		_, _, isSplit := splitIn(name)
		plausible = plausible && !isSplit && !madeOf(name, cameraWords, containerWords, shardWords)
		sure = sure && count >= fewestOfAClass && len(name) > 2 && !mentions(name, subjectWords) && !mentions(name, cameraWords)
		known = known && g.classes[name]
	}
	if known || plausible && sure && g.tree.unreadFile() == "" {
		return g.take(f, inner, byFileName), nil
	}
	err := fmt.Errorf("%s %w, and no table of labels names them; %s", f.path, errNoLabels, g.tree.whyUnlabelled())
	if images == 0 {
		err = fmt.Errorf("%s %w: %s are named like a project's pictures; if they are classes, list them in data.classes", f.path, errNoLabels, Some(mapped(f.folders, nameOf)))
	}
	if plausible {
		err = fmt.Errorf("%w. If the file names tell the classes (%s), add %s", err, Some(classesIn(f, inner, byFileName)), flag("layout", byFileName))
	}
	return reading{}, err
}

// whyUnlabelled says what kind of set a tree without labels seems to be, or what to do.
func (t *tree) whyUnlabelled() string {
	switch {
	case t.annotated:
		return "its annotation files make it a set for object detection or the like, and a classifier needs labels for whole images"
	case len(t.root.masks) > 0:
		return "its masks make it a set for segmentation, and a classifier needs labels for whole images"
	case t.unreadFile() != "":
		return notASource(t.unreadFile()).Error()
	}
	return "make a folder for each class, or give a CSV file with filepath,label"
}
