package layout

import (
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
	// traitWords name one trait among the others that a table may record, so they settle nothing beside a rival.
	traitWords = words("species breed emotion genre genres")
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

func (c column) mentionsAny(classes set) bool {
	return slices.ContainsFunc(c.values.sorted(), func(cell string) bool { return classes[ClassKey(cell)] })
}

func (c column) hasWords() bool { return !all(c.values.sorted(), isWholeNumber) }

// isAlmostSwitch reports whether most of a column's cells, or all, are zeros and ones.
func (c column) isAlmostSwitch() bool { return c.filled > 0 && 4*c.switches >= 3*c.filled }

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
