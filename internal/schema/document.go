// Package schema fills Go structs from YAML by the rules in their tags. It works on YAML nodes, so that
// every mistake has a line.
package schema

import (
	"reflect"

	"go.yaml.in/yaml/v3"
)

// Document is parsed YAML and the value that it will fill.
type Document struct {
	root  *yaml.Node
	into  reflect.Value
	edits bool // overrides reach into the lists and Specs that into holds already
}

// Parse reads YAML or JSON for the value that into points to.
func Parse(text []byte, into any) (Document, error) {
	root, err := parseYAML(text)
	return Document{root: root, into: reflect.ValueOf(into).Elem()}, err
}

// Edit returns an empty document, whose overrides change the value that into points to.
func Edit(into any) Document {
	return Document{root: &yaml.Node{Kind: yaml.MappingNode}, into: reflect.ValueOf(into).Elem(), edits: true}
}

// Decode fills the value by the rules of [Unmarshal], with relative paths starting at dir. It returns
// the line of each dotted key that is written.
func (d Document) Decode(dir string) (map[string]int, error) {
	filler := decoder{lines: map[string]int{}, dir: dir}
	return filler.lines, filler.decode(d.root, d.into, "", "")
}

// Checked returns a copy of a config, or of one of its sections, after holding it to the rules that
// reading it from a file would: for values that were built in Go.
func Checked[T any](value T, key string) (T, error) {
	var checked T
	node, err := EncodeNode(value)
	if err != nil {
		return checked, &Error{Key: key, Err: err}
	}
	setLines(node, 0)
	d := decoder{lines: map[string]int{}}
	return checked, d.decode(node, reflect.ValueOf(&checked).Elem(), key, "")
}
