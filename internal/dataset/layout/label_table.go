package layout

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
	// otherLabels are the columns that could have been the labels as well, for the summary.
	otherLabels []string
	// hadPathRivals says that another column names images too.
	hadPathRivals bool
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

// joinSheets makes one table of a workbook whose sheets have one header, and are named after splits or are numbered parts.
func joinSheets(sheets []*table.Table) (*table.Table, error) {
	sheets = narrowed(sheets, func(s *table.Table) bool { return len(s.Rows) > 0 && len(s.Header) > 1 })
	if len(sheets) == 1 {
		return sheets[0], nil
	}
	names := mapped(sheets, func(s *table.Table) string { return s.Sheet })
	areSplits := all(names, isSplitName)
	joined, firstSheet, overlap := &table.Table{Header: sheets[0].Header}, map[string]string{}, false
	if areSplits {
		joined.Header = append([]string{"split"}, joined.Header...)
	}
	for _, s := range sheets {
		for _, row := range s.Rows {
			text := strings.Join(row.Cells, "\n")
			firstSheet[text] = cmp.Or(firstSheet[text], s.Sheet)
			overlap = overlap || firstSheet[text] != s.Sheet // as versions of one table do
			if areSplits {
				row.Cells = append([]string{s.Sheet}, row.Cells...)
			}
			joined.Rows = append(joined.Rows, row)
		}
		joined.Err = cmp.Or(joined.Err, s.Err)
	}
	areParts := areSerial(names) && all(names, hasDigit) && !overlap
	if (areSplits || areParts) && all(sheets, func(s *table.Table) bool { return slices.Equal(s.Header, sheets[0].Header) }) {
		return joined, nil
	}
	return nil, fmt.Errorf("%w (%s); name them train, validation and test under one header, or hide all but one", errSeveralSheets, Some(names))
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
	if err := t.checkQuotes(); err != nil {
		return nil, err
	}
	t.setRemarksAside(s)
	s.Rows = mapped(t.Rows, func(row table.Row) Row { return Row{Path: row.Cell(t.paths), Split: t.role} })
	taken, err := t.readSplits(s)
	if err != nil {
		return nil, err
	}
	taken = append(taken, t.paths)
	if group := t.groupBy(); group != "" && !strings.EqualFold(group, bySubfolder) {
		at, err := t.statedColumn("group_by", group)
		if err != nil {
			return nil, err
		}
		for i, row := range t.Rows {
			if !isMissing(row.Cell(at)) {
				s.Rows[i].Group = folded(row.Cell(at))
			}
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

// checkQuotes refuses a cell that has other rows in it, as when two stray quotes pair up.
func (t *labelTable) checkQuotes() error {
	for _, row := range t.Rows {
		for _, cell := range row.Cells {
			_, later, _ := strings.Cut(cell, "\n")
			for line := range strings.Lines(later) {
				for _, separator := range []string{",", ";", "\t"} {
					if cells := strings.Split(line, separator); len(cells) == len(t.Header) && len(cells) > 1 && t.namesImage(strings.TrimSpace(cells[t.paths])) {
						return fmt.Errorf("%s: line %d: a quote is left open, and takes in the row of %s", t.path, row.Line, strings.TrimSpace(cells[t.paths]))
					}
				}
			}
		}
	}
	return nil
}

// setRemarksAside takes out a first or last row of units or totals, whose cells would hide what the columns hold.
func (t *labelTable) setRemarksAside(s *Source) {
	for _, fromEnd := range []bool{false, true} {
		at := count(fromEnd) * (len(t.Rows) - 1)
		if name := t.Rows[at].Cell(t.paths); len(t.Rows) > 2 && name != "" && !strings.ContainsAny(name, "./0123456789") && !t.namesImage(name) {
			missing, _ := t.speller.find(t.root, name)
			s.Missing, t.Rows = append(s.Missing, missing), slices.Delete(t.Rows, at, at+1)
		}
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
		case row.Split == noSplit:
			s.unsplit = append(s.unsplit, cmp.Or(paths[i], row.Path))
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
