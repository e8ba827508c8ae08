package table

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("title\nfilepath;label\na.jpg;\"x;y\"\n", false)
	f.Add("my a.jpg 1\nb.jpg 2\n", false)
	f.Add(`{"file": "a.jpg", "label": ["x"]}`+"\n"+`{"file": null}`, true)
	f.Add(`[{"a.jpg": 1}]`, true)
	options := Options{Paths: []string{"filepath"}, Labels: []string{"label"}, NamesImage: func(cell string) bool { return strings.HasSuffix(cell, ".jpg") }}
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		table, err := parse(text, isJSON, options)
		if err != nil {
			return
		}
		for _, row := range table.Rows {
			if len(row.Cells) > len(table.Header) && (Row{Cells: row.Cells[len(table.Header):]}).filled() > 0 {
				t.Errorf("line %d has cells beyond the header %q: %q", row.Line, table.Header, row.Cells)
			}
		}
	})
}
