package layout

import (
	"fmt"
	"slices"
	"strings"
)

// isOutput reports whether a folder holds what a program wrote, by its name or those of its few images.
func isOutput(f *folder) bool {
	const few = 50
	figures := filter(f.images[:min(len(f.images), few)], func(path string) bool { return mentions(stemOf(path), figureWords) })
	return mentions(f.name, outputWords) && madeOf(f.name, outputWords, containerWords, projectWords, sideWords, splitFillers) ||
		f.count < few && 2*len(figures) > f.count && !mentions(f.name, figureWords)
}

func mayBeClass(f *folder) bool { return madeOf(f.name, sideWords) || f.hasCode }

// isSide reports whether a folder may be a part of a project, and no class.
func (g guesser) isSide(f *folder) bool {
	holdsASet := isContainer(f.name) && f.isDivided()
	named := madeOf(f.name, projectWords, sideWords, containerWords) && !holdsASet
	return !g.classes[ClassKey(f.name)] && (named || isOutput(f) || mentions(f.name, words("readme")) || f.hasCode && !f.isDivided())
}

// withoutSideFolders leaves out the folders of a project's pictures and of a program's output. It goes
// by their names and their size beside the others.
func (g guesser) withoutSideFolders(f *folder, inner []*folder) ([]*folder, error) {
	plain, sides := filter(inner, func(f *folder) bool { return !g.isSide(f) }), filter(inner, g.isSide)
	if len(inner) < 2 || all(mapped(inner, nameOf), isContainer) || !f.hasCode && len(plain) == 0 && all(sides, mayBeClass) && !slices.ContainsFunc(sides, (*folder).isDeep) {
		return inner, nil
	}
	for _, side := range sides { // a data set may lie in static/ or src/
		if !isOutput(side) && side.count > 4*countOf(plain) && 2*side.count > countOf(sides) && (side.isDivided() || !mayBeClass(side)) {
			return []*folder{side}, nil
		}
	}
	if len(plain) == 0 {
		return nil, nil
	}
	typical, holdsASet := medianCount(plain), len(plain) < 3 && slices.ContainsFunc(plain, (*folder).isDivided)
	var sure, doubtful []*folder
	for _, side := range inner {
		isAlike, isTiny := 2*side.count >= typical, 10*side.count < typical || 2*side.count < typical && side.count < 5
		switch {
		case !g.isSide(side):
			if f.hasCode && !holdsASet && side.count < 10 && 20*side.count < typical && g.layout == "" {
				doubtful = append(doubtful, side)
			} else {
				sure = append(sure, side)
			}
		case isAlike && !f.hasCode && mayBeClass(side) && !isOutput(side):
			sure = append(sure, side)
		case isTiny, holdsASet, (!mayBeClass(side) || isOutput(side)) && (!isAlike || side.count < 20):
		default:
			doubtful = append(doubtful, side)
		}
	}
	if len(doubtful) == 0 || len(sure) < 2 && f.hasCode {
		return sure, nil
	}
	d := doubt{cause: fmt.Sprintf("%s may be a class or not", doubtful[0].path)}
	d.offer("it is", "train", f.path, "classes", yamlList(mapped(slices.Concat(sure, doubtful), nameOf)))
	if len(sure) > 1 {
		d.offer("it is not", "train", f.path, "classes", yamlList(mapped(sure, nameOf)))
	}
	return nil, d
}

func medianCount(folders []*folder) int {
	counts := mapped(folders, func(f *folder) int { return f.count })
	slices.Sort(counts)
	return counts[len(counts)/2]
}

// checkIsData doubts folders that were found among a project's pictures, with nothing to say that they are a data set.
func (t *tree) checkIsData(found reading) error {
	inside := strings.TrimPrefix(found.sources[Train], t.root.path)
	isInProject := slices.ContainsFunc(strings.Split(inside, "/"), func(name string) bool {
		return madeOf(name, projectWords, sideWords, outputWords) || mentions(name, figureWords)
	})
	if _, _, isSplit := splitIn(inside); !isInProject || isSplit || found.hasSplits() || mentions(inside, dataWords) {
		return nil
	}
	d := doubt{cause: fmt.Sprintf("found no data set, only folders among a project's pictures in %s", found.sources[Train])}
	d.offer("the classes are "+Some(found.classes), "train", found.sources[Train])
	return d
}
