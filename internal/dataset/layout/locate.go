package layout

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

// speller turns paths as they are written into those of files. By folder and folded spelling, it
// holds each name, or "" where several fit.
type speller map[string]map[string]string

// find takes backslashes for separators. If no file has the very name, it takes the only one that
// differs in letter case, in Unicode form or by having an extension.
func (s speller) find(root, written string) (path string, found bool) {
	path = strings.ReplaceAll(written, `\`, "/")
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	return s.respell(filepath.Clean(path))
}

func (s speller) respell(path string) (string, bool) {
	if _, err := files.IsFolder(path); err == nil || path == filepath.Dir(path) {
		return path, err == nil
	}
	folder, found := s.respell(filepath.Dir(path))
	if !found {
		return path, false
	}
	if s[folder] == nil {
		s[folder] = spellingsIn(folder)
	}
	if name := s[folder][folded(filepath.Base(path))]; name != "" {
		return filepath.Join(folder, name), true
	}
	return path, false
}

func (s speller) namesImage(root, written string) bool {
	path, found := s.find(root, written)
	return found && files.IsImage(path)
}

func spellingsIn(folder string) map[string]string {
	names := map[string]string{}
	found, _ := files.List(folder) // what cannot be listed is reported as missing
	for _, name := range slices.Concat(found.Folders, found.Files) {
		for _, spelling := range slices.Compact([]string{folded(name), folded(withoutImageExtension(name))}) {
			if _, taken := names[spelling]; taken {
				names[spelling] = ""
			} else {
				names[spelling] = name
			}
		}
	}
	return names
}

// imageIndex holds a tree's images by [idOf] their names, and again by that of their folder and name.
type imageIndex map[string][]string

// idOf is equal for file names that differ in Unicode form, letter case or extension, or as 7, 007 and 7.0 do.
func idOf(name string) string {
	id := withoutZeroFraction(folded(withoutImageExtension(name)))
	if isNumber(id) {
		return cmp.Or(strings.TrimLeft(id, "0"), "0")
	}
	return id
}

func idWithFolder(path string) string {
	folder, _ := files.CutArchiveExtension(filepath.Base(filepath.Dir(path)))
	return folded(folder) + "/" + idOf(filepath.Base(path))
}

func (t *tree) imagesByID() imageIndex {
	if t.index == nil {
		t.index = imageIndex{}
		images := slices.Clone(t.excluded) // so that their rows count as excluded, not as missing
		t.root.eachImage(func(path string) { images = append(images, path) })
		for _, path := range images {
			for _, id := range []string{idOf(filepath.Base(path)), idWithFolder(path)} {
				t.index[id] = append(t.index[id], path)
			}
		}
	}
	return t.index
}

// locator finds the images that a table names, under a folder.
type locator struct {
	*reader
	table, root string
	search      *tree // nil until a name is not found where it is written
}

// candidates returns the images that a cell may stand for: the one at that path, or else those further down
// whose paths end alike.
func (l *locator) candidates(written string) []string {
	if written == "" {
		return nil
	}
	for _, start := range slices.Compact([]string{l.root, filepath.Dir(l.table)}) {
		path, found := l.speller.find(start, written)
		if folder, _ := files.IsFolder(path); found && !folder {
			return []string{path}
		}
		if l.mode == AsStated {
			return nil
		}
	}
	if l.search == nil {
		if l.search, _ = l.scan(l.root); l.search == nil { // then the table names no image, which is reported
			l.search = &tree{root: &folder{}}
		}
	}
	written = filepath.Clean(strings.ReplaceAll(written, `\`, "/"))
	found := l.search.imagesByID()[idOf(filepath.Base(written))]
	if strings.Contains(written, "/") {
		// An image right in the folder fits any path, as that of another machine.
		own, inFolder := l.speller.find(l.root, filepath.Base(written))
		if found = l.search.imagesByID()[idWithFolder(written)]; len(found) == 0 && inFolder && l.search.root.count == len(l.search.root.images) && isContainerPath(written) {
			return []string{own}
		}
		if split, marked := splitOfFolder(".", strings.TrimLeft(filepath.Dir(written), "./")); marked {
			found = filter(found, func(path string) bool { return l.splitOf(path, split) == split })
		}
	}
	return narrowed(found, func(path string) bool { return strings.HasSuffix(folded(path), "/"+folded(written)) })
}

// isContainerPath reports whether the folder of a written path cannot be a class or a split, which would tell files of one name apart.
func isContainerPath(written string) bool { return isContainer(filepath.Base(filepath.Dir(written))) }

// splitOf returns the split that an image's folders name, or the one given.
func (l *locator) splitOf(image string, otherwise Split) Split {
	if split, found := splitOfFolder(l.root, filepath.Dir(image)); found {
		return split
	}
	return otherwise
}

// narrowed keeps those of several items that pass a test, if any do.
func narrowed[T any](items []T, test func(T) bool) []T {
	if len(items) < 2 {
		return items
	}
	if kept := filter(items, test); len(kept) > 0 {
		return kept
	}
	return items
}

// choose settles which of its candidates each row means, by its split, or by a cell that names the
// image's folder. A row without an image gets "".
func (l *locator) choose(candidates [][]string, rows []Row, cells []table.Row) ([]string, error) {
	// Where names start again in each split, an image of another split is never meant.
	restart := slices.ContainsFunc(candidates, func(paths []string) bool {
		return len(paths) > 1 && !all(paths, func(path string) bool { return l.splitOf(path, Train) == l.splitOf(paths[0], Train) })
	})
	chosen := make([]string, len(rows))
	for i, paths := range candidates {
		row := rows[i]
		if restart {
			own := filter(paths, func(path string) bool { return l.splitOf(path, row.Split) == row.Split })
			if len(own) == 0 && row.Split == Validation {
				own = filter(paths, func(path string) bool { return l.splitOf(path, Train) == Train })
			}
			paths = own
		}
		paths = narrowed(paths, func(path string) bool { return l.splitOf(path, Train) == row.Split })
		paths = narrowed(paths, func(path string) bool { return files.IsWithin(path, filepath.Dir(l.table)) })
		paths = narrowed(paths, func(path string) bool {
			folder := filepath.Base(filepath.Dir(path))
			return slices.ContainsFunc(cells[i].Cells, func(cell string) bool {
				return cell != row.Path && (ClassKey(cell) == ClassKey(folder) || slices.Contains(wordsIn(folder), folded(cell)))
			})
		})
		paths = narrowed(paths, func(path string) bool { return !l.isExcluded(path) })
		paths = narrowed(paths, func(path string) bool {
			folders := strings.TrimPrefix(filepath.Dir(path), l.root)
			return !mentions(folders, outputWords) && !mentions(folders, projectWords) && !mentions(folders, sideWords) && !mentions(folders, renditionWords)
		})
		if len(paths) > 1 && !haveSameContent(paths) {
			d := doubt{cause: fmt.Sprintf("%s names %q, and several images have that name", l.table, row.Path)}
			for _, path := range paths {
				d.offer(path, "train", l.table, "directory", filepath.Dir(path))
			}
			return nil, d
		}
		if len(paths) > 0 {
			chosen[i] = paths[0]
		}
	}
	return chosen, nil
}

func (l *locator) isExcluded(path string) bool {
	return slices.ContainsFunc(l.matchers, func(matches pathMatcher) bool { return matches(l.root, path) })
}

// haveSameContent reports whether files are copies of each other, as in sets that were uploaded twice.
func haveSameContent(paths []string) bool {
	first, err := files.Read(paths[0])
	return err == nil && all(paths[1:], func(path string) bool {
		content, err := files.Read(path)
		return err == nil && slices.Equal(content, first)
	})
}
