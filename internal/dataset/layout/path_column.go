package layout

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset/table"
)

// imageWords say that a column's numbers are the names of images, and identifierWords that they name something.
var (
	imageWords      = words("image images img file filename fname photo picture")
	identifierWords = words("id no nr number num code uid")
)

// pathColumn is one whose cells name images.
type pathColumn struct {
	at       int
	found    int  // distinct cells that do, in a sample of the rows
	byNumber bool // all of those are numbers, which any index or count could match
	usual    bool // its header is one of pathHeaders
}

// choosePathColumn returns the column that names the images, or -1. Where several name about as many,
// a name counts before a number, and then a header that speaks of images; a tie is a doubt.
func (t *labelTable) choosePathColumn() (int, error) {
	if t.data.XCol != "" {
		return t.statedColumn("x_col", t.data.XCol)
	}
	if t.mode == AsStated {
		return table.Column(t.Header, pathHeaders...), nil
	}
	columns := t.pathColumns()
	isVouchedFor := func(c pathColumn) bool {
		return !c.byNumber || c.usual || t.Unnamed && c.at == 0 || mentions(t.Header[c.at], imageWords) || mentions(t.Header[c.at], words("id name"))
	}
	vouched := filter(columns, isVouchedFor)
	if len(vouched) == 0 {
		// Numbers under any header may be names, if they are all different and the table has labels.
		columns = filter(columns, func(c pathColumn) bool { return len(t.describe(c.at).values) == len(t.Rows) })
		if len(columns) == 0 || table.Column(t.Header, labelHeaders...) < 0 {
			return -1, nil
		}
		return -1, t.pathDoubt("has no header that says which column names the images", columns)
	}
	best := slices.MaxFunc(vouched, func(a, b pathColumn) int { return a.found*(2+count(a.usual)) - b.found*(2+count(b.usual)) })
	if t.Unnamed {
		return best.at, nil
	}
	distinct := len(t.describe(best.at).values)
	rivals := filter(columns, func(c pathColumn) bool {
		if c.at == best.at || 10*c.found < 9*best.found || table.Column(t.Header[c.at:c.at+1], labelHeaders...) == 0 {
			return false
		}
		cells := t.describe(c.at)
		return !cells.isSwitch() && 10*len(cells.values) >= 9*distinct && !t.nameSameImages(best.at, c.at)
	})
	t.hadPathRivals = len(rivals) > 0
	columns = append([]pathColumn{best}, rivals...)
	for _, isBetter := range []func(pathColumn) bool{
		func(c pathColumn) bool { return !c.byNumber },
		func(c pathColumn) bool {
			return !mentions(t.Header[c.at], maskWords) && !mentions(t.Header[c.at], renditionWords)
		},
		func(c pathColumn) bool { return !madeOf(t.Header[c.at], words("unnamed index idx no nr row")) },
		func(c pathColumn) bool { return headsImageNames(t.Header[c.at]) || c.usual && !c.byNumber },
	} {
		columns = narrowed(columns, isBetter)
	}
	if len(columns) > 1 {
		return -1, t.pathDoubt("has several columns that name images, and they differ", columns)
	}
	return columns[0].at, nil
}

// pathColumns returns the named columns in which some cell names an image, those with a usual header first.
func (t *labelTable) pathColumns() (columns []pathColumn) {
	const mostColumns, sampled = 64, 500
	var order []int
	for _, name := range pathHeaders {
		if at := table.Column(t.Header, name); at >= 0 && !slices.Contains(order, at) {
			order = append(order, at)
		}
	}
	usual := len(order)
	for at := range t.Header[:min(len(t.Header), mostColumns)] {
		if !slices.Contains(order, at) {
			order = append(order, at)
		}
	}
	hasNames := false // then no column of numbers can be meant, and no folder is searched for the sake of another
	namesImage := func(at int, cell string) bool {
		switch {
		case isWholeNumber(cell) && (hasNames || t.Header[at] == ""): // pandas' index has no header
			return false
		case hasNames && t.search == nil:
			return t.speller.namesImage(t.root, cell)
		}
		return t.namesImage(cell)
	}
	for rank, at := range order {
		found, tried := set{}, 0
		for i := 0; i < len(t.Rows) && (!hasNames || len(found) > 0 || tried < sampled/50); i += len(t.Rows)/sampled + 1 {
			tried++
			if cell := t.Rows[i].Cell(at); namesImage(at, cell) {
				found.add(cell)
			}
		}
		if len(found) > 0 {
			c := pathColumn{at: at, found: len(found), byNumber: all(found.sorted(), isWholeNumber), usual: rank < usual}
			columns, hasNames = append(columns, c), hasNames || !c.byNumber && 10*c.found >= 9*tried
		}
	}
	return columns
}

// headsImageNames reports whether a header is like photo or image_id, and not like file_size.
func headsImageNames(header string) bool {
	return mentions(header, imageWords) && madeOf(header, imageWords, identifierWords, words("name path index"))
}

func isWholeNumber(cell string) bool { return isNumber(withoutZeroFraction(cell)) }

// nameSameImages reports whether no row names one image in one of two columns and another in the other.
func (t *labelTable) nameSameImages(a, b int) bool {
	return all(t.Rows, func(row table.Row) bool {
		first, second := t.candidates(row.Cell(a)), t.candidates(row.Cell(b))
		return len(first) == 0 || len(second) == 0 || slices.ContainsFunc(first, setOf(second...).has)
	})
}

func (t *labelTable) pathDoubt(cause string, columns []pathColumn) error {
	d := doubt{cause: t.path + " " + cause}
	for _, c := range columns {
		name := t.Header[c.at]
		if table.Column(t.Header, name) != c.at {
			return doubt{cause: fmt.Sprintf("%s has the header %q twice; if it holds tables side by side, put one under the other", t.path, name)}
		}
		d.offer(fmt.Sprintf("line %d is the image %s", t.Rows[0].Line, t.Rows[0].Cell(c.at)), "x_col", name)
	}
	return d
}
