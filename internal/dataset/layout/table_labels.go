package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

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
// Then a row with a gap has none, if the table writes its zeros.
func (t *labelTable) readOneHot(s *Source, columns []int) error {
	hasGap, writesZeros := make([]bool, len(t.Rows)), false
	for i, row := range t.Rows {
		for _, at := range columns {
			on, isSwitch := switchIn(row.Cell(at))
			hasGap[i], writesZeros = hasGap[i] || !isSwitch, writesZeros || isSwitch && !on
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
		if marked, _ := switchIn(t.Rows[i].Cell(unlabelled)); len(row.Classes) == 0 && (!s.MultiLabel || marked) || s.MultiLabel && writesZeros && hasGap[i] {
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
