package layout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/dataset/table"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// The headers that are understood without x_col and y_col, the likeliest first.
var (
	pathHeaders = strings.Fields("filepath filepaths path image_path filename filenames file image_name image img image_id id " +
		"img_path img_name img_id images image_file image_filename fname id_code image_index")
	labelHeaders = strings.Fields("label labels class class_name category target species")
	// likelyLabelWords make a column the labels if no other has one.
	likelyLabelWords = words("label labels class classes classid category categories target tag tags breed diagnosis dx disease finding findings " +
		"emotion genre genres truth classification")
	// measureWords name columns that hold no labels.
	measureWords = words("width height size x y w h xmin xmax ymin ymax bbox fold kfold index unnamed url path date time timestamp license licence " +
		"author photographer confidence score format channels patient subject caption text prompt reason")
	boxWords = words("xmin bbox")
)

// none is the value of data.split_col and data.label_separator that turns each off.
const none = "none"

// column is one of a table's, with what its cells are like.
type column struct {
	at       int
	name     string
	values   set // not the empty one
	filled   int
	switches int // cells that are 0 or 1, or the like
	ones     int
}

func nameOfColumn(c column) string { return c.name }

// switchValues are the ways to write whether an image has a class.
var switchValues = map[string]bool{"1": true, "true": true, "yes": true, "x": true, "0": false, "false": false, "no": false, "-1": false}

func switchIn(cell string) (on, isSwitch bool) {
	if on, isSwitch = switchValues[strings.ToLower(cell)]; isSwitch {
		return on, true
	}
	if number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err == nil {
		on, isSwitch = switchValues[strconv.FormatFloat(number, 'f', -1, 64)]
	}
	return on, isSwitch
}

func (t *labelTable) describe(at int) column {
	c := column{at: at, name: t.Header[at], values: set{}}
	for _, row := range t.Rows {
		if cell := row.Cell(at); !isMissing(cell) {
			c.values.add(cell)
			c.filled++
			if on, isSwitch := switchIn(cell); on {
				c.switches, c.ones = c.switches+1, c.ones+1
			} else if isSwitch {
				c.switches++
			}
		}
	}
	return c
}

// isSwitch reports whether a column is all zeros and ones. It may have -1 for 0.
func (c column) isSwitch() bool {
	hasThreeStates := c.values["-1"] && c.values["0"] || c.values["-1.0"] && c.values["0.0"]
	return c.switches == c.filled && !hasThreeStates
}

// isMeasurement reports whether a column has fractions, and more values than a scale of grades.
func (c column) isMeasurement() bool {
	const mostGrades = 5
	return len(c.values) > mostGrades && slices.ContainsFunc(c.values.sorted(), func(cell string) bool {
		_, err := strconv.ParseFloat(cell, 64)
		return err == nil && strings.Contains(withoutZeroFraction(cell), ".")
	})
}

// couldBeLabels reports whether a column's values repeat, and are no measurements.
func (c column) couldBeLabels() bool {
	return len(c.values) > 1 && 3*len(c.values) <= 2*c.filled && !c.isMeasurement()
}

// statedColumn finds the column that a key names.
func (t *labelTable) statedColumn(key, name string) (int, error) {
	if at := table.Column(mapped(t.Header, Tidy), Tidy(name)); at >= 0 {
		return at, nil
	}
	_, err := schema.Choose("column", name, t.Header)
	return -1, schema.Errorf("data."+key, "%s: %w", t.path, err)
}

// choosePathColumn returns the column that names the most images, a usual header first, or -1.
func (t *labelTable) choosePathColumn() (int, error) {
	if t.data.XCol != "" {
		return t.statedColumn("x_col", t.data.XCol)
	}
	if t.mode == AsStated {
		return table.Column(t.Header, pathHeaders...), nil
	}
	var order []int
	for _, name := range pathHeaders {
		if at := table.Column(t.Header, name); at >= 0 {
			order = append(order, at)
		}
	}
	usual := len(order)
	for at := range t.Header[:min(len(t.Header), 64)] {
		order = append(order, at)
	}
	const sampled = 500
	best, most := -1, 0
	for rank, at := range order {
		// Numbers are taken for file names only under a header that says so, as any index or count would fit.
		numbersCount := rank < usual || t.Unnamed && at == 0 || mentions(t.Header[at], words("id image img file photo picture name"))
		found := set{}
		for i := 0; i < len(t.Rows); i += len(t.Rows)/sampled + 1 {
			if cell := t.Rows[i].Cell(at); (numbersCount || !isNumber(withoutZeroFraction(cell))) && t.namesImage(cell) {
				found.add(cell)
			}
		}
		weight := len(found) * 2
		if rank < usual {
			weight += len(found)
		}
		if weight > most {
			best, most = at, weight
		}
		if rank < usual && 10*len(found) >= 9*min(len(t.Rows), sampled/2) && !all(found.sorted(), isNumber) {
			break
		}
	}
	return best, nil
}

var errNoLabelColumn = errors.New("has no column of labels")

// chooseLabelColumns returns the column of labels or, for a one-hot table, one for each class. Where the
// header leaves no doubt that they hold labels, named is true.
func (t *labelTable) chooseLabelColumns(taken []int, classes set) (columns []int, named bool, err error) {
	if stated := t.data.YCol; stated != "" {
		at, err := t.statedColumn("y_col", stated)
		if err == nil || !strings.Contains(stated, ",") {
			return []int{at}, true, err
		}
		for name := range strings.SplitSeq(stated, ",") {
			if at, err = t.statedColumn("y_col", name); err != nil {
				return nil, true, err
			}
			columns = append(columns, at)
		}
		return columns, true, nil
	}
	var free []column
	for at, name := range t.Header {
		if !slices.Contains(taken, at) && name != "" {
			free = append(free, t.describe(at))
		}
	}
	positions := func(columns []column) []int { return mapped(columns, func(c column) int { return c.at }) }
	switches := filter(free, func(c column) bool { return c.isSwitch() && c.filled > 0 && !t.Unnamed })
	if len(classes) > 0 && t.mode != AsStated {
		if own := filter(switches, func(c column) bool { return classes[ClassKey(c.name)] }); len(own) > 1 && (len(own) == len(classes) || len(own) == len(switches)) {
			if !t.hasOneEach(own) && t.hasAtMostOne(switches) { // so that the images of other classes are not taken for unlabelled
				own = switches
			}
			return positions(own), true, nil
		}
	}
	usual := table.Column(t.Header, labelHeaders...)
	fitting := filter(free, func(c column) bool {
		return len(c.values) > 0 && all(c.values.sorted(), func(cell string) bool { return classes[ClassKey(cell)] })
	})
	switch {
	case usual >= 0 && (t.mode == AsStated || len(fitting) != 1 || t.describe(usual).mentionsAny(classes)):
		if at := slices.Index(positions(switches), usual); t.mode == AsStated || at < 0 || len(switches) < 3 || !t.hasOneEach(switches) {
			return []int{usual}, true, nil
		}
		return positions(switches), true, nil
	case len(fitting) == 1 && !fitting[0].isSwitch():
		return positions(fitting), true, nil
	case len(free) == 1 && len(free[0].values) > 0 && (free[0].couldBeLabels() || len(t.Rows) < 10) && !madeOf(free[0].name, measureWords):
		return positions(free), t.Unnamed || mentions(free[0].name, likelyLabelWords), nil
	}
	plausible := filter(free, func(c column) bool {
		return !slices.ContainsFunc(switches, func(s column) bool { return s.at == c.at }) && c.couldBeLabels() &&
			(!mentions(c.name, measureWords) || mentions(c.name, likelyLabelWords))
	})
	likely := filter(slices.Concat(plausible, switches), func(c column) bool {
		return mentions(c.name, likelyLabelWords) && madeOf(c.name, likelyLabelWords, words("id name names idx code image ground true"))
	})
	isReport := len(filter(free, column.isMeasurement)) > 1 // whose one column of words may be a verdict on them
	if len(switches) > 1 {
		if err := t.checkAlmostSwitches(free); err != nil {
			return nil, true, err
		}
		if t.hasOneEach(switches) && (len(switches) > 2 || len(plausible) == 0) || len(plausible) == 0 && !isReport {
			return positions(switches), true, nil
		}
	}
	for _, candidates := range [][]column{likely, slices.Concat(plausible, switches)} {
		if len(candidates) > 0 && (len(likely) > 0 || !isReport) && all(candidates[1:], func(c column) bool { return t.correspond(c, candidates[0]) }) {
			if worded := slices.IndexFunc(candidates, func(c column) bool { return !all(c.values.sorted(), isNumber) }); worded > 0 {
				candidates = candidates[worded:]
			}
			return positions(candidates[:1]), len(likely) > 0, nil
		}
	}
	if len(plausible)+len(switches) == 0 {
		return nil, false, fmt.Errorf("%s %w among %s; data.y_col names one", t.path, errNoLabelColumn, Some(t.Header))
	}
	d := doubt{cause: t.path + " has no header that says which column holds the labels"}
	if len(switches) > 1 {
		d.offer("a class for each of these columns", "y_col", strings.Join(mapped(switches, nameOfColumn), ","))
	}
	for _, c := range slices.Concat(plausible, switches) {
		d.offer(Some(c.values.sorted()), "y_col", c.name)
	}
	return nil, len(likely) > 0, d
}

func (c column) mentionsAny(classes set) bool {
	return slices.ContainsFunc(c.values.sorted(), func(cell string) bool { return classes[ClassKey(cell)] })
}

// checkAlmostSwitches refuses a column of zeros and ones with a few other cells, whose class would be lost.
func (t *labelTable) checkAlmostSwitches(columns []column) error {
	for _, c := range columns {
		if c.isSwitch() || 4*c.switches < 3*c.filled {
			continue
		}
		for _, row := range t.Rows {
			if _, isSwitch := switchIn(row.Cell(c.at)); !isSwitch && !isMissing(row.Cell(c.at)) || strings.HasPrefix(row.Cell(c.at), "-") {
				return t.notASwitch(row, c.at)
			}
		}
	}
	return nil
}

func (t *labelTable) notASwitch(row table.Row, at int) error {
	return fmt.Errorf("%s: line %d: the column %s must hold 0 or 1, got %q; data.y_col names the columns of labels", t.path, row.Line, t.Header[at], row.Cell(at))
}

func onesIn(row table.Row, columns []column) int {
	return len(filter(columns, func(c column) bool {
		on, _ := switchIn(row.Cell(c.at))
		return on
	}))
}

func (t *labelTable) hasOneEach(columns []column) bool {
	return all(t.Rows, func(row table.Row) bool { return onesIn(row, columns) == 1 })
}

func (t *labelTable) hasAtMostOne(columns []column) bool {
	return all(t.Rows, func(row table.Row) bool { return onesIn(row, columns) <= 1 })
}

// correspond reports whether two columns give the same labels under other names.
func (t *labelTable) correspond(a, b column) bool {
	var p pairing
	return all(t.Rows, func(row table.Row) bool { return p.add(row.Cell(a.at), row.Cell(b.at)) })
}

// pairing checks that two kinds of names match one to one.
type pairing struct{ forward, backward map[string]string }

// add reports whether a pair agrees with all earlier ones.
func (p *pairing) add(a, b string) bool {
	if p.forward == nil {
		p.forward, p.backward = map[string]string{}, map[string]string{}
	}
	partner, seen := p.forward[a]
	if _, taken := p.backward[b]; seen || taken {
		return seen && partner == b
	}
	p.forward[a], p.backward[b] = b, a
	return true
}
