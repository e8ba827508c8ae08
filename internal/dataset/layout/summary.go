package layout

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// summarize says where the labels and the splits came from and, in a second line, what was left out.
func (r *reader) summarize(l *Layout) []string {
	first := l.Sources[0]
	line := fmt.Sprintf("Labels: %s of %s", first.labelsFrom, r.short(first.Path))
	if first.splitsFrom != "" {
		line += "; splits: " + first.splitsFrom
	}
	for _, remark := range first.remarks {
		line += "; " + remark
	}
	for _, s := range l.Sources[1:] {
		line += fmt.Sprintf("; %s: %s", s.Role, r.short(s.Path))
	}
	if left := r.leftOut(l); len(left) > 0 {
		return []string{line, "Left out: " + strings.Join(left, "; ")}
	}
	return []string{line}
}

// short names a path from the folder that was given, or by its last part.
func (r *reader) short(path string) string {
	for _, t := range r.given {
		if files.IsWithin(path, t.root.path) {
			return filepath.Join(filepath.Base(t.root.path), strings.TrimPrefix(path, t.root.path))
		}
	}
	return filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
}

func (r *reader) leftOut(l *Layout) (parts []string) {
	accounted, used, nearby := set{}, set{}, set{} // images; the folders with or above used ones; images in sight
	unlabelled, unsplit, missing, byTable := 0, 0, 0, false
	for _, t := range r.given {
		nearby.add(t.images...)
	}
	for _, s := range l.Sources {
		accounted.add(s.unlabelled...)
		accounted.add(s.otherSplits...)
		accounted.add(s.unsplit...)
		unsplit += len(s.unsplit)
		unlabelled, missing, byTable = unlabelled+len(s.unlabelled), missing+len(s.Missing), byTable || s.IsTable
		for _, row := range s.Rows {
			accounted.add(row.Path)
			if folder := filepath.Dir(row.Path); !used[folder] && s.IsTable {
				found, _ := files.List(folder) // then its other images are not counted
				nearby.add(mapped(filter(found.Files, files.HasImageExtension), func(name string) string { return filepath.Join(folder, name) })...)
			}
			for folder := filepath.Dir(row.Path); !used[folder]; folder = filepath.Dir(folder) {
				used.add(folder)
			}
		}
	}
	excluded := set{}
	for _, image := range l.Excluded {
		excluded.add(image.Path)
	}
	folders, inFolders := set{}, 0
	var matched, others []string
	for _, image := range nearby.sorted() {
		folder := filepath.Dir(image)
		switch {
		case accounted[image]:
		case !used[folder]:
			for !used[filepath.Dir(folder)] && filepath.Dir(folder) != folder {
				folder = filepath.Dir(folder)
			}
			folders.add(r.short(folder))
			inFolders++
		case excluded[image]:
			matched = append(matched, image)
		default:
			others = append(others, image)
		}
	}
	add := func(count int, noun, format string, args ...any) {
		if count > 0 {
			parts = append(parts, Counted(count, noun)+fmt.Sprintf(format, args...))
		}
	}
	example := func(images []string) string { return r.short(slices.Concat(images, []string{""})[0]) }
	add(inFolders, "image", " in %s", Some(folders.sorted()))
	add(len(matched), "image", " by data.exclude, such as %s", example(matched))
	if byTable {
		add(len(others), "image", " without a row, such as %s", example(others))
	} else {
		add(len(others), "image", " without a class, such as %s", example(others))
	}
	add(unlabelled, "row", " without a label")
	add(unsplit, "row", " of no split")
	add(missing, "row", " whose file is missing")
	add(len(r.unused), "other table", " (%s)", Some(mapped(r.unused, r.short)))
	return parts
}

// Counted returns "1 file" or "2 files".
func Counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// Some names the first few of a list.
func Some(names []string) string {
	const few = 3
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
