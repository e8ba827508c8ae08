package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

// splitSwitches are the columns that hold an image out by a 1 or a 0, with the split of each.
var splitSwitches = map[string][2]Split{
	"is_valid": {Train, Validation}, "is_val": {Train, Validation}, "is_validation": {Train, Validation},
	"is_test": {Train, Test}, "is_train": {Test, Train}, "is_training": {Test, Train}, "is_training_image": {Test, Train},
}

// splitReader returns how to read the splits in a column.
func (t *labelTable) splitReader(at int) func(cell string) (Split, error) {
	for name, splits := range splitSwitches {
		if table.Column(t.Header[at:at+1], name) == 0 {
			return func(cell string) (Split, error) {
				on, isSwitch := switchIn(cell)
				switch {
				case cell == "":
					return Train, nil
				case !isSwitch:
					return 0, fmt.Errorf("%s is true or false, got %q", t.Header[at], cell)
				case on:
					return splits[1], nil
				}
				return splits[0], nil
			}
		}
	}
	return func(cell string) (Split, error) {
		split, known := splitNamed(cell)
		if !known && cell != "" {
			return 0, fmt.Errorf("a split is train, validation or test, got %q; data.split_col: none ignores the column", cell)
		}
		return split, nil
	}
}

// splitColumns returns the columns that tell splits: one called split, then those like is_valid or full of their names.
func (t *labelTable) splitColumns() (columns []int) {
	if at := table.Column(t.Header, "split"); at >= 0 {
		columns = append(columns, at)
	}
	for at, name := range t.Header {
		read, seen := t.splitReader(at), map[Split]bool{}
		if t.mode != AsStated && table.Column([]string{name}, labelHeaders...) < 0 && all(t.Rows, func(row table.Row) bool {
			split, err := read(row.Cell(at))
			seen[split] = seen[split] || row.Cell(at) != ""
			return err == nil && at != t.paths
		}) && (seen[Train] || seen[Validation] || seen[Test]) && !slices.Contains(columns, at) {
			columns = append(columns, at)
		}
	}
	return columns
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
