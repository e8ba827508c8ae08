package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

// readLabels gives each row its classes, or nil if it has no label.
func (t *labelTable) readLabels(s *Source, taken []int, classes []string) error {
	known := classKeys(classes)
	columns, err := t.chooseLabelColumns(taken, known)
	if err != nil {
		return err
	}
	if err := t.checkForUnreadSplits(s, columns); err != nil {
		return err
	}
	s.subjectsIn = t.subjectColumn(columns)
	if t.hadPathRivals {
		s.remarks = append(s.remarks, fmt.Sprintf("images: its column %q", t.Header[t.paths]))
	}
	if len(t.otherLabels) > 0 {
		s.remarks = append(s.remarks, "data.y_col could also be "+Some(t.otherLabels))
	}
	if !t.Unnamed {
		s.keys.xCol = t.Header[t.paths]
	}
	if len(columns) > 1 && !all(columns, func(c column) bool { return c.filled == 0 || holdsNames(c) }) {
		if err := t.readOneHot(s, columns); err != nil {
			return err
		}
		return t.checkHasColumns(s, columns, classes)
	}
	s.keys.yCol, s.labelsFrom = joinedNames(columns), fmt.Sprintf("the column %q", columns[0].name)
	if len(columns) > 1 {
		s.labelsFrom = "the columns " + Some(mapped(columns, nameOfColumn))
	}
	cells := set{}
	for _, row := range t.Rows {
		for _, c := range columns {
			if cell := row.Cell(c.at); !isMissing(cell) || cell != "" && (known[ClassKey(cell)] || t.mode == AsStated) {
				cells.add(cell)
			}
		}
	}
	if t.mode != AsStated && !known["-"] && dashIsNoLabel(cells) {
		delete(cells, "-")
	}
	lists, err := t.readLists(s, columns[0].at, cells.sorted(), known)
	for i, row := range t.Rows {
		classes := lists[row.Cell(columns[0].at)]
		for _, c := range columns[1:] {
			classes = append(slices.Clip(classes), filter(lists[row.Cell(c.at)], func(class string) bool { return !slices.Contains(classes, class) })...)
		}
		s.Rows[i].Classes, s.MultiLabel = classes, s.MultiLabel || len(classes) > 1
	}
	return err
}

// dashIsNoLabel reports whether the other labels are words, and so no signs among which "-" could be one.
func dashIsNoLabel(cells set) bool {
	return len(cells) > 2 && all(cells.sorted(), func(cell string) bool { return cell == "-" || len(cell) > 1 && len(wordsIn(cell)) > 0 })
}

// checkHasColumns deals with a multi-label table that has no column for a class, and so does not say which images show it.
func (t *labelTable) checkHasColumns(s *Source, columns []column, classes []string) error {
	present := classKeys(mapped(columns, nameOfColumn))
	lacking := filter(classes, func(class string) bool { return !present[ClassKey(class)] })
	if !s.MultiLabel || len(lacking) == 0 || t.data.YCol != "" {
		return nil
	}
	d := doubt{cause: fmt.Sprintf("%s has no column for the label %s", t.path, Some(lacking))}
	if t.mode != ForModel { // some exports leave out of each split the classes that it lacks
		s.warnings = append(s.warnings, d.cause+", so none of its images counts as showing it")
		return nil
	}
	d.offer("none of its images shows it", "y_col", joinedNames(columns))
	return d
}

// readLists returns the classes that each distinct cell of a column stands for.
func (t *labelTable) readLists(s *Source, at int, cells []string, known set) (map[string][]string, error) {
	lists, open := map[string][]string{}, []string{}
	separator, multiLabel := t.data.LabelSeparator, t.data.ClassMode == config.MultiLabel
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
		if separator, err = t.chooseSeparator(t.Header[at], mapped(open, Tidy), known); err != nil {
			return nil, err
		}
	}
	for _, cell := range open {
		if lists[cell] = []string{cell}; !strings.EqualFold(separator, none) && !isWhole(cell) {
			lists[cell], s.keys.separator = partsOf(cell, separatorText(separator)), separator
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
func (t *labelTable) readOneHot(s *Source, columns []column) error {
	hasGap, writesZeros := make([]bool, len(t.Rows)), false
	for i, row := range t.Rows {
		for _, c := range columns {
			at := c.at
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
	s.labelsFrom = "the 0/1 columns " + Some(mapped(columns, nameOfColumn))
	if threeStates := filter(columns, func(c column) bool { return !c.isSwitch() }); len(threeStates) > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("%s has -1 beside 0 in %s, and both were read as 0", t.path, Some(mapped(threeStates, nameOfColumn))))
	}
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
