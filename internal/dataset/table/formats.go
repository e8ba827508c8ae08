package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// grid is one way to read a file as rows of cells. It can be run through more than once, and goes on after an error.
type grid = iter.Seq2[Row, error]

// textGrids returns the readings of a text with each separator, the likeliest first.
func textGrids(text string) []grid {
	return []grid{csvGrid(text, ','), csvGrid(text, ';'), csvGrid(text, '\t'), csvGrid(text, '|'), wordGridAt: wordGrid(text)}
}

const wordGridAt = 4

func csvGrid(text string, separator rune) grid {
	return func(yield func(Row, error) bool) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for {
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			row := Row{Cells: cells}
			if len(cells) > 0 {
				row.Line, _ = reader.FieldPos(0)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// wordGrid divides lines at spaces, but for those in a leading file name.
func wordGrid(text string) grid {
	return func(yield func(Row, error) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			words := strings.Fields(line)
			if last := slices.IndexFunc(words, files.HasImageExtension); last > 0 && !isInteger.MatchString(words[0]) {
				words = slices.Replace(words, 0, last+1, strings.Join(words[:last+1], " "))
			}
			if !yield(Row{number, words}, nil) {
				return
			}
		}
	}
}

var isInteger = regexp.MustCompile(`^\d+$`)

// jsonTable reads objects, one after the other or in a list, as rows under their keys. A lone object
// of plain values maps each image to its label. A value that is no string keeps its JSON text.
func jsonTable(text string) (*Table, error) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	if decoder.PeekKind() == '[' {
		_, _ = decoder.ReadToken() // it was peeked at
	}
	t, columns := &Table{}, map[string]int{}
	line, counted := 1, 0
	for decoder.PeekKind() == '{' {
		_, _ = decoder.ReadToken()
		offset := int(decoder.InputOffset())
		line, counted = line+strings.Count(text[counted:offset], "\n"), offset
		row := Row{Line: line}
		for decoder.PeekKind() != '}' {
			key, err := readJSONCell(decoder)
			value, valueErr := readJSONCell(decoder)
			if err != nil || valueErr != nil {
				return nil, fmt.Errorf("line %d: not valid JSON: %w", line, cmp.Or(err, valueErr))
			}
			if _, known := columns[key]; !known {
				if len(t.Rows) > 0 && len(t.Header) >= mostJSONKeys {
					return nil, fmt.Errorf("line %d: the objects may have %d different keys, and have more", line, mostJSONKeys)
				}
				columns[key], t.Header = len(t.Header), append(t.Header, key)
			}
			row.Cells = append(row.Cells, make([]string, max(0, columns[key]+1-len(row.Cells)))...)
			row.Cells[columns[key]] = value
		}
		_, _ = decoder.ReadToken()
		t.Rows = append(t.Rows, row)
	}
	if end, err := decoder.ReadToken(); !errors.Is(err, io.EOF) && end.Kind() != ']' {
		rest := strings.TrimSpace(text[counted:])
		return nil, fmt.Errorf("needs a JSON object for each image, and has something else after line %d, in %.80q", line, rest)
	}
	if len(t.Rows) == 1 && slices.ContainsFunc(t.Header, files.HasImageExtension) {
		pairs := &Table{Header: []string{"filepath", "label"}}
		for i, key := range t.Header {
			pairs.Rows = append(pairs.Rows, Row{i + 1, []string{key, t.Rows[0].Cells[i]}})
		}
		return pairs, nil
	}
	return t, nil
}

const mostJSONKeys = 1000

func readJSONCell(decoder *jsontext.Decoder) (string, error) {
	value, err := decoder.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return "", err
	}
	if value.Kind() != '"' {
		return string(value), nil
	}
	text, err := jsontext.AppendUnquote(nil, value)
	return string(text), err
}

// worksheet is a visible sheet of a workbook.
type worksheet struct {
	name string
	rows grid
}

// worksheets returns the cells as Excel shows them. Cells that are merged down a column each hold the value.
func worksheets(content []byte) ([]worksheet, error) {
	book, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{UnzipSizeLimit: files.MaxBytes, UnzipXMLSizeLimit: files.MaxBytes})
	if err != nil {
		return nil, fmt.Errorf("not a workbook that can be read: %w", err)
	}
	defer book.Close()
	var sheets []worksheet
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		rows, err := book.GetRows(name)
		if err != nil {
			return nil, fmt.Errorf("sheet %s: %w", name, err)
		}
		merged, _ := book.GetMergeCells(name) // a chart has none
		for _, area := range merged {
			column, first, _ := excelize.CellNameToCoordinates(area.GetStartAxis())
			_, last, _ := excelize.CellNameToCoordinates(area.GetEndAxis())
			for row := first; column > 0 && row < min(last, len(rows)); row++ {
				rows[row] = append(rows[row], make([]string, max(0, column-len(rows[row])))...)
				rows[row][column-1] = area.GetCellValue()
			}
		}
		sheets = append(sheets, worksheet{name, func(yield func(Row, error) bool) {
			for i, cells := range rows {
				if !yield(Row{i + 1, cells}, nil) {
					return
				}
			}
		}})
	}
	return sheets, nil
}
