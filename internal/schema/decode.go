package schema

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decoder is implemented by a type that can be written in several forms. decode fills any other
// value from the same YAML, by the rules of [Unmarshal], and may be called again after it fails.
type Decoder interface {
	DecodeConfig(decode func(into any) error) error
}

// decoder fills Go values from YAML nodes and remembers where each key was written.
type decoder struct {
	lines map[string]int
	dir   string // where relative paths start
}

var specType = reflect.TypeFor[Spec]()

func (d *decoder) decode(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) error {
	err := d.fill(node, into, key, tag)
	var located *Error
	if err != nil && !errors.As(err, &located) {
		return &Error{Line: node.Line, Key: key, Err: err}
	}
	return err
}

func (d *decoder) fill(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) error {
	if node.Tag == "!!null" {
		if into.Kind() == reflect.Pointer {
			into.SetZero()
		}
		return nil
	}
	if into.Kind() == reflect.Pointer {
		if node.Value == "None" && node.Style == 0 {
			into.SetZero()
			return nil
		}
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if into.Type() == specType {
		return d.fillSpec(node, into.Addr().Interface().(*Spec))
	}
	if custom, ok := into.Addr().Interface().(Decoder); ok {
		return custom.DecodeConfig(func(value any) error {
			return d.decode(node, reflect.ValueOf(value).Elem(), key, tag)
		})
	}
	switch into.Kind() {
	case reflect.Struct:
		return d.fillStruct(node, into, key)
	case reflect.Slice, reflect.Array:
		return d.fillList(node, into, key, tag)
	case reflect.Map:
		return d.fillMap(node, into, key, tag)
	case reflect.Interface:
		return node.Decode(into.Addr().Interface())
	default:
		return d.fillScalar(node, into, tag)
	}
}

// field is a struct's field under one of its names.
type field struct {
	name  string
	value reflect.Value
	tag   reflect.StructTag
	owner reflect.Type
	index int // in owner
}

// fieldsOf lists the fields that have a yaml tag, those of inlined structs included.
func fieldsOf(structure reflect.Value) []field {
	var fields []field
	for i := range structure.NumField() {
		tag := structure.Type().Field(i).Tag
		name, options, _ := strings.Cut(tag.Get("yaml"), ",")
		switch {
		case options == "inline":
			fields = append(fields, fieldsOf(structure.Field(i))...)
		case name != "" && name != "-":
			fields = append(fields, field{name, structure.Field(i), tag, structure.Type(), i})
		}
	}
	return fields
}

func (d *decoder) fillStruct(node *yaml.Node, into reflect.Value, key string) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("must be a set of `key: value` pairs, got %s", describe(node))
	}
	fields := fieldsOf(into)
	byName := map[string]field{}
	var names []string
	for _, f := range fields {
		for _, name := range append(strings.Fields(f.tag.Get("alias")), f.name) {
			byName[name] = f
			names = append(names, name)
		}
	}
	given := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		keyNode, valueNode := node.Content[i], node.Content[i+1]
		written := keyNode.Value
		if written == firstArgument && len(fields) > 0 {
			written = fields[0].name
		}
		name, err := Choose("key", written, names)
		if err != nil {
			if strings.HasPrefix(written, "TO DO") { // as `staghorn port` leaves them
				err = errors.New(written)
			} else if before, after, found := strings.Cut(written, ":"); found {
				err = fmt.Errorf("put a space after the colon: `%s: %s`", before, after)
			}
			return &Error{Line: keyNode.Line, Key: key, Err: err}
		}
		f := byName[name]
		path := joinKey(key, f.name)
		if given[f.name] {
			return &Error{Line: keyNode.Line, Key: path, Err: errors.New("is given twice; remove one")}
		}
		given[f.name] = true
		d.lines[path] = lineOf(keyNode, valueNode)
		if err := d.decode(valueNode, f.value, path, f.tag); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if f.tag.Get("required") != "" && !given[f.name] {
			return fmt.Errorf("needs %s", f.name)
		}
	}
	return nil
}

// fillList takes a single value as a list of one, or as every element of a fixed-size list, and
// takes Python's (3, 3) for [3, 3].
func (d *decoder) fillList(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
		if inner, ok := strings.CutPrefix(node.Value, "("); ok && node.Style == 0 && strings.HasSuffix(inner, ")") {
			items = nil
			for text := range strings.SplitSeq(strings.TrimRight(inner, ",)"), ",") {
				items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(text), Line: node.Line})
			}
		}
	}
	if into.Kind() == reflect.Slice {
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	} else if len(items) != 1 && len(items) != into.Len() {
		return fmt.Errorf("must be one value or a list of %d, got %d values", into.Len(), len(items))
	}
	for i := range into.Len() {
		if err := d.decode(items[i%len(items)], into.Index(i), key, tag); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) fillMap(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("must be a set of `key: value` pairs, got %s", describe(node))
	}
	into.Set(reflect.MakeMap(into.Type()))
	for i := 0; i < len(node.Content); i += 2 {
		name := reflect.ValueOf(node.Content[i].Value)
		if into.MapIndex(name).IsValid() {
			return fmt.Errorf("%q is given twice; remove one", name)
		}
		value := reflect.New(into.Type().Elem()).Elem()
		if err := d.decode(node.Content[i+1], value, joinKey(key, name.String()), tag); err != nil {
			return err
		}
		into.SetMapIndex(name, value)
	}
	return nil
}

func (d *decoder) fillScalar(node *yaml.Node, into reflect.Value, tag reflect.StructTag) error {
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("must be a single value, got %s", describe(node))
	}
	text := node.Value
	switch into.Kind() {
	case reflect.String:
		if choices := strings.Fields(tag.Get("choices")); len(choices) > 0 {
			var err error
			if text, err = Choose("value", text, choices); err != nil {
				return err
			}
		}
		if tag.Get("path") != "" {
			text = d.resolvePath(text, node.Line)
		}
		into.SetString(text)
	case reflect.Bool:
		switch fold(text) {
		case "true", "yes", "on":
			into.SetBool(true)
		case "false", "no", "off":
			into.SetBool(false)
		default:
			return fmt.Errorf("must be true or false, got %q", text)
		}
	case reflect.Int, reflect.Int64:
		whole, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			number, err := parseNumber(text)
			if err != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
				return fmt.Errorf("must be a whole number, got %q", text)
			}
			whole = int64(number)
		}
		into.SetInt(whole)
		return checkRange(float64(whole), text, tag)
	case reflect.Float32, reflect.Float64:
		number, err := parseNumber(text)
		if err != nil {
			return err
		}
		into.SetFloat(number)
		return checkRange(number, text, tag)
	default:
		return fmt.Errorf("a config cannot fill a %s", into.Type())
	}
	return nil
}

// parseNumber reads a finite decimal number or a fraction such as 1./255.
func parseNumber(text string) (float64, error) {
	numerator, denominator, isFraction := strings.Cut(text, "/")
	number, err := strconv.ParseFloat(strings.TrimSpace(numerator), 64)
	if err == nil && isFraction {
		var divisor float64
		divisor, err = strconv.ParseFloat(strings.TrimSpace(denominator), 64)
		number /= divisor
	}
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("must be a number such as 0.2, 1e-4 or 1/255, got %q", text)
	}
	return number, nil
}

var rangeRules = []struct {
	tag, words string
	holds      func(value, bound float64) bool
}{
	{"min", "at least", func(value, bound float64) bool { return value >= bound }},
	{"above", "above", func(value, bound float64) bool { return value > bound }},
	{"max", "at most", func(value, bound float64) bool { return value <= bound }},
	{"below", "below", func(value, bound float64) bool { return value < bound }},
}

func checkRange(value float64, text string, tag reflect.StructTag) error {
	for _, rule := range rangeRules {
		if bound, err := strconv.ParseFloat(tag.Get(rule.tag), 64); err == nil && !rule.holds(value, bound) {
			return fmt.Errorf("must be %s %s, got %s", rule.words, tag.Get(rule.tag), text)
		}
	}
	return nil
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a set of `key: value` pairs"
	default:
		return strconv.Quote(node.Value)
	}
}

func joinKey(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}
