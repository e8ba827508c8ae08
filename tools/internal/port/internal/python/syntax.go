package python

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"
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

// Place is a line of a script, of a notebook's cell, or of a module that either imports.
type Place struct {
	module     string
	cell, line int
}

func (p Place) String() string {
	text := fmt.Sprintf("line %d", p.line)
	if p.cell > 0 {
		text = fmt.Sprintf("cell %d, %s", p.cell, text)
	}
	return strings.TrimSpace(p.module + " " + text)
}

// Node is a piece of Python's syntax, under tree-sitter's names. Comments and punctuation are left out.
type Node struct {
	Kind, role, Text string
	Children         []*Node
	At               Place
	broken           bool
}

func (n *Node) field(role string) *Node {
	if found := n.fields(role); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (n *Node) fields(role string) (found []*Node) {
	for _, child := range n.Children {
		if child.role == role {
			found = append(found, child)
		}
	}
	return found
}

// last returns the last child, or the node itself if it has none.
func (n *Node) last() *Node {
	if len(n.Children) == 0 {
		return n
	}
	return n.Children[len(n.Children)-1]
}

// Excerpt returns the start of the node's text, for a message.
func (n *Node) Excerpt() string {
	const longest = 60
	text := strings.Join(strings.Fields(n.Text[:min(len(n.Text), 4*longest)]), " ")
	if letters := []rune(text); len(letters) > longest {
		text = string(letters[:longest]) + "..."
	}
	return "`" + text + "`"
}

func parse(code string, at Place) (*Node, error) {
	if len(code) > maxCodeBytes {
		return nil, fmt.Errorf("may hold at most %d bytes of code, got %d", maxCodeBytes, len(code))
	}
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar.Language())); err != nil {
		return nil, err
	}
	tree := parser.Parse([]byte(code), nil)
	defer tree.Close()
	cursor := tree.Walk()
	defer cursor.Close()
	return convert(cursor, code, at, 0)
}

func convert(cursor *sitter.TreeCursor, code string, at Place, depth int) (*Node, error) {
	raw := cursor.Node()
	at.line = int(raw.StartPosition().Row) + 1
	if depth > MaxNesting {
		return nil, fmt.Errorf("%v: code may be nested at most %d deep", at, MaxNesting)
	}
	n := &Node{Kind: raw.Kind(), role: cursor.FieldName(), Text: code[raw.StartByte():raw.EndByte()], At: at, broken: raw.HasError()}
	if !cursor.GotoFirstChild() {
		return n, nil
	}
	for more := true; more; more = cursor.GotoNextSibling() {
		child, err := convert(cursor, code, at, depth+1)
		if err != nil {
			return nil, err
		}
		matters := cursor.Node().IsNamed() || strings.HasPrefix(child.role, "operator") || n.Kind == "slice"
		if matters && child.Kind != "comment" && child.Kind != "line_continuation" {
			n.Children = append(n.Children, child)
		}
	}
	cursor.GotoParent()
	return n, nil
}
