package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// overrideLine is the line of a value that came from an override.
const overrideLine = -1

// lineOf returns the line of a key, unless an override has replaced its value.
func lineOf(key, value *yaml.Node) int {
	if value.Line == overrideLine {
		return overrideLine
	}
	return key.Line
}

// Override applies a `dotted.key=YAML value` that stands outside the file.
func (d Document) Override(override string) error {
	if err := d.OverrideAt(override, overrideLine); err != nil {
		return &Error{Line: overrideLine, Err: err}
	}
	return nil
}

// OverrideAt replaces one value of the tree. A number in the key picks an item of a list,
// counting from 0. What it adds counts as written on a line.
func (d Document) OverrideAt(override string, line int) error {
	key, text, found := strings.Cut(override, "=")
	if !found || key == "" {
		return fmt.Errorf("must be key=value, such as fit.epochs=3, got %q", override)
	}
	value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	if !slices.Contains([]string{"", "null", "~"}, fold(text)) {
		var err error
		if value, err = parseYAML([]byte(text)); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	setLines(value, line)
	node, path := d.root, ""
	for name := range strings.SplitSeq(key, ".") {
		if node.Kind == yaml.SequenceNode {
			index, err := strconv.Atoi(name)
			if err != nil || index < 0 || index >= len(node.Content) {
				return fmt.Errorf("%s: an item of this list is picked by a number from 0 to %d, got %q", key, len(node.Content)-1, name)
			}
			node, path = node.Content[index], joinKey(path, "0")
			continue
		}
		if isSpec(d.into.Type(), path) {
			var isItsName bool
			if node, isItsName = enterSpec(node, name, line); isItsName {
				path = joinKey(path, name)
				continue
			}
		}
		path = joinKey(path, name)
		if node.Kind != yaml.MappingNode {
			*node = yaml.Node{Kind: yaml.MappingNode, Line: line}
		}
		if Child(node, name) == nil {
			held, err := d.held(path)
			if err != nil {
				return err
			}
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name, Line: line}, held)
		}
		node = Child(node, name)
	}
	*node = *value
	return nil
}

// held returns the YAML of what an edited value has at a dotted key, if decoding would replace that
// whole. Otherwise the node is empty.
func (d Document) held(key string) (*yaml.Node, error) {
	value := d.into
	for name := range strings.SplitSeq(key, ".") {
		if value = fieldNamed(value, name); !value.IsValid() {
			return &yaml.Node{}, nil
		}
	}
	if !d.edits || value.IsZero() || value.Kind() == reflect.Struct && value.Type() != specType {
		return &yaml.Node{}, nil
	}
	node, err := EncodeNode(value.Interface())
	if err == nil {
		setLines(node, 0)
	}
	return node, err
}

// fieldNamed returns a struct's field by its key, or the zero Value.
func fieldNamed(structure reflect.Value, name string) reflect.Value {
	if structure.Kind() == reflect.Struct {
		for _, f := range fieldsOf(structure) {
			if fold(f.name) == fold(name) {
				return f.value
			}
		}
	}
	return reflect.Value{}
}

// isSpec reports whether a struct type has a Spec at a dotted key.
func isSpec(structure reflect.Type, key string) bool {
	value := reflect.New(structure).Elem()
	for name := range strings.SplitSeq(key, ".") {
		if value.Kind() == reflect.Slice {
			value = reflect.New(value.Type().Elem()).Elem()
		} else if value = fieldNamed(value, name); !value.IsValid() {
			return false
		}
		if value.Kind() == reflect.Pointer {
			value = reflect.New(value.Type().Elem()).Elem()
		}
	}
	return value.Type() == specType
}

// enterSpec returns the arguments of the Spec at node. The next part of an override's key may be the
// Spec's name, another name, which replaces the Spec, or one of its arguments, which start in lower case.
func enterSpec(node *yaml.Node, next string, line int) (arguments *yaml.Node, nextIsName bool) {
	name, arguments := node.Value, &yaml.Node{Kind: yaml.MappingNode, Line: line}
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 {
		name, arguments = node.Content[0].Value, node.Content[1]
	} else if node.Kind == yaml.MappingNode {
		return node, false
	}
	nextIsName = name == "" || fold(next) == fold(name) || next != strings.ToLower(next)
	if nextIsName && fold(next) != fold(name) {
		name, arguments = next, &yaml.Node{Kind: yaml.MappingNode, Line: line}
	}
	*node = yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: name, Line: node.Line}, arguments}}
	return arguments, nextIsName
}
