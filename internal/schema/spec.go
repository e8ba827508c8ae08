package schema

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Args holds a Spec's arguments under their Keras names.
type Args map[string]any

// Spec names a layer, optimizer, loss, filter or callback, with its arguments. config.Spec lists its forms.
type Spec struct {
	Name string
	Args Args
	Line int // 0 when it was not read from a file

	argLines map[string]int
	dir      string // where relative paths in Args start
}

// firstArgument is the key in Args of a value that was given without a name.
const firstArgument = ""

// Decode fills the struct that into points to from the arguments, by the rules of [Unmarshal].
// Fields that are not given keep their values, which is how defaults are set.
func (s Spec) Decode(into any) error {
	mapping := &yaml.Node{Kind: yaml.MappingNode, Line: s.Line}
	for _, name := range slices.Sorted(maps.Keys(s.Args)) {
		value, err := EncodeNode(s.Args[name])
		if err != nil {
			return s.Errorf("%s: %w", name, err)
		}
		key := &yaml.Node{Kind: yaml.ScalarNode, Value: name, Line: s.Line}
		if line, ok := s.argLines[name]; ok {
			key.Line = line
		}
		setLines(value, key.Line)
		mapping.Content = append(mapping.Content, key, value)
	}
	d := decoder{lines: map[string]int{}, dir: s.dir}
	return d.decode(mapping, reflect.ValueOf(into).Elem(), s.Name, "")
}

// Split returns one Spec with the arguments of the given names, in any letter case, and one with
// the others.
func (s Spec) Split(names ...string) (named, others Spec) {
	named, others = s, s
	named.Args, others.Args = Args{}, Args{}
	for key, value := range s.Args {
		if slices.ContainsFunc(names, func(name string) bool { return fold(name) == fold(key) }) {
			named.Args[key] = value
		} else {
			others.Args[key] = value
		}
	}
	return named, others
}

// Errorf reports a mistake in this Spec, with its name and line.
func (s Spec) Errorf(format string, args ...any) error {
	return &Error{Line: s.Line, Key: s.Name, Err: fmt.Errorf(format, args...)}
}

// MarshalYAML writes the shortest form that reads back the same.
func (s Spec) MarshalYAML() (any, error) {
	if len(s.Args) == 0 {
		return s.Name, nil
	}
	var args any = s.Args
	if first, ok := s.Args[firstArgument]; ok && len(s.Args) == 1 {
		args = first
	}
	node, err := EncodeNode(args)
	if err != nil {
		return nil, err
	}
	node.Style |= yaml.FlowStyle
	return map[string]any{s.Name: node}, nil
}

// SpecOf returns the Spec whose arguments are the fields of a struct that [Spec.Decode] can fill.
func SpecOf(name string, settings any) (Spec, error) {
	node, err := EncodeNode(settings)
	if err != nil {
		return Spec{}, err
	}
	var args map[string]any
	err = node.Decode(&args)
	return Spec{Name: name, Args: args}, err
}

// Registry maps Keras names to constructors, each of which returns a pointer to a struct that
// holds the defaults.
type Registry[T any] struct {
	Kind    string // what the names are, for messages
	Types   map[string]func() T
	Aliases map[string]string // other spellings of the keys of Types
}

// Names returns the registered names in order, without aliases.
func (r Registry[T]) Names() []string { return slices.Sorted(maps.Keys(r.Types)) }

// Build returns the value that spec describes, and its registered name. If the value has a method
// `Check() error`, that runs after decoding.
func (r Registry[T]) Build(spec Spec) (value T, name string, err error) {
	name, err = Choose(r.Kind, spec.Name, slices.AppendSeq(r.Names(), maps.Keys(r.Aliases)))
	if err != nil {
		return value, "", &Error{Line: spec.Line, Err: err}
	}
	if registered, ok := r.Aliases[name]; ok {
		name = registered
	}
	value = r.Types[name]()
	if err := spec.Decode(value); err != nil {
		return value, name, err
	}
	if checker, ok := any(value).(interface{ Check() error }); ok {
		if err := checker.Check(); err != nil {
			return value, name, spec.Errorf("%w", err)
		}
	}
	return value, name, nil
}

// SpecOf returns the Spec from which Build makes the value again. Unlike the function of that name,
// it keeps an argument that is zero where its default is not.
func (r Registry[T]) SpecOf(name string, value T) (Spec, error) {
	spec, err := SpecOf(name, value)
	defaults := fieldsOf(reflect.Indirect(reflect.ValueOf(r.Types[name]())))
	for i, f := range fieldsOf(reflect.Indirect(reflect.ValueOf(value))) {
		if _, written := spec.Args[f.name]; err == nil && !written && !defaults[i].value.IsZero() {
			spec.Args[f.name] = f.value.Interface()
		}
	}
	return spec, err
}

func (d *decoder) fillSpec(node *yaml.Node, spec *Spec) error {
	*spec = Spec{Line: node.Line, dir: d.dir}
	var args *yaml.Node
	switch {
	case node.Kind == yaml.ScalarNode:
		spec.Name = node.Value
	case node.Kind != yaml.MappingNode || len(node.Content) == 0:
		return fmt.Errorf("must be a name, or `Name: {argument: value}`, got %s", describe(node))
	case Child(node, "class_name") != nil:
		spec.Name, args = Child(node, "class_name").Value, Child(node, "config")
	case len(node.Content) == 2:
		spec.Name, args = node.Content[0].Value, node.Content[1]
	default:
		return fmt.Errorf("must hold one name, got %q and %q; indent the arguments of %[1]s under it, or put them in braces",
			node.Content[0].Value, node.Content[2].Value)
	}
	if args == nil || args.Tag == "!!null" {
		return nil
	}
	if args.Kind != yaml.MappingNode {
		args = &yaml.Node{Content: []*yaml.Node{{Value: firstArgument, Line: args.Line}, args}}
	}
	spec.Args, spec.argLines = Args{}, map[string]int{}
	for i := 0; i < len(args.Content); i += 2 {
		key := args.Content[i]
		if _, twice := spec.Args[key.Value]; twice {
			return &Error{Line: key.Line, Key: joinKey(spec.Name, key.Value), Err: errors.New("is given twice; remove one")}
		}
		var value any
		if err := args.Content[i+1].Decode(&value); err != nil {
			return err
		}
		spec.Args[key.Value], spec.argLines[key.Value] = value, lineOf(key, args.Content[i+1])
	}
	return nil
}
