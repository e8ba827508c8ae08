package layout

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

// labelTable is a table that names images.
type labelTable struct {
	*table.Table
	*locator
	path  string
	role  Split // the split that it is taken to be for, where a name fits images of several
	paths int   // the column of the images' names
	// named says that its header, or a key, leaves no doubt that it holds labels. It is set by [labelTable.source].
	named bool
}

// tableKeys are the keys of the data section that were worked out for a table.
type tableKeys struct{ xCol, yCol, splitCol, separator string }

// openTable reads a table and finds the column that names images under a folder, by default its own.
func (r *reader) openTable(path, folder string, role Split) (*labelTable, error) {
	t := &labelTable{path: path, role: role, locator: &locator{reader: r, table: path, root: cmp.Or(folder, filepath.Dir(path))}}
	if named, _, found := splitIn(stemOf(path)); found {
		t.role = named
	}
	options := table.Options{Paths: pathHeaders, Labels: labelHeaders, Encoding: r.data.Encoding, NamesImage: t.namesImage}
	if r.data.XCol != "" {
		options.Paths = []string{r.data.XCol}
	}
	if r.data.YCol != "" {
		options.Labels = []string{r.data.YCol}
	}
	sheets, err := table.Read(path, options)
	if err == nil {
		t.Table, err = joinSheets(sheets)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(t.Rows) == 0 {
		return nil, fmt.Errorf("%s: %w", path, cmp.Or(t.Err, errors.New("has no rows under its header")))
	}
	if t.paths, err = t.choosePathColumn(); err != nil {
		return nil, err
	}
	if t.paths < 0 {
		return nil, t.noneExists(max(0, table.Column(t.Header, pathHeaders...)))
	}
	return t, nil
}

func (t *labelTable) noneExists(column int) error {
	example, _ := t.speller.find(t.root, t.Rows[0].Cell(column))
	return fmt.Errorf("%s: none of its files exists, such as %s; data.directory says where relative paths start, and data.x_col names their column", t.path, example)
}

func (t *labelTable) namesImage(cell string) bool {
	const longestPath = 4096
	if len(cell) > longestPath {
		return false
	}
	found := t.candidates(cell)
	return len(found) > 0 && files.IsImage(found[0])
}

var errSeveralSheets = errors.New("has several sheets of labels")

// joinSheets makes one table of a workbook whose sheets are named after splits.
func joinSheets(sheets []*table.Table) (*table.Table, error) {
	if filled := filter(sheets, func(s *table.Table) bool { return len(s.Rows) > 0 && len(s.Header) > 1 }); len(filled) > 0 {
		sheets = filled
	}
	if len(sheets) == 1 {
		return sheets[0], nil
	}
	joined := &table.Table{Header: append([]string{"split"}, sheets[0].Header...)}
	for _, s := range sheets {
		if _, isSplit := splitNamed(s.Sheet); !isSplit || !slices.Equal(s.Header, sheets[0].Header) {
			return nil, fmt.Errorf("%w (%s); name them train, validation and test under one header, or hide all but one", errSeveralSheets,
				Some(mapped(sheets, func(s *table.Table) string { return s.Sheet })))
		}
		for _, row := range s.Rows {
			joined.Rows = append(joined.Rows, table.Row{Line: row.Line, Cells: append([]string{s.Sheet}, row.Cells...)})
		}
		joined.Err = cmp.Or(joined.Err, s.Err)
	}
	return joined, nil
}

// source reads the table's rows. classes are those that it is expected to have, if they are known.
func (t *labelTable) source(classes []string) (*Source, error) {
	s := &Source{Path: t.path, root: t.root, IsTable: true}
	if t.Err != nil {
		t.named = table.Column(t.Header, labelHeaders...) >= 0
		return nil, fmt.Errorf("%s: %w", t.path, t.Err)
	}
	if t.IsLegacy && t.data.Encoding == "" {
		s.warnings = append(s.warnings, fmt.Sprintf("%s is not UTF-8, and was read as %s; data.encoding names another encoding", t.path, table.UsualEncoding))
	}
	s.Rows = mapped(t.Rows, func(row table.Row) Row { return Row{Path: row.Cell(t.paths), Split: t.role} })
	taken := append(t.splitColumns(), t.paths)
	if err := t.readSplits(s); err != nil {
		return nil, err
	}
	if group := t.data.GroupBy; group != "" && !strings.EqualFold(group, bySubfolder) {
		at, err := t.statedColumn("group_by", group)
		if err != nil {
			return nil, err
		}
		for i, row := range t.Rows {
			s.Rows[i].Group = folded(row.Cell(at))
		}
		taken = append(taken, at)
	}
	labelsErr := t.readLabels(s, taken, classes)
	if labelsErr != nil && !errors.Is(labelsErr, errNoLabelColumn) {
		return nil, labelsErr
	}
	if err := t.findImages(s, labelsErr); err != nil {
		return nil, err
	}
	if !s.marksSplits {
		t.readSplitFolders(s)
	}
	return s, t.mergeRepeats(s)
}

func (t *labelTable) readSplits(s *Source) (err error) {
	at, stated := -1, t.data.SplitCol
	switch columns := t.splitColumns(); {
	case strings.EqualFold(stated, none):
	case stated != "":
		if at, err = t.statedColumn("split_col", stated); err != nil && t.path == t.data.Train {
			return err
		}
	case len(columns) > 0:
		at = columns[0]
	}
	if at < 0 {
		return nil
	}
	read, splits := t.splitReader(at), make([]Split, len(t.Rows))
	for i, row := range t.Rows {
		if splits[i], err = read(row.Cell(at)); err != nil {
			return fmt.Errorf("%s: line %d: %w", t.path, row.Line, err)
		}
	}
	if stated == "" && table.Column(t.Header, "split") != at && (t.clashes(splits) || !slices.Contains(splits, Train)) {
		return nil
	}
	if s.marksSplits = slices.ContainsFunc(splits, func(split Split) bool { return split != Train }); s.marksSplits {
		for i, split := range splits {
			s.Rows[i].Split = split
		}
		s.splitsFrom, s.keys.splitCol = fmt.Sprintf("its column %q", t.Header[at]), t.Header[at]
	}
	return nil
}

// clashes reports whether the config draws a split that these would give. It then has its way.
func (t *labelTable) clashes(splits []Split) bool {
	return t.data.ValidationSplit > 0 && slices.Contains(splits, Validation) || t.data.TestSplit > 0 && slices.Contains(splits, Test)
}

// readSplitFolders gives each row the split of its image's folder, if one table labels the images of several splits.
func (t *labelTable) readSplitFolders(s *Source) {
	for i := range s.Rows {
		s.Rows[i].Split = Train
	}
	if _, _, isForOne := splitIn(stemOf(t.path)); isForOne || t.mode == AsStated || t.data.SplitCol != "" || len(t.splitColumns()) > 0 {
		return
	}
	splits := make([]Split, len(s.Rows))
	for i, row := range s.Rows {
		if splits[i] = t.splitOf(row.Path, splitCount); splits[i] == splitCount {
			return
		}
	}
	if slices.Contains(splits, Train) && slices.Max(splits) > Train && !t.clashes(splits) {
		for i, split := range splits {
			s.Rows[i].Split = split
		}
		s.marksSplits, s.splitsFrom = true, "the images' folders"
	}
}

// findImages turns the rows' paths into those of files, and drops the rows without a label or an image.
// If the table has no labels, which labelsErr says, it may still list images in class folders.
func (t *labelTable) findImages(s *Source, labelsErr error) error {
	paths, err := t.choose(mapped(s.Rows, func(row Row) []string { return t.candidates(row.Path) }), s.Rows, t.Rows)
	if err != nil {
		return err
	}
	rows := s.Rows[:0]
	for i, row := range s.Rows {
		if labelsErr != nil && paths[i] != "" {
			row.Classes = []string{filepath.Base(filepath.Dir(paths[i]))}
		}
		switch {
		case row.Path == "" && row.Classes != nil:
			return fmt.Errorf("%s: line %d: a row needs a path, and has only the label %q", t.path, t.Rows[i].Line, strings.Join(row.Classes, ","))
		case row.Path == "":
		case row.Classes == nil && labelsErr == nil:
			s.unlabelled = append(s.unlabelled, cmp.Or(paths[i], row.Path))
		case paths[i] == "":
			missing, _ := t.speller.find(t.root, row.Path)
			s.Missing = append(s.Missing, missing)
		default:
			if row.Path = paths[i]; strings.EqualFold(t.data.GroupBy, bySubfolder) {
				row.Group = filepath.Dir(row.Path)
			}
			rows = append(rows, row)
		}
	}
	s.Rows = rows
	if labelsErr != nil {
		s.labelsFrom = labelsFromFolders
		if classes := s.Classes(); len(classes) < 2 || slices.ContainsFunc(classes, isNoClass) || t.mode == AsStated {
			return labelsErr
		}
	}
	switch {
	case len(rows) == 0 && len(s.Missing) > 0:
		return t.noneExists(t.paths)
	case len(rows) == 0:
		return fmt.Errorf("%s %w: %s is empty", t.path, errNoLabelColumn, s.labelsFrom)
	}
	return nil
}

const labelsFromFolders = "the class folders of the images"

func isNoClass(folder string) bool {
	split, isSplit := splitNamed(folder)
	return isContainer(folder) || isSplit && split != Train
}

// readLabels gives each row its classes, or nil if it has no label.
func (t *labelTable) readLabels(s *Source, taken []int, classes []string) error {
	known := classKeys(classes)
	columns, named, err := t.chooseLabelColumns(taken, known)
	if t.named = named; err != nil {
		return err
	}
	if !t.Unnamed {
		s.keys.xCol = t.Header[t.paths]
	}
	if len(columns) > 1 {
		return t.readOneHot(s, columns)
	}
	at := columns[0]
	s.keys.yCol, s.labelsFrom = t.Header[at], fmt.Sprintf("the column %q", t.Header[at])
	cells := set{}
	for _, row := range t.Rows {
		if cell := row.Cell(at); !isMissing(cell) || cell != "" && (known[ClassKey(cell)] || t.mode == AsStated) {
			cells.add(cell)
		}
	}
	lists, err := t.readLists(s, at, cells.sorted(), known)
	for i, row := range t.Rows {
		s.Rows[i].Classes = lists[row.Cell(at)]
	}
	return err
}

// readLists returns the classes that each distinct cell of a column stands for.
func (t *labelTable) readLists(s *Source, at int, cells []string, known set) (map[string][]string, error) {
	lists, open := map[string][]string{}, []string{}
	separator, multiLabel := strings.ToLower(t.data.LabelSeparator), t.data.ClassMode == config.MultiLabel
	if separator == "" && (t.mode == AsStated || t.isNamedAfterFolders(at)) || t.data.ClassMode != "" && !multiLabel && separator == "" {
		separator = none
	}
	for _, cell := range cells {
		if parts, isList := bracketed(cell); isList && !known[ClassKey(cell)] && t.mode != AsStated {
			lists[cell] = append([]string{}, parts...)
		} else {
			open = append(open, cell)
		}
	}
	isWhole := func(cell string) bool { return known[ClassKey(cell)] }
	if separator == "" {
		separator = separatorAmong(open, known)
	}
	if separator == "" {
		var err error
		if separator, err = chooseSeparator(fmt.Sprintf("the column %q of %s", t.Header[at], t.path), mapped(open, Tidy), known, multiLabel); err != nil {
			return nil, err
		}
	}
	for _, cell := range open {
		if lists[cell] = []string{cell}; separator != none && !isWhole(cell) {
			lists[cell], s.keys.separator = partsOf(cell, cmp.Or(separatorNames[separator], separator)), separator
		}
	}
	for cell, parts := range lists {
		if t.mode != AsStated {
			lists[cell] = mapped(parts, withoutZeroFraction)
		}
	}
	fromVectors(lists)
	for _, parts := range lists {
		s.MultiLabel = s.MultiLabel || len(parts) > 1
	}
	if s.MultiLabel = s.MultiLabel || multiLabel; s.MultiLabel {
		s.labelsFrom = "the lists in " + s.labelsFrom
		return lists, nil
	}
	for cell, parts := range lists {
		if len(parts) == 0 {
			delete(lists, cell)
		}
	}
	return lists, nil
}

// isNamedAfterFolders reports whether each label is the name of a folder in its row's path, and so no list.
func (t *labelTable) isNamedAfterFolders(at int) bool {
	return all(t.Rows, func(row table.Row) bool { return strings.Contains("/"+row.Cell(t.paths), "/"+row.Cell(at)+"/") })
}

// readOneHot reads a column for each class. A row of zeros has no label, unless other rows have several.
func (t *labelTable) readOneHot(s *Source, columns []int) error {
	for i, row := range t.Rows {
		for _, at := range columns {
			on, isSwitch := switchIn(row.Cell(at))
			switch {
			case !isSwitch && !isMissing(row.Cell(at)):
				return t.notASwitch(row, at)
			case madeOf(t.Header[at], words("unlabeled unlabelled")): // Roboflow's
			case on:
				s.Rows[i].Classes = append(s.Rows[i].Classes, t.Header[at])
			case isSwitch && s.Rows[i].Classes == nil:
				s.Rows[i].Classes = []string{}
			}
		}
		s.MultiLabel = s.MultiLabel || len(s.Rows[i].Classes) > 1
	}
	s.MultiLabel = s.MultiLabel || t.data.ClassMode == config.MultiLabel
	unlabelled := table.Column(t.Header, "unlabeled", "unlabelled")
	for i, row := range s.Rows {
		if marked, _ := switchIn(t.Rows[i].Cell(unlabelled)); len(row.Classes) == 0 && (!s.MultiLabel || marked) {
			s.Rows[i].Classes = nil
		}
	}
	s.labelsFrom = "the 0/1 columns " + Some(mapped(columns, func(at int) string { return t.Header[at] }))
	return nil
}

// mergeRepeats deals with images that have several rows: one for each label, or for each box around an object.
func (t *labelTable) mergeRepeats(s *Source) error {
	first, merged, mixed := map[string]int{}, []Row{}, set{}
	for _, row := range s.Rows {
		at, seen := first[row.Path]
		if !seen || merged[at].Split != row.Split {
			first[row.Path], merged = len(merged), append(merged, row)
		} else if !all(row.Classes, setOf(merged[at].Classes...).has) {
			merged[at].Classes = slices.Concat(merged[at].Classes, row.Classes)
			mixed.add(row.Path)
		}
	}
	hasBoxes := slices.ContainsFunc(t.Header, func(name string) bool { return mentions(name, boxWords) }) || table.Column(t.Header, "x_min", "x1") >= 0
	const rare = 20 // one in so many images under two labels is taken for mistakes, which the audit reports
	switch {
	case t.mode == AsStated:
	case s.MultiLabel || hasBoxes && len(mixed) == 0:
		s.Rows = merged
	case t.data.ClassMode == "" && len(mixed) > 1 && rare*len(mixed) > len(merged):
		d := doubt{cause: fmt.Sprintf("%s gives %s different labels on several rows, such as %s", t.path, Counted(len(mixed), "image"), mixed.sorted()[0])}
		if hasBoxes {
			d.cause += ", as a set for object detection does"
		}
		d.offer("an image has all its labels", "class_mode", config.MultiLabel)
		d.offer("each row is an example of one class", "class_mode", "categorical")
		return d
	}
	return nil
}

// noteTableKeys states the keys that were worked out, where they are the same for all tables.
func (r *reader) noteTableKeys(sources []*Source) {
	tables := filter(sources, func(s *Source) bool { return s.IsTable })
	note := func(key *string, of func(tableKeys) string) {
		if values := slices.Compact(mapped(tables, func(s *Source) string { return of(s.keys) })); len(values) == 1 && r.mode != AsStated {
			*key = cmp.Or(*key, values[0])
		}
	}
	note(&r.data.XCol, func(k tableKeys) string { return k.xCol })
	note(&r.data.YCol, func(k tableKeys) string { return k.yCol })
	note(&r.data.SplitCol, func(k tableKeys) string { return k.splitCol })
	note(&r.data.LabelSeparator, func(k tableKeys) string { return k.separator })
}
