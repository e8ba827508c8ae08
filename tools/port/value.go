package port

import (
	"fmt"
	"slices"
	"strings"
)

// value is what an expression stands for: nil (None), bool, int, float64, string, one of the types
// below, or one that stands for a class, a path, a table, images or a part of a model.
type value any

// unknown is a value that only running the script would give. It remembers where knowledge ended.
type unknown struct{ origin *node }

// external is a dotted name in a module that is not read, or a builtin.
type external string

func (e external) last() string { return string(e[strings.LastIndex(string(e), ".")+1:]) }

func (e external) in(roots ...string) bool {
	root, _, _ := strings.Cut(string(e), ".")
	return slices.Contains(roots, root)
}

func (e external) isKeras() bool {
	return e.in("keras", "tensorflow", "tf_keras", "keras_preprocessing")
}

// marker is a value whose role is known and whose content is not. Its parts have the same role.
type marker string

const (
	publicLabels    marker = "labels"
	balancedWeights marker = "balanced"
	ownHeight       marker = "height" // of images that are not resized
	ownWidth        marker = "width"
)

// count is a multiple of the number of images, or of batches, in a set.
type count struct {
	factor  float64
	batches bool
	of      *images // the set, if it is known
	listed  bool    // of the files in a folder, which may hold only a part of the set
	folders int     // if it is the length of a list of class folders that were found
}

// list is a list or a tuple. If it is open, items are only examples of what it holds.
type list struct {
	items []value
	open  *node
	born  int
}

// dict keeps its order. It also holds keyword arguments, attributes and the sections of a config.
type dict struct {
	keys   []value
	values map[value]value
	open   *node
	born   int
}

func dictOf(pairs ...value) *dict {
	d := &dict{}
	for pair := range slices.Chunk(pairs, 2) {
		d.set(pair[0], pair[1])
	}
	return d
}

func (d *dict) set(key, v value) {
	if d.values == nil {
		d.values = map[value]value{}
	}
	if !d.has(key) {
		d.keys = append(d.keys, key)
	}
	d.values[key] = v
}

func (d *dict) has(key value) bool { _, found := d.values[key]; return found }

func (d *dict) get(key value) value { return d.values[key] }

// or returns the value of key, or fallback if it is absent or None.
func (d *dict) or(key, fallback value) value {
	if v := d.get(key); v != nil {
		return v
	}
	return fallback
}

func (d *dict) without(keys ...value) *dict {
	rest := &dict{open: d.open}
	for _, key := range d.keys {
		if !slices.Contains(keys, key) {
			rest.set(key, d.get(key))
		}
	}
	return rest
}

// scope holds variables. A module and a class of the script are scopes too.
type scope struct {
	name, file string // of a module
	vars       map[string]value
	outer      *scope
	globals    []string
	stars      []external
}

type function struct {
	definition *node
	defaults   map[string]value
	scope      *scope
	self       value
	owner      *class    // that it is a method of
	kind       string    // staticmethod, classmethod, property, or ""
	setter     *function // of a property
}

// object is a library's class with its arguments by name: a layer, an optimizer, a callback.
type object struct {
	class  string
	args   *dict
	origin *node
	born   int

	frozen    bool
	thawed    bool // its trainable was set to True
	trainedBy *model
	problems  []remark
	output    *tensor   // of its first call
	parts     []*object // a base's layers, in Keras' order
	base      *model    // the application or saved model that this is a part of
}

// method is an attribute that is known only by being called.
type method struct {
	receiver value
	name     string
	origin   *node
}

// call holds a call's arguments.
type call struct {
	positional []value
	keywords   *dict
	origin     *node
}

func (c call) first() value {
	if len(c.positional) > 0 {
		return c.positional[0]
	}
	if len(c.keywords.keys) > 0 {
		return c.keywords.get(c.keywords.keys[0])
	}
	return unknown{c.origin}
}

// named returns all arguments by name, given the names of the positional ones.
func (c call) named(parameters string) *dict {
	args, names := &dict{open: c.keywords.open}, strings.Fields(parameters)
	for i, v := range c.positional {
		if i < len(names) {
			args.set(names[i], v)
		} else {
			args.set(fmt.Sprintf("argument_%d", i+1), unknown{c.origin})
		}
	}
	for _, key := range c.keywords.keys {
		args.set(key, c.keywords.get(key))
	}
	return args
}

// remark is something to tell the user about a line.
type remark struct {
	about *node
	text  string
}

func remarkf(about *node, format string, args ...any) remark {
	return remark{about, fmt.Sprintf(format, args...)}
}

func (r remark) String() string {
	if r.about == nil {
		return r.text
	}
	return fmt.Sprintf("(%v) %s", r.about.at, r.text)
}

// originOf returns the code that made a value unreadable, or fallback.
func originOf(v value, fallback *node) *node {
	switch v := v.(type) {
	case unknown:
		return v.origin
	case method:
		return v.origin
	case *instance:
		return v.origin
	case entry:
		return v.origin
	case *list:
		if v.open != nil {
			return v.open
		}
	}
	return fallback
}

func number(v value) (float64, bool) {
	switch v := v.(type) {
	case int:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

func isScalar(v value) bool {
	switch v.(type) {
	case nil, bool, int, float64, string:
		return true
	}
	return false
}

// itemsOf returns the items of a list whose length is known.
func itemsOf(v value) ([]value, bool) {
	if l, ok := v.(*list); ok && l.open == nil {
		return l.items, true
	}
	return nil, false
}

// pairOf reads a height and a width.
func pairOf(v value) (pair [2]int, ok bool) {
	items, _ := itemsOf(v)
	if len(items) < 2 {
		return pair, false
	}
	first, _ := items[0].(int)
	second, _ := items[1].(int)
	return [2]int{first, second}, first > 0 && second > 0
}

func truth(v value) (holds, known bool) {
	switch v := v.(type) {
	case nil, bool, int, float64, string:
		return v != nil && v != false && v != 0 && v != 0.0 && v != "", true
	case *list:
		return len(v.items) > 0, v.open == nil
	case *dict:
		return len(v.keys) > 0, v.open == nil
	case *object, *model, *function, *instance, *generator, *class:
		return true, true
	}
	return false, false
}

func isOn(v value) bool { holds, known := truth(v); return holds || !known }

// sizeOf returns the number of items in a list or a dict.
func sizeOf(v value) int {
	switch v := v.(type) {
	case *list:
		return len(v.items)
	case *dict:
		return len(v.keys)
	}
	return 0
}
