package port

import (
	"fmt"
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

// last returns the last child, or the node itself if it has none.
func (n *node) last() *node {
	if len(n.children) == 0 {
		return n
	}
	return n.children[len(n.children)-1]
}

func (n *node) countNames(mentions map[string]int) {
	if n.kind == "identifier" {
		mentions[n.text]++
	}
	for _, child := range n.children {
		child.countNames(mentions)
	}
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
