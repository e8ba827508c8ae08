package python

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Value is what an expression stands for: nil (None), bool, int, float64, string, one of the types
// below, or one of the library's.
type Value any

// Unknown is a value that only running the script would give. It remembers where knowledge ended.
type Unknown struct{ Origin *Node }

// External is a dotted name in a module that is not read, or a builtin.
type External string

func (e External) Last() string { return string(e[strings.LastIndex(string(e), ".")+1:]) }

func (e External) In(roots ...string) bool {
	root, _, _ := strings.Cut(string(e), ".")
	return slices.Contains(roots, root)
}

// Marker is a value whose role is known and whose content is not. Its parts have the same role.
type Marker string

// List is a list or a tuple. If it is open, items are only examples of what it holds.
type List struct {
	Items []Value
	Open  *Node
	Born  int
}

// Dict keeps its order. It also holds keyword arguments, attributes and the sections of a config.
type Dict struct {
	Keys   []Value
	values map[Value]Value
	Open   *Node
	Born   int
}

func DictOf(pairs ...Value) *Dict {
	d := &Dict{}
	for pair := range slices.Chunk(pairs, 2) {
		d.Set(pair[0], pair[1])
	}
	return d
}

func (d *Dict) Set(key, v Value) {
	if d.values == nil {
		d.values = map[Value]Value{}
	}
	if !d.Has(key) {
		d.Keys = append(d.Keys, key)
	}
	d.values[key] = v
}

func (d *Dict) Has(key Value) bool { _, found := d.values[key]; return found }

func (d *Dict) Get(key Value) Value { return d.values[key] }

// Or returns the value of key, or fallback if it is absent or None.
func (d *Dict) Or(key, fallback Value) Value { return cmp.Or(d.Get(key), fallback) }

// Update copies the entries of another dict.
func (d *Dict) Update(from *Dict) {
	for _, key := range from.Keys {
		d.Set(key, from.Get(key))
	}
}

func (d *Dict) Without(keys ...Value) *Dict {
	rest := &Dict{Open: d.Open}
	for _, key := range d.Keys {
		if !slices.Contains(keys, key) {
			rest.Set(key, d.Get(key))
		}
	}
	return rest
}

// scope holds variables. A module and a class of the script are scopes too.
type scope struct {
	name, file string // of a module
	vars       map[string]Value
	outer      *scope
	globals    []string
	stars      []External
}

type Function struct {
	Definition *Node
	defaults   map[string]Value
	scope      *scope
	self       Value
	owner      *Class    // that it is a method of
	kind       string    // staticmethod, classmethod, property, or ""
	setter     *Function // of a property
}

// Method is an attribute that is known only by being called.
type Method struct {
	Receiver Value
	Name     string
	origin   *Node
}

// Call holds a call's arguments.
type Call struct {
	Positional []Value
	Keywords   *Dict
	Origin     *Node
}

// CallWith returns a call with positional arguments alone.
func CallWith(origin *Node, positional ...Value) Call { return Call{positional, &Dict{}, origin} }

// Count returns the number of arguments.
func (c Call) Count() int { return len(c.Positional) + len(c.Keywords.Keys) }

func (c Call) First() Value {
	if len(c.Positional) > 0 {
		return c.Positional[0]
	}
	if len(c.Keywords.Keys) > 0 {
		return c.Keywords.Get(c.Keywords.Keys[0])
	}
	return Unknown{c.Origin}
}

// Named returns all arguments by name, given the names of the positional ones.
func (c Call) Named(parameters string) *Dict {
	args, names := &Dict{Open: c.Keywords.Open}, strings.Fields(parameters)
	for i, v := range c.Positional {
		if i < len(names) {
			args.Set(names[i], v)
		} else {
			args.Set(fmt.Sprintf("argument_%d", i+1), Unknown{c.Origin})
		}
	}
	args.Update(c.Keywords)
	return args
}

// Remark is something to tell the user about a line.
type Remark struct {
	About *Node
	Text  string
}

func Remarkf(about *Node, format string, args ...any) Remark {
	return Remark{about, fmt.Sprintf(format, args...)}
}

func (r Remark) String() string {
	if r.About == nil {
		return r.Text
	}
	return fmt.Sprintf("(%v) %s", r.About.At, r.Text)
}

// OriginOf returns the code that made a value unreadable, or fallback. A library's value may name it with MadeBy.
func OriginOf(v Value, fallback *Node) *Node {
	switch v := v.(type) {
	case Unknown:
		return v.Origin
	case Method:
		return v.origin
	case *Instance:
		return v.Origin
	case interface{ MadeBy() *Node }:
		return v.MadeBy()
	case *List:
		if v.Open != nil {
			return v.Open
		}
	}
	return fallback
}

func Number(v Value) (float64, bool) {
	switch v := v.(type) {
	case int:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

func IsScalar(v Value) bool {
	switch v.(type) {
	case nil, bool, int, float64, string:
		return true
	}
	return false
}

// ItemsOf returns the items of a list whose length is known.
func ItemsOf(v Value) ([]Value, bool) {
	if l, ok := v.(*List); ok && l.Open == nil {
		return l.Items, true
	}
	return nil, false
}

// Truth returns what bool() gives. A library's value is known to be true if it has the method AlwaysTrue.
func Truth(v Value) (holds, known bool) {
	switch v := v.(type) {
	case nil, bool, int, float64, string:
		return v != nil && v != false && v != 0 && v != 0.0 && v != "", true
	case *Function, *Instance, *Class, interface{ AlwaysTrue() }:
		return true, true
	}
	size, known := sizeOf(v)
	return size > 0, known
}

func IsOn(v Value) bool { holds, known := Truth(v); return holds || !known }

// Sentences returns remarks as printable lines, each once.
func Sentences(remarks []Remark) (lines []string) {
	for _, r := range remarks {
		line := strings.Map(func(letter rune) rune {
			if unicode.IsPrint(letter) {
				return letter
			}
			return ' '
		}, fmt.Sprintf("%.400s", r))
		if !slices.Contains(lines, line) && len(lines) < MaxItems/10 {
			lines = append(lines, line)
		}
	}
	return lines
}

// Alternatives returns the items of a list, or else the value alone.
func Alternatives(v Value) []Value {
	if items, ok := ItemsOf(v); ok {
		return items
	}
	return []Value{v}
}

// Each returns the result of a function for each item.
func Each[T, R any](items []T, f func(T) R) (results []R) {
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}

// AsValues returns a slice as the items of a list.
func AsValues[T any](items []T) []Value { return Each(items, func(item T) Value { return item }) }

// sizeOf returns the number of items in a list or a dict, and whether those are all.
func sizeOf(v Value) (size int, known bool) {
	switch v := v.(type) {
	case *List:
		return len(v.Items), v.Open == nil
	case *Dict:
		return len(v.Keys), v.Open == nil
	}
	return 0, false
}
