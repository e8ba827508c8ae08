package layout

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// bySubfolder is the value of data.group_by that makes each folder inside a class folder a group.
const bySubfolder = "subfolder"

// The values of data.layout that are worked out or offered.
const (
	byClass         = "class"
	byFileName      = "filename"
	byGroupClass    = "group/class"
	byAnyClass      = "any/class"
	byClassSplit    = "class/split"
	byAnySplitClass = "any/split/class"
	bySplitInName   = "split_class"
	byJoinedLevels  = "class/class"
)

// levels says what each level of folders under a source stands for. Without any, the class is in the file's name.
type levels []string

func parseLevels(layout string) (levels, error) {
	layout = strings.Trim(strings.ToLower(cmp.Or(layout, byClass)), "/ ")
	if layout == byFileName {
		return nil, nil
	}
	parsed := strings.Split(layout, "/")
	hasClass := slices.Contains(parsed, "class") || slices.Contains(parsed, bySplitInName)
	if !hasClass || !all(parsed, setOf("class", "group", "split", "any", bySplitInName).has) {
		return nil, fmt.Errorf("must be filename, or name each level of folders as class, group, split, split_class or any, as group/class does, got %q", layout)
	}
	return parsed, nil
}

// rowOf reads an image's path below root. It returns false for one that lies outside the levels.
func (l levels) rowOf(root, path string) (row Row, subfolder string, fits bool) {
	names := strings.Split(strings.TrimPrefix(path, strings.TrimSuffix(root, "/")+"/"), "/")
	if len(names) <= len(l) {
		return row, "", false
	}
	var class []string
	for i, level := range l {
		switch name, _ := files.CutArchiveExtension(names[i]); level {
		case "class":
			class = append(class, name)
		case bySplitInName:
			if row.Split, name, fits = cutSplit(name); !fits {
				return row, "", false
			}
			class = append(class, name)
		case "group":
			row.Group += folded(name) + "/"
		case "split":
			if row.Split, fits = splitNamed(name); !fits {
				return row, "", false
			}
		}
	}
	if l == nil {
		class = []string{classInName(path)}
	}
	if len(names) > len(l)+1 {
		subfolder = names[len(l)]
	}
	row.Path, row.Classes = path, []string{strings.Join(class, "_")}
	return row, subfolder, row.Classes[0] != ""
}

// readFolders lists a folder by data.layout.
func (r *reader) readFolders(root string) (*Source, error) {
	root = filepath.Clean(root)
	if r.mode == AsStated {
		root = insideWrapper(root)
	}
	layout, _ := parseLevels(r.data.Layout) // checked before
	s := &Source{Path: root, root: root, labelsFrom: layout.describe()}
	images, err := r.imagesOfSource(s)
	if err != nil {
		return nil, err
	}
	grouped, inSubjects := r.groupBy() != "", 0
	for _, path := range images {
		if row, subfolder, fits := layout.rowOf(root, path); fits {
			if grouped && row.Group == "" {
				row.Group = Tidy(subfolder)
			}
			inSubjects += count(row.Group == "" && isSubject(subfolder))
			s.Rows, s.marksSplits = append(s.Rows, row), s.marksSplits || row.Split != Train
		}
	}
	switch {
	case len(images) == 0:
		return nil, fmt.Errorf("%s holds no images", root)
	case len(s.Rows) == 0:
		return nil, fmt.Errorf("%s has images but no class folders that fit the layout %s, such as %s", root, cmp.Or(r.data.Layout, byClass), images[0])
	case grouped && !slices.ContainsFunc(s.Rows, func(row Row) bool { return row.Group != "" }):
		return nil, schema.Errorf("data.group_by", "subfolder needs images at CLASS/GROUP/FILE, but %s has none", root)
	}
	if 2*inSubjects > len(s.Rows) {
		s.subjectsIn = bySubfolder
	}
	if s.marksSplits {
		s.splitsFrom = "its folders"
	}
	return s, r.decodeNames(s)
}

func (l levels) describe() string {
	switch layout := strings.Join(l, "/"); layout {
	case "":
		return "the file names"
	case byClass:
		return "the class folders"
	default:
		return "the " + strings.ToUpper(layout) + " folders"
	}
}

// imagesOfSource returns the images under a source, a folder at a time, but for folders that hold another source.
func (r *reader) imagesOfSource(s *Source) (images []string, err error) {
	found, err := files.List(s.root)
	if err != nil {
		return nil, err
	}
	folders, empty := found.Folders, []string{}
	for _, name := range found.Files {
		if _, isArchive := files.CutArchiveExtension(name); isArchive && len(found.Folders) == 0 {
			folders = append(folders, name)
		} else if path := filepath.Join(s.root, name); files.IsImage(path) {
			images = append(images, path)
		}
	}
	for _, name := range folders {
		folder := filepath.Join(s.root, name)
		if _, isSplit := splitNamed(name); isSplit && (files.IsWithin(r.data.Validation, folder) || files.IsWithin(r.data.Test, folder)) {
			continue
		}
		inside, err := files.ImagesUnder(folder)
		if err != nil {
			return nil, err
		}
		if images = append(images, inside...); len(inside) == 0 {
			empty = append(empty, name)
		}
	}
	if len(empty) > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("ignored %s without images in %s: %s", Counted(len(empty), "folder"), s.root, Some(empty)))
	}
	return images, nil
}

// insideWrapper returns the one folder that a zip was made from, if it has subfolders, or else root.
func insideWrapper(root string) string {
	if _, isArchive := files.CutArchiveExtension(root); isArchive {
		if found, _ := files.List(root); len(found.Folders) == 1 {
			inner := filepath.Join(root, found.Folders[0])
			if inside, _ := files.List(inner); len(inside.Folders) > 0 {
				return inner
			}
		}
	}
	return root
}

// legacyEncodings are those in which Windows writes the names in a zip, in the commonest locales.
var legacyEncodings = strings.Fields("cp850 windows-1252 gbk shift_jis euc-kr big5 cp866")

// decodeNames turns class names that are not UTF-8 into text, by data.encoding. Paths keep their bytes.
func (r *reader) decodeNames(s *Source) error {
	names := s.Classes()
	if all(names, utf8.ValidString) && (r.data.Encoding == "" || !r.hasLegacyNames) {
		return nil
	}
	r.hasLegacyNames = true // GBK can be valid UTF-8 by chance, so the other sources are decoded too
	decode := func(encoding string, names []string) []string {
		found, _ := table.Encoding(encoding) // checked before
		return mapped(names, func(name string) string {
			text, _ := found.NewDecoder().String(name) // what does not fit becomes U+FFFD
			return text
		})
	}
	isGarbled := func(name string) bool { return strings.ContainsRune(name, utf8.RuneError) }
	if r.data.Encoding != "" && !slices.ContainsFunc(decode(r.data.Encoding, names), isGarbled) {
		for i := range s.Rows {
			s.Rows[i].Classes = decode(r.data.Encoding, s.Rows[i].Classes)
		}
		return nil
	}
	d := doubt{cause: fmt.Sprintf("the class names in %s are not UTF-8 but in a legacy encoding, which the names do not tell", s.Path)}
	for _, encoding := range legacyEncodings {
		if decoded := decode(encoding, slices.DeleteFunc(slices.Clone(names), isASCII)); !slices.ContainsFunc(decoded, isGarbled) {
			d.offer(Some(decoded), "encoding", encoding)
		}
	}
	return d
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(letter rune) bool { return letter >= utf8.RuneSelf })
}
