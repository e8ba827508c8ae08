package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

var errNoLabelColumn = errors.New("has no column of labels")

// labelChoice is the columns of a table that may hold its labels.
type labelChoice struct {
	*labelTable
	classes   set      // the keys of those that are known
	free      []column // all that have no other use
	switches  []column // of zeros and ones
	plausible []column // the others whose values repeat
}

// chooseLabelColumns returns the column of labels or, for a one-hot table, one for each class. It sets t.named and t.otherLabels.
func (t *labelTable) chooseLabelColumns(taken []int, classes set) ([]column, error) {
	if t.named = true; t.data.YCol != "" {
		return t.statedLabelColumns()
	}
	l := labelChoice{labelTable: t, classes: classes}
	for at, name := range t.Header {
		if slices.Contains(taken, at) || name == "" {
			continue
		}
		c := t.describe(at)
		switch l.free = append(l.free, c); {
		case c.isSwitch() && c.filled > 0 && !t.Unnamed:
			l.switches = append(l.switches, c)
		case c.couldBeLabels() && (!mentions(name, measureWords) || mentions(name, likelyLabelWords)):
			l.plausible = append(l.plausible, c)
		}
	}
	chosen, err := l.choose()
	switch {
	case err != nil || t.mode == AsStated:
		return chosen, err
	case len(chosen) > 1:
		return chosen, l.checkOneHot(chosen)
	}
	others := filter(l.plausible, func(c column) bool { return !holdsSubjects(c) && !t.correspond(c, chosen[0]) })
	t.otherLabels = mapped(others, nameOfColumn)
	return chosen, l.checkRivals(chosen[0], others)
}

func (t *labelTable) statedLabelColumns() (columns []column, err error) {
	names := []string{t.data.YCol}
	if _, err := t.statedColumn("y_col", t.data.YCol); err != nil {
		names = strings.Split(t.data.YCol, ",")
	}
	for _, name := range names {
		at, err := t.statedColumn("y_col", name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, t.describe(at))
	}
	return columns, nil
}

// choose goes by the known classes, then by a usual header, and last by what the columns hold.
func (l labelChoice) choose() ([]column, error) {
	own := filter(l.switches, func(c column) bool { return l.classes[ClassKey(c.name)] })
	if l.mode != AsStated && len(own) > 1 && (len(own) == len(l.classes) || len(own) == len(l.switches)) {
		if !l.hasOneEach(own) && l.hasAtMostOne(l.switches) { // so that the images of other classes are not taken for unlabelled
			return l.switches, nil
		}
		return own, nil
	}
	usual, fitting := table.Column(l.Header, labelHeaders...), filter(l.free, l.fitsClasses)
	switch {
	case usual >= 0 && (l.mode == AsStated || len(fitting) != 1 || l.describe(usual).mentionsAny(l.classes)):
		isSwitch := slices.ContainsFunc(l.switches, func(c column) bool { return c.at == usual })
		if l.mode != AsStated && isSwitch && l.isOneHot(l.switches) {
			return l.switches, nil
		}
		return []column{l.describe(usual)}, nil
	case len(fitting) == 1 && !fitting[0].isSwitch():
		return fitting, nil
	case len(l.free) == 1 && len(l.free[0].values) > 0 && (l.free[0].couldBeLabels() || len(l.Rows) < 10) && !madeOf(l.free[0].name, measureWords):
		l.named = l.Unnamed || mentions(l.free[0].name, likelyLabelWords)
		return l.free, nil
	}
	return l.chooseByContent()
}

func (l labelChoice) fitsClasses(c column) bool {
	return len(c.values) > 0 && all(c.values.sorted(), func(cell string) bool { return l.classes[ClassKey(cell)] })
}

// isOneHot reports whether three or more columns have a single one in each row, which is no chance.
func (l labelChoice) isOneHot(columns []column) bool {
	return len(columns) > 2 && l.hasOneEach(columns)
}

func isNamedLikeLabels(c column) bool {
	return mentions(c.name, likelyLabelWords) && madeOf(c.name, likelyLabelWords, words("id name names idx code image ground true"))
}

func (l labelChoice) chooseByContent() ([]column, error) {
	possible := slices.Concat(l.plausible, l.switches)
	likely := filter(possible, isNamedLikeLabels)
	if err := l.checkAlmostSwitches(len(likely) > 0); err != nil {
		return nil, err
	}
	isReport := len(filter(l.free, column.isMeasurement)) > 1 // whose one column of words may be a verdict on them
	onlySwitches := len(l.switches) > 1 && len(l.plausible) == 0
	if l.isOneHot(l.switches) || onlySwitches && (!isReport || l.hasOneEach(l.switches)) {
		return l.switches, nil
	}
	l.named = len(likely) > 0
	for _, candidates := range [][]column{likely, possible} {
		if len(candidates) == 0 || isReport && !l.named || !all(candidates[1:], func(c column) bool { return l.correspond(c, candidates[0]) }) {
			continue
		}
		// Numbers are the codes of the words beside them, but two kinds of words are two readings.
		if worded := narrowed(candidates, column.hasWords); len(worded) == 1 || l.named {
			return worded[:1], nil
		}
	}
	if len(possible) == 0 {
		return nil, fmt.Errorf("%s %w among %s; data.y_col names one", l.path, errNoLabelColumn, Some(l.Header))
	}
	return nil, l.doubtAmong(l.switches, possible)
}

// doubtAmong offers some columns of zeros and ones together, and other columns each alone.
func (l labelChoice) doubtAmong(together, alone []column) doubt {
	d := doubt{cause: l.path + " has columns that may hold the labels, and their headers do not settle which"}
	if len(together) > 1 {
		d.offer("a class for each of these columns", "y_col", joinedNames(together))
	}
	if alike := filter(alone, func(c column) bool { return holdsNames(c) && sharesValues(c, alone[0]) }); len(alike) > 1 {
		d.offer("an image has the labels in all of these", "y_col", joinedNames(alike))
	}
	for _, c := range filter(alone, func(c column) bool { return len(c.values) > 1 }) {
		d.offer(Some(c.values.sorted()), "y_col", c.name)
	}
	return d
}

func joinedNames(columns []column) string { return strings.Join(mapped(columns, nameOfColumn), ",") }

// holdsNames reports whether a column, read with others, gives each row a label and is no class itself.
func holdsNames(c column) bool {
	return !c.isAlmostSwitch() && (c.hasWords() || mentions(c.name, likelyLabelWords))
}

// sharesValues reports whether at least half of a column's values are also in another.
func sharesValues(c, other column) bool {
	return len(c.values) > 0 && 2*len(filter(c.values.sorted(), other.values.has)) >= len(c.values)
}

// checkRivals doubts a column that was chosen by its header, if another has as good a claim: a second
// opinion or a second label, a header that also speaks of labels, or a one-hot block that says something else.
func (l labelChoice) checkRivals(chosen column, others []column) error {
	isPlain := madeOf(chosen.name, words("label labels class target"))
	rivals := filter(others, func(c column) bool {
		return !l.fitsClasses(chosen) && (mentions(chosen.name, traitWords) || !isPlain && isNamedLikeLabels(c))
	})
	for _, c := range l.free {
		isSecond := mentions(c.name, likelyLabelWords) && !mentions(c.name, answerWords) && sharesValues(c, chosen) &&
			(c.hasWords() && !c.isSwitch() || slices.Equal(wordsIn(c.name), wordsIn(chosen.name)))
		if isSecond && !l.correspond(c, chosen) && !slices.ContainsFunc(rivals, func(rival column) bool { return rival.at == c.at }) {
			rivals = append(rivals, c)
		}
	}
	var block []column
	if !isPlain && !l.fitsClasses(chosen) && l.isOneHot(l.switches) && len(l.switches) != len(chosen.values) {
		block = l.switches
	}
	if len(rivals)+len(block) == 0 {
		return nil
	}
	return l.doubtAmong(block, append([]column{chosen}, rivals...))
}

// checkOneHot doubts columns that would be one-hot but for one of them, such as a mark for "verified".
func (l labelChoice) checkOneHot(columns []column) error {
	odd := slices.IndexFunc(l.Rows, func(row table.Row) bool { return onesIn(row, columns) > 1 })
	if odd < 0 || len(l.classes) > 0 || l.data.ClassMode == config.MultiLabel {
		return nil
	}
	for i, c := range columns {
		if onesIn(l.Rows[odd], columns[i:i+1]) == 0 {
			continue
		}
		if rest := slices.Delete(slices.Clone(columns), i, i+1); l.isOneHot(rest) {
			d := doubt{cause: fmt.Sprintf("%s has one class in each row but for the column %q, which may be a label or not", l.path, c.name)}
			d.offer("it is not", "y_col", joinedNames(rest))
			d.offer("it is, and an image has several", "y_col", joinedNames(columns))
			return d
		}
	}
	return nil
}

// checkAlmostSwitches refuses a column of zeros and ones with a few other cells, whose class would be lost.
// It passes over them if they are not among others of their kind, or may be counts.
func (l labelChoice) checkAlmostSwitches(hasLikelyLabels bool) error {
	block, amongSwitches := filter(l.free, column.isAlmostSwitch), len(l.switches) > 1
	if !amongSwitches && (len(block) < 2 || hasLikelyLabels || l.Unnamed) {
		return nil
	}
	for _, row := range l.Rows {
		for _, c := range block {
			cell := row.Cell(c.at)
			switch _, isSwitch := switchIn(cell); {
			case c.isSwitch(), isMissing(cell):
			case !isSwitch && (amongSwitches || !isWholeNumber(cell)):
				return l.notASwitch(row, c.at)
			case isSwitch && strings.HasPrefix(cell, "-") && all(block, func(c column) bool { return c.switches == c.filled }):
				d := doubt{cause: fmt.Sprintf("%s: line %d: the column %s has %s beside 0 and 1", l.path, row.Line, c.name, cell)}
				d.offer("a class for each of these columns, and -1 counts as 0", "y_col", joinedNames(block))
				d.offer("three classes", "y_col", c.name)
				return d
			}
		}
	}
	return nil
}
