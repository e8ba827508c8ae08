package port

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
)

// place is a line of a script, of a notebook's cell, or of a module that either imports.
type place struct {
	module     string
	cell, line int
}

func (p place) String() string {
	text := fmt.Sprintf("line %d", p.line)
	if p.cell > 0 {
		text = fmt.Sprintf("cell %d, %s", p.cell, text)
	}
	return strings.TrimSpace(p.module + " " + text)
}

// node is a piece of Python's syntax, under tree-sitter's names. Comments and punctuation are left out.
type node struct {
	kind, role, text string
	children         []*node
	at               place
	broken           bool
}

func (n *node) field(role string) *node {
	if found := n.fields(role); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (n *node) fields(role string) (found []*node) {
	for _, child := range n.children {
		if child.role == role {
			found = append(found, child)
		}
	}
	return found
}

// excerpt returns the start of the node's text, for a message.
func (n *node) excerpt() string {
	const longest = 60
	text := strings.Join(strings.Fields(n.text[:min(len(n.text), 4*longest)]), " ")
	if letters := []rune(text); len(letters) > longest {
		text = string(letters[:longest]) + "..."
	}
	return "`" + text + "`"
}

func parse(code string, at place) (*node, error) {
	code = strings.TrimPrefix(code, "\ufeff")
	if len(code) > maxCodeBytes {
		return nil, fmt.Errorf("may hold at most %d bytes of code, got %d", maxCodeBytes, len(code))
	}
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(python.Language())); err != nil {
		return nil, err
	}
	tree := parser.Parse([]byte(code), nil)
	defer tree.Close()
	cursor := tree.Walk()
	defer cursor.Close()
	return convert(cursor, code, at, 0)
}

func convert(cursor *sitter.TreeCursor, code string, at place, depth int) (*node, error) {
	raw := cursor.Node()
	at.line = int(raw.StartPosition().Row) + 1
	if depth > maxNesting {
		return nil, fmt.Errorf("%v: code may be nested at most %d deep", at, maxNesting)
	}
	n := &node{kind: raw.Kind(), role: cursor.FieldName(), text: code[raw.StartByte():raw.EndByte()], at: at, broken: raw.HasError()}
	if !cursor.GotoFirstChild() {
		return n, nil
	}
	for more := true; more; more = cursor.GotoNextSibling() {
		child, err := convert(cursor, code, at, depth+1)
		if err != nil {
			return nil, err
		}
		matters := cursor.Node().IsNamed() || strings.HasPrefix(child.role, "operator") || n.kind == "slice"
		if matters && child.kind != "comment" && child.kind != "line_continuation" {
			n.children = append(n.children, child)
		}
	}
	cursor.GotoParent()
	return n, nil
}

var (
	timingMagic = regexp.MustCompile(`(?m)^([ \t]*)%time[ \t]+`)
	magicLine   = regexp.MustCompile(`(?m)^([ \t]*)(?:![^=]|%%?[a-z]{2}|\?|(?:pip|cd|ls) [^=(]).*(?:\\\n.*)*`)
	foreignCell = regexp.MustCompile(`^\s*%%(?:bash|sh|shell|html|javascript|js|markdown|latex|writefile|script)\b`)
)

// parseNotebook returns the code cells in the order of the page. Cells count from 1, text cells included.
func parseNotebook(data []byte) (cells []*node, err error) {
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
		code = magicLine.ReplaceAllStringFunc(timingMagic.ReplaceAllString(code, "$1"), func(magic string) string {
			line := strings.TrimLeft(magic, " \t")
			stands := "pass"
			if strings.HasPrefix(line, "%run") {
				stands = "exec()"
			}
			return magic[:len(magic)-len(line)] + stands + strings.Repeat("\n", strings.Count(magic, "\n"))
		})
		tree, err := parse(code, place{cell: i + 1})
		if err != nil {
			return nil, err
		}
		cells = append(cells, tree)
	}
	return cells, nil
}
