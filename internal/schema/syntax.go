package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Limits on a config, far above real use.
const (
	MaxBytes  = 4 << 20
	maxValues = 1 << 20 // after YAML aliases are expanded
	maxDepth  = 64
)

// Unmarshal fills the value that into points to from YAML or JSON. Fields that are not given keep
// their values. Struct fields are matched by their `yaml` tag, and these tags add rules:
//
//	alias:"lr rate"     other names for the key
//	required:"true"     the key must be given
//	choices:"a b"       a string is one of these, in any letter case
//	min, max, above, below   bounds on a number
//	path:"true"         a string is a path, made absolute
//
// Numbers may be fractions. A single value stands for a list of one, or fills a fixed-size list.
func Unmarshal(data []byte, into any) error {
	document, err := Parse(data, into)
	if err == nil {
		_, err = document.Decode("")
	}
	return err
}

// MarshalYAML writes a value as YAML that [Unmarshal] reads back.
func MarshalYAML(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.Bytes(), err
}

// MarshalJSON writes a value as JSON under its `yaml` names; [Unmarshal] reads it back.
func MarshalJSON(value any) ([]byte, error) {
	node, err := EncodeNode(value)
	if err != nil {
		return nil, err
	}
	var plain any
	if err := node.Decode(&plain); err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

func parseYAML(data []byte) (*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, &Error{Err: fmt.Errorf("a config may have at most %d bytes", MaxBytes)}
	}
	data = withYAMLEscapes(data)
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			budget := maxValues
			return expand(cmp.Or(root, &yaml.Node{Kind: yaml.MappingNode}), &budget, 0)
		case err != nil:
			return nil, &Error{Err: syntaxError(data, err)}
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, &Error{Line: document.Line, Err: errors.New("a config is one YAML document; remove this ---")}
		default:
			root = document.Content[0]
		}
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withYAMLEscapes rewrites the strings of a JSON document, since YAML lacks its \/ and its surrogate
// pairs. Every value stays on its line.
func withYAMLEscapes(data []byte) []byte {
	if !bytes.ContainsRune(data, '\\') || !json.Valid(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		if !utf8.Valid(quoted) || json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		return []byte(strconv.Quote(text))
	})
}

func syntaxError(data []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "escape") || strings.Contains(message, "hexdecimal"):
		message += "; write a path with backslashes without double quotes"
	case bytes.Contains(data, []byte("\n\t")):
		message += "; indent with spaces, not tabs"
	}
	return fmt.Errorf("not valid YAML: %s", message)
}

// expand copies a node with YAML's aliases and merge keys replaced by what they name, and with
// Python's tuples, which YAML cuts at the comma inside braces, joined again.
func expand(node *yaml.Node, budget *int, depth int) (*yaml.Node, error) {
	if *budget--; *budget < 0 || depth > maxDepth {
		return nil, &Error{Line: node.Line, Err: fmt.Errorf("a config may hold at most %d values, %d levels deep", maxValues, maxDepth)}
	}
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias, budget, depth+1)
	}
	expanded := *node
	expanded.Anchor, expanded.Content = "", nil
	for _, item := range node.Content {
		item, err := expand(item, budget, depth+1)
		if err != nil {
			return nil, err
		}
		expanded.Content = append(expanded.Content, item)
	}
	if node.Kind == yaml.MappingNode {
		joinTuples(&expanded)
		merge(&expanded)
	}
	return &expanded, nil
}

func joinTuples(mapping *yaml.Node) {
	var joined []*yaml.Node
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if last := len(joined) - 1; last > 0 && value.Tag == "!!null" &&
			strings.HasPrefix(joined[last].Value, "(") && !strings.HasSuffix(joined[last].Value, ")") {
			joined[last].Value += ", " + key.Value
			continue
		}
		joined = append(joined, key, value)
	}
	mapping.Content = joined
}

func merge(mapping *yaml.Node) {
	at := slices.IndexFunc(mapping.Content, func(n *yaml.Node) bool { return n.Tag == "!!merge" })
	if at < 0 || at%2 != 0 || mapping.Content[at+1].Kind != yaml.MappingNode {
		return
	}
	inherited := mapping.Content[at+1].Content
	mapping.Content = slices.Delete(mapping.Content, at, at+2)
	for i := 0; i < len(inherited); i += 2 {
		if Child(mapping, inherited[i].Value) == nil {
			mapping.Content = append(mapping.Content, inherited[i], inherited[i+1])
		}
	}
}

// Child returns the value under a key of a mapping, in any letter case, or nil.
func Child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if fold(mapping.Content[i].Value) == fold(key) {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// EncodeNode returns the YAML of a value.
func EncodeNode(value any) (node *yaml.Node, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem) // yaml panics on a func or a channel
		}
	}()
	node = &yaml.Node{}
	return node, node.Encode(value)
}

func setLines(node *yaml.Node, line int) {
	node.Line = line
	for _, item := range node.Content {
		setLines(item, line)
	}
}

// FlowNode is [EncodeNode] for a value that is written on one line.
func FlowNode(value any) (*yaml.Node, error) {
	node, err := EncodeNode(value)
	if err == nil {
		node.Style |= yaml.FlowStyle
	}
	return node, err
}
