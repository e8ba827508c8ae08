package python

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	timingMagic = regexp.MustCompile(`(?m)^([ \t]*)%time[ \t]+`)
	magicLine   = regexp.MustCompile(`(?m)^([ \t]*)(?:(?:\w+ *= *)?![^=]|%%?[a-z]{2}|\?|(?:pip|cd|ls) [^=(]).*(?:\\\n.*)*`)
	foreignCell = regexp.MustCompile(`^\s*%%(?:bash|sh|shell|html|javascript|js|markdown|latex|writefile|script)\b`)
)

// ParseFile returns the code of a script, or of a notebook's cells. Messages name the module before a line.
func ParseFile(name string, data []byte, module string) ([]*Node, error) {
	at := Place{module: module}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(path.Ext(name), ".ipynb") {
		return parseNotebook(data, at)
	}
	tree, err := parseCode(string(data), at)
	return []*Node{tree}, err
}

// parseCode reads Python, which may hold the lines of a notebook that are not: its exports keep them.
func parseCode(code string, at Place) (*Node, error) {
	code = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(code)
	if tree, err := parse(code, at); err != nil || !tree.broken {
		return tree, err
	}
	code = magicLine.ReplaceAllStringFunc(timingMagic.ReplaceAllString(code, "$1"), func(magic string) string {
		line := strings.TrimLeft(magic, " \t")
		stands := "pass"
		if strings.HasPrefix(line, "%run") {
			stands = "exec()"
		}
		return magic[:len(magic)-len(line)] + stands + strings.Repeat("\n", strings.Count(magic, "\n"))
	})
	return parse(strings.ReplaceAll(code, "\u00a0", " "), at) // code that is pasted from a page has no-break spaces
}

// parseNotebook returns the code cells in the order of the page. Cells count from 1, text cells included.
func parseNotebook(data []byte, at Place) (cells []*Node, err error) {
	var notebook struct {
		Cells []struct {
			Type   string `json:"cell_type"`
			Source any    `json:"source"`
		} `json:"cells"`
	}
	if err := json.Unmarshal(data, &notebook); err != nil || notebook.Cells == nil {
		return nil, fmt.Errorf("is not a Jupyter notebook of format 4: %w", cmp.Or(err, fmt.Errorf("it has no cells")))
	}
	size := 0
	for i, cell := range notebook.Cells {
		code, _ := cell.Source.(string)
		if lines, ok := cell.Source.([]any); ok {
			code = fmt.Sprint(lines...)
		}
		if cell.Type != "code" || foreignCell.MatchString(code) {
			continue
		}
		if size += len(code); size > maxCodeBytes {
			return nil, fmt.Errorf("may hold at most %d bytes of code", maxCodeBytes)
		}
		tree, err := parseCode(code, Place{module: at.module, cell: i + 1})
		if err != nil {
			return nil, err
		}
		cells = append(cells, tree)
	}
	return cells, nil
}
