package python

import (
	"fmt"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
)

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
	if err := parser.SetLanguage(sitter.NewLanguage(python.Language())); err != nil {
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
