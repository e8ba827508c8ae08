package schema

import (
	"reflect"
	"slices"
	"strings"
)

// Key describes one key of a section, or one argument of a [Spec], for the reference.
type Key struct {
	Name       string
	Aliases    []string
	Required   bool
	Value      reflect.Value // in the struct that was given
	IsPath     bool
	Choices    []string
	Bounds     []string     // such as "at least 1"
	AllowsZero bool         // by its bounds
	Owner      reflect.Type // the struct that declares the field
	Field      string       // its name there
}

// Keys lists, in their order, the keys of a struct that holds the defaults, or of a pointer to one.
func Keys(defaults any) []Key {
	var keys []Key
	for _, f := range fieldsOf(reflect.Indirect(reflect.ValueOf(defaults))) {
		key := Key{Name: f.name, Aliases: strings.Fields(f.tag.Get("alias")), Required: f.tag.Get("required") != "", Value: f.value,
			IsPath: f.tag.Get("path") != "", Choices: strings.Fields(f.tag.Get("choices")), Owner: f.owner, Field: f.owner.Field(f.index).Name,
			AllowsZero: checkRange(0, "0", f.tag) == nil}
		for _, rule := range rangeRules {
			if bound := f.tag.Get(rule.tag); bound != "" {
				key.Bounds = append(key.Bounds, rule.words+" "+bound)
			}
		}
		keys = append(keys, key)
	}
	return keys
}

// Catalog lists all that a [Spec] of one kind can name.
type Catalog struct {
	Kind    string
	Shared  []Key // taken by every entry, beside its own
	Entries []Entry
}

// Entry is one name of a [Catalog], with its arguments.
type Entry struct {
	Name    string
	Aliases []string
	Keys    []Key
}

// Catalog describes the registered types, in the order of their names.
func (r Registry[T]) Catalog() Catalog {
	catalog := Catalog{Kind: r.Kind}
	for _, name := range r.Names() {
		entry := Entry{Name: name, Keys: Keys(r.Types[name]())}
		for alias, registered := range r.Aliases {
			if registered == name {
				entry.Aliases = append(entry.Aliases, alias)
			}
		}
		slices.Sort(entry.Aliases)
		catalog.Entries = append(catalog.Entries, entry)
	}
	return catalog
}
