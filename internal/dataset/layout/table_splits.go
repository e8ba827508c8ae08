package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

// noSplit is that of a row whose cell names none.
const noSplit = splitCount

// splitHeaderWords head a column of splits.
var splitHeaderWords = words("split splits partition subset set usage phase")

// splitOfSwitch returns the split that a 1 stands for under a header such as is_valid, is_training_img or test.
func splitOfSwitch(header string) (split Split, saysIs, found bool) {
	split, rest, found := splitIn(header)
	return split, rest == "is", found && (rest == "is" || rest == "")
}

// splitInCell reads a cell of a column of splits. An empty one is for training.
func (t *labelTable) splitInCell(at int, cell string) Split {
	marked, _, hasSwitches := splitOfSwitch(t.Header[at])
	on, isSwitch := switchIn(cell)
	switch {
	case cell == "":
		return Train
	case hasSwitches && isSwitch && on:
		return marked
	case hasSwitches && isSwitch && marked == Train:
		return Test
	case hasSwitches && isSwitch:
		return Train
	}
	if split, isSplit := splitNamed(cell); isSplit {
		return split
	}
	return noSplit
}

// tellsSplits reports whether a column is meant to, by its header or its values, even if some of those are odd.
func (t *labelTable) tellsSplits(at int) bool {
	c := t.describe(at)
	if _, saysIs, found := splitOfSwitch(c.name); found && saysIs {
		return c.filled > 0
	}
	seen, named := map[Split]bool{}, map[string]bool{}
	for cell := range c.values {
		if split, isSplit := splitNamed(cell); isSplit {
			seen[split], named[cell] = true, true
		}
	}
	rows := len(filter(t.Rows, func(row table.Row) bool { return named[row.Cell(at)] }))
	hasHeader := mentions(c.name, splitHeaderWords) && madeOf(c.name, splitHeaderWords, containerWords)
	isCoded := hasHeader && mentions(c.name, words("split partition")) && len(c.values) > 1 && len(c.values) <= int(splitCount)
	return isCoded || rows > 0 && (rows == c.filled || hasHeader || len(seen) > 1 && 4*rows >= c.filled)
}

// splitColumns returns the columns that tell splits: one called split, then those like is_valid or with their names.
func (t *labelTable) splitColumns() (columns []int) {
	called := table.Column(t.Header, "split")
	if called >= 0 {
		columns = append(columns, called)
	}
	for at, name := range t.Header {
		holdsLabels := table.Column([]string{name}, append(strings.Split(t.data.YCol, ","), labelHeaders...)...) >= 0 && name != ""
		if t.mode != AsStated && at != called && at != t.paths && !holdsLabels && t.tellsSplits(at) {
			columns = append(columns, at)
		}
	}
	return columns
}

// readSplits gives the rows the splits in the stated column or else in those found, and returns the columns to keep out of the labels.
func (t *labelTable) readSplits(s *Source) (taken []int, err error) {
	taken, stated := t.splitColumns(), t.data.SplitCol
	columns, isCalledSplit := taken, len(taken) > 0 && taken[0] == table.Column(t.Header, "split")
	switch {
	case strings.EqualFold(stated, none), stated == "" && len(columns) == 0:
		return taken, nil
	case stated != "":
		at, err := t.statedColumn("split_col", stated)
		if err != nil && t.path == t.data.Train {
			return nil, err
		} else if err != nil {
			return taken, nil
		}
		taken, columns = append(taken, at), []int{at}
	case isCalledSplit:
		columns = columns[:1]
	}
	splits, err := t.splitsIn(columns)
	if err != nil {
		return nil, err
	}
	if stated == "" && !isCalledSplit && (t.clashes(splits) || !slices.Contains(splits, Train)) {
		return taken, nil
	}
	for i, split := range splits {
		s.marksSplits = s.marksSplits || split == Validation || split == Test
		if split == noSplit {
			s.Rows[i].Split = noSplit
		}
	}
	if s.marksSplits {
		for i, split := range splits {
			s.Rows[i].Split = split
		}
		s.splitsFrom = "its columns " + Some(mapped(columns, func(at int) string { return t.Header[at] }))
		if len(columns) == 1 {
			s.splitsFrom, s.keys.splitCol = fmt.Sprintf("its column %q", t.Header[columns[0]]), t.Header[columns[0]]
		}
	}
	return taken, nil
}

// splitsIn returns each row's split. Columns such as is_valid and is_test are read together, and others must agree.
func (t *labelTable) splitsIn(columns []int) ([]Split, error) {
	splits, err := t.splitsInColumn(columns[0])
	areSwitches := all(columns, func(at int) bool {
		_, saysIs, _ := splitOfSwitch(t.Header[at])
		return saysIs
	})
	for _, at := range columns[1:] {
		other, otherErr := t.splitsInColumn(at)
		switch err = cmp.Or(err, otherErr); {
		case err != nil || slices.Equal(splits, other):
		case areSwitches:
			for i, row := range t.Rows {
				splits[i] = max(splits[i], other[i])
				if on := slices.IndexFunc(columns, func(at int) bool { return onesIn(row, []column{{at: at}}) > 0 }); on >= 0 {
					splits[i] = t.splitInCell(columns[on], "1")
				}
			}
		default:
			d := doubt{cause: t.path + " has several columns of splits, and they differ"}
			d.offer("the splits are drawn", "split_col", none)
			for _, at := range columns {
				d.offer("this one gives them", "split_col", t.Header[at])
			}
			return nil, d
		}
	}
	return splits, err
}

// splitsInColumn refuses a cell that names no split, unless the column is stated and also has training rows.
func (t *labelTable) splitsInColumn(at int) ([]Split, error) {
	splits := mapped(t.Rows, func(row table.Row) Split { return t.splitInCell(at, row.Cell(at)) })
	odd := slices.Index(splits, noSplit)
	isUsable := t.mode != AsStated && slices.ContainsFunc(t.Rows, func(row table.Row) bool {
		return row.Cell(at) != "" && t.splitInCell(at, row.Cell(at)) == Train
	})
	if odd < 0 || isUsable && t.data.SplitCol != "" {
		return splits, nil
	}
	rule := "a split is train, validation or test"
	if _, _, hasSwitches := splitOfSwitch(t.Header[at]); hasSwitches {
		rule = t.Header[at] + " is true or false"
	}
	d := doubt{cause: fmt.Sprintf("%s: line %d: %s, got %q in the column %q", t.path, t.Rows[odd].Line, rule, t.Rows[odd].Cell(at), t.Header[at])}
	if isUsable {
		d.offer("such rows are left out", "split_col", t.Header[at])
	}
	d.offer("the column is ignored", "split_col", none)
	return splits, d
}

// checkForUnreadSplits doubts a column of zeros and ones that is named like a split, and is not one of the labels.
func (t *labelTable) checkForUnreadSplits(s *Source, labels []column) error {
	for at, name := range t.Header {
		if !isSplitName(name) || len(labels) > 1 || at == labels[0].at || s.marksSplits || t.data.SplitCol != "" || t.mode == AsStated {
			continue
		}
		if c := t.describe(at); c.isSwitch() && c.ones > 0 && c.ones < c.filled {
			d := doubt{cause: fmt.Sprintf("the column %q of %s may give a split", name, t.path)}
			d.offer("it does", "split_col", name)
			d.offer("it is ignored", "split_col", none)
			return d
		}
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
