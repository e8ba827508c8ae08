package dataset

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/sheet"
)

// The headers that are understood without x_col and y_col, the likeliest first.
var (
	pathHeaders  = strings.Fields("filepath filepaths path image_path filename filenames file image_name image img image_id id")
	labelHeaders = strings.Fields("label labels class class_name category target species")
)

// maxTitleRows is how far down a table's header may be.
const maxTitleRows = 50

func isTable(path string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".txt"}, strings.ToLower(filepath.Ext(path)))
}

// readText returns a text file as UTF-8 without a byte-order mark, with each line ended by \n.
func readText(path string) ([]byte, error) {
	content, err := ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return []byte(lineEnds.Replace(string(content))), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// table reads the rows under a CSV file's header.
type table struct {
	header []string
	reader *csv.Reader
}

// findHeader finds the first row that has one name of each set, with commas, semicolons or tabs.
func findHeader(text []byte, needed ...[]string) (*table, error) {
	for _, separator := range ",;\t" {
		t := &table{reader: csv.NewReader(bytes.NewReader(text))}
		t.reader.Comma, t.reader.FieldsPerRecord, t.reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for range maxTitleRows {
			t.header, _ = t.reader.Read() // a title need not be well-formed
			if !slices.ContainsFunc(needed, func(names []string) bool { return t.column(names...) < 0 }) {
				return t, nil
			}
		}
	}
	var names []string
	for _, set := range needed {
		names = append(names, set[0])
	}
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	return nil, fmt.Errorf("needs a header row such as %q, got %.80q", strings.Join(names, ","), bytes.TrimSpace(firstLine))
}

var headerPunctuation = strings.NewReplacer("_", "", "-", "", " ", "", "\u00a0", "")

// column returns the position of the first of the names that the header has, or -1.
func (t *table) column(names ...string) int {
	for _, name := range names {
		if at := slices.IndexFunc(t.header, func(cell string) bool {
			return strings.EqualFold(headerPunctuation.Replace(strings.TrimSpace(cell)), headerPunctuation.Replace(name))
		}); at >= 0 {
			return at
		}
	}
	return -1
}

// eachRow gives use the cells in the columns, "" for column -1, of each row where one is filled.
func (t *table) eachRow(columns []int, use func(cells []string) error) error {
	cells := make([]string, len(columns))
	for {
		record, err := t.reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if slices.Equal(record, t.header) { // two tables, one after the other
			continue
		}
		for i, column := range columns {
			if cells[i] = ""; column >= 0 && column < len(record) {
				cells[i] = sheet.Original(strings.TrimSpace(record[column]))
			}
		}
		switch joined := strings.Join(cells, " "); {
		case strings.TrimSpace(joined) == "":
		case !utf8.ValidString(joined):
			err = fmt.Errorf("%q is not UTF-8; save the file as CSV UTF-8", joined)
		case len(record) > len(t.header) && strings.TrimSpace(strings.Join(record[len(t.header):], "")) != "":
			err = fmt.Errorf("has %d cells under %d headers; put quotes around a cell that holds %q", len(record), len(t.header), t.reader.Comma)
		default:
			err = use(cells)
		}
		if err != nil {
			line, _ := t.reader.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// readTable lists the images of a CSV file.
func readTable(path string, data config.Data) (*source, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	s := &source{path: path, root: cmp.Or(data.Directory, filepath.Dir(path)), isTable: true}
	if s.rows, err = parseTable(text, data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	files := newFinder(s.root)
	anyFound := false
	for i := range s.rows {
		row := &s.rows[i]
		var found bool
		row.path, found = files.find(row.path)
		anyFound = anyFound || found
		if data.GroupBy != "" && row.group == "" && strings.EqualFold(data.GroupBy, bySubfolder) {
			row.group = filepath.Dir(row.path)
		}
		s.marksSplits = s.marksSplits || row.split != train
	}
	if !anyFound {
		return nil, fmt.Errorf("%s: none of its files exists, such as %s; data.directory says where relative paths start", path, s.rows[0].path)
	}
	return s, nil
}

// parseTable returns a table's rows with their paths as they are written.
func parseTable(text []byte, data config.Data) ([]sourceRow, error) {
	paths, labels := pathHeaders, labelHeaders
	if data.XCol != "" {
		paths = []string{data.XCol}
	}
	if data.YCol != "" {
		labels = []string{data.YCol}
	}
	t, err := findHeader(text, paths, labels)
	if err != nil {
		return nil, fmt.Errorf("%w; data.x_col and data.y_col name other columns", err)
	}
	groupColumn := -1
	if data.GroupBy != "" && !strings.EqualFold(data.GroupBy, bySubfolder) {
		if groupColumn = t.column(data.GroupBy); groupColumn < 0 {
			_, err := schema.Choose("column", data.GroupBy, t.header)
			return nil, schema.Errorf("data.group_by", "%w", err)
		}
	}
	var rows []sourceRow
	err = t.eachRow([]int{t.column(paths...), t.column(labels...), groupColumn, t.column("split")}, func(cells []string) error {
		row := sourceRow{path: cells[0], class: cells[1], group: strings.ToLower(cells[2])}
		if row.path == "" || row.class == "" {
			return fmt.Errorf("a row needs a path and a label, got %q and %q", row.path, row.class)
		}
		var known bool
		if row.split, known = splitNamed(cells[3]); !known && cells[3] != "" {
			return fmt.Errorf("a split is train, validation or test, got %q", cells[3])
		}
		rows = append(rows, row)
		return nil
	})
	if err == nil && len(rows) == 0 {
		err = errors.New("has no rows under its header")
	}
	return rows, err
}

// finder turns paths as they are written in tables into those of files.
type finder struct {
	root    string
	folders map[string]map[string]string // by folder and spelling, the name; "" where several fit
}

func newFinder(root string) *finder {
	return &finder{root: root, folders: map[string]map[string]string{}}
}

// find takes backslashes for separators. If no file has the very name, it takes the only one that
// differs in letter case or by having an extension.
func (f *finder) find(written string) (path string, found bool) {
	path = strings.ReplaceAll(written, `\`, "/")
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.root, path)
	}
	return f.respell(filepath.Clean(path))
}

func (f *finder) respell(path string) (string, bool) {
	if _, err := isFolder(path); err == nil || path == filepath.Dir(path) {
		return path, err == nil
	}
	folder, found := f.respell(filepath.Dir(path))
	if !found {
		return path, false
	}
	if f.folders[folder] == nil {
		f.folders[folder] = spellingsIn(folder)
	}
	if name := f.folders[folder][strings.ToLower(filepath.Base(path))]; name != "" {
		return filepath.Join(folder, name), true
	}
	return path, false
}

func spellingsIn(folder string) map[string]string {
	names := map[string]string{}
	found, _ := readFolder(folder) // what cannot be listed is reported as missing
	for _, name := range slices.Concat(found.folders, found.files) {
		spellings := []string{strings.ToLower(name)}
		if extension := filepath.Ext(spellings[0]); slices.Contains(imageExtensions, extension) {
			spellings = append(spellings, strings.TrimSuffix(spellings[0], extension))
		}
		for _, spelling := range spellings {
			if _, taken := names[spelling]; taken {
				names[spelling] = ""
			} else {
				names[spelling] = name
			}
		}
	}
	return names
}
