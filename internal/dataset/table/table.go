// Package table reads a table that has a row for each image from CSV, plain text, JSON, JSON Lines
// or a workbook. It finds the separator and the header, and gives no meaning to any other cell.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/sheet"
)

// Table is the rows under a header. Cells are trimmed, and no row is empty.
type Table struct {
	Header   []string // a file without a header has "1", "2" and so on
	Rows     []Row
	Unnamed  bool   // the file has no header
	Sheet    string // of a workbook
	IsLegacy bool   // the file is not Unicode
	// Err is the first fault among the rows, with its line. The rows before it are there.
	Err error
}

// Row is one line of a table.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns the text in a column, or "" where the row has no such column.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Options say how a table's header is recognized.
type Options struct {
	// A header that has one of Paths and one of Labels is taken first. Next is the row above the
	// first that NamesImage, and last a header with one of Paths alone.
	Paths, Labels []string
	NamesImage    func(cell string) bool
	Encoding      string // of a text that is not Unicode; by default [UsualEncoding]
}

// maxTitleRows is how far down a table's header may be.
const maxTitleRows = 50

// Is reports whether a file is named like a table.
func Is(path string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm"}, strings.ToLower(filepath.Ext(path)))
}

// Read returns the table of a file or, for a workbook, that of each sheet that has one.
func Read(path string, options Options) ([]*Table, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if strings.HasPrefix(extension, ".xls") {
		return readWorkbook(path, options)
	}
	text, isLegacy, err := ReadText(path, options.Encoding)
	if err != nil {
		return nil, err
	}
	t, err := parse(text, strings.Contains(extension, "json"), options)
	if err != nil {
		return nil, err
	}
	t.IsLegacy = isLegacy
	return []*Table{t}, nil
}

func parse(text string, isJSON bool, options Options) (*Table, error) {
	if !isJSON {
		return find(textGrids(text), options)
	}
	t, err := jsonTable(text)
	if err != nil {
		return nil, err
	}
	for _, row := range t.Rows {
		for i, cell := range row.Cells {
			row.Cells[i] = strings.TrimSpace(cell)
		}
	}
	return t, nil
}

func readWorkbook(path string, options Options) (tables []*Table, err error) {
	content, err := files.Read(path)
	if err != nil {
		return nil, err
	}
	sheets, err := worksheets(content)
	for _, s := range sheets {
		t, failure := find([]grid{s.rows}, options)
		if err = cmp.Or(err, failure); failure == nil {
			t.Sheet, tables = s.name, append(tables, t)
		}
	}
	if len(tables) == 0 {
		return nil, cmp.Or(err, errors.New("has no visible sheet"))
	}
	return tables, nil
}

// find chooses among the readings of a file, and reads the rows under the header.
func find(grids []grid, o Options) (*Table, error) {
	heads := make([][]Row, len(grids))
	for i, rows := range grids {
		for row, err := range rows {
			if err != nil { // a title need not be well-formed, and collect reports a fault under the header
				row.Cells = nil
			}
			if heads[i] = append(heads[i], tidy(row)); len(heads[i]) == maxTitleRows {
				break
			}
		}
	}
	headerWith := func(least int, needed ...[]string) func([]Row) (int, bool) {
		return func(head []Row) (int, bool) {
			at := slices.IndexFunc(head, func(row Row) bool {
				return len(row.Cells) >= least && !slices.ContainsFunc(needed, func(names []string) bool { return Column(row.Cells, names...) < 0 })
			})
			return at, at >= 0
		}
	}
	for rule, locate := range []func(head []Row) (header int, found bool){
		headerWith(2, o.Paths, o.Labels),
		func(head []Row) (int, bool) { return o.headerAboveImage(head, 2) },
		headerWith(2, o.Paths),
		func(head []Row) (int, bool) { return o.headerAboveImage(head, 1) },
		headerWith(1, o.Paths),
	} {
		for i, head := range heads {
			if byWords := i == wordGridAt; byWords && rule%2 == 0 { // any title may have such words
				continue
			}
			if header, found := locate(head); found {
				return collect(grids[i], header), nil
			}
		}
	}
	var first Row
	if at := slices.IndexFunc(heads[0], func(row Row) bool { return row.filled() > 0 }); at >= 0 {
		first = heads[0][at]
	}
	return nil, fmt.Errorf("needs a header row such as %q, got %.80q", strings.Join(slices.Concat(o.Paths[:1], o.Labels[:min(1, len(o.Labels))]), ","),
		strings.Join(first.Cells, ","))
}

// headerAboveImage finds the first row of at least so many cells that names an image, and returns the
// position of its header, or -1 if the table has none.
func (o Options) headerAboveImage(head []Row, least int) (header int, found bool) {
	for first, row := range head {
		if len(row.Cells) < least || o.NamesImage == nil {
			continue
		}
		column := slices.IndexFunc(row.Cells, o.NamesImage)
		if column < 0 {
			continue
		}
		if named := slices.IndexFunc(head[:first], func(above Row) bool {
			headsLabels := len(above.Cells) == len(row.Cells) && len(row.Cells) > 1 && Column(above.Cells, o.Labels...) >= 0
			return headsLabels || len(above.Cells) >= least && Column(above.Cells, o.Paths...) >= 0
		}); named >= 0 {
			return named, true
		}
		for header = first - 1; header >= 0; header-- {
			above := head[header]
			isRow := slices.ContainsFunc(above.Cells, files.HasImageExtension) || repeatsBelow(head[header:])
			if !isRow && above.Cell(column) != "" && above.filled() >= max(least, row.filled()-1) {
				break
			}
		}
		return header, true
	}
	return 0, false
}

// repeatsBelow reports whether a cell of the first row comes again in its column, as a label does.
func repeatsBelow(rows []Row) bool {
	for column, cell := range rows[0].Cells {
		if cell != "" && slices.ContainsFunc(rows[1:], func(row Row) bool { return row.Cell(column) == cell && !slices.Equal(row.Cells, rows[0].Cells) }) {
			return true
		}
	}
	return false
}

// collect reads the rows after the one at the position header, or all of them if that is -1.
func collect(rows grid, header int) *Table {
	t, position := &Table{Unnamed: header < 0}, -1
	for row, err := range rows {
		position++
		switch row = tidy(row); {
		case position < header:
		case position == header:
			t.Header = row.Cells
		case err != nil:
			t.Err = err
			return t
		case row.filled() == 0 || slices.Equal(row.Cells, t.Header): // two tables, one after the other
		case t.Unnamed:
			for len(t.Header) < len(row.Cells) {
				t.Header = append(t.Header, strconv.Itoa(len(t.Header)+1))
			}
			t.Rows = append(t.Rows, row)
		case len(row.Cells) > len(t.Header) && (Row{Cells: row.Cells[len(t.Header):]}).filled() > 0:
			t.Err = fmt.Errorf("line %d: has %d cells under %d headers; put quotes around a cell that holds the separator", row.Line, len(row.Cells), len(t.Header))
			return t
		default:
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}

func tidy(row Row) Row {
	cells := make([]string, len(row.Cells))
	for i, cell := range row.Cells {
		cells[i] = sheet.Original(strings.TrimSpace(cell))
	}
	return Row{row.Line, cells}
}

func (r Row) filled() (count int) {
	for _, cell := range r.Cells {
		if cell != "" {
			count++
		}
	}
	return count
}

var headerPunctuation = strings.NewReplacer("_", "", "-", "", " ", "", "\u00a0", "")

// Column returns the position of the first of the names that a header has, or -1. Letter case,
// spaces, hyphens and underscores do not count.
func Column(header []string, names ...string) int {
	plain := make([]string, len(header))
	for i, cell := range header {
		plain[i] = headerPunctuation.Replace(cell)
	}
	for _, name := range names {
		name = headerPunctuation.Replace(name)
		if at := slices.IndexFunc(plain, func(cell string) bool { return strings.EqualFold(cell, name) }); at >= 0 {
			return at
		}
	}
	return -1
}
