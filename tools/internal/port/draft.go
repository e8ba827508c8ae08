package port

import (
	"fmt"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// draft is a config being written.
type draft struct {
	sections *python.Dict
	problems []python.Remark // what the user must settle
	notes    []python.Remark // what the user should know
	budget   int
}

func (d *draft) problem(about *python.Node, format string, args ...any) {
	d.problems = append(d.problems, python.Remarkf(about, format, args...))
}

func (d *draft) note(about *python.Node, format string, args ...any) {
	d.notes = append(d.notes, python.Remarkf(about, format, args...))
}

func (d *draft) section(name string) *python.Dict {
	if !d.sections.Has(name) {
		d.sections.Set(name, &python.Dict{})
	}
	return d.sections.Get(name).(*python.Dict)
}

// plain returns a value as a config holds it. One that is not known becomes the placeholder and a problem.
func (d *draft) plain(v python.Value, key python.Value, n *python.Node) python.Value {
	if d.budget++; d.budget > python.MaxSteps/10 {
		v = python.Unknown{Origin: n}
	}
	switch v := v.(type) {
	case nil, bool, int, float64, string:
		return v
	case python.External:
		if libraries.IsKeras(v) {
			return v.Last()
		}
	case *libraries.Object:
		d.problems = append(d.problems, v.Problems...)
		return d.spec(v.Class, v.Args, v.Origin)
	case *python.List:
		if v.Open == nil {
			return &python.List{Items: python.Each(v.Items, func(item python.Value) python.Value { return d.plain(item, key, n) })}
		}
	case *python.Dict:
		if v.Open == nil {
			return d.arguments(v, n)
		}
	}
	origin := python.OriginOf(v, n)
	d.problem(origin, "%v depends on %s; write its value in place of %s", key, origin.Excerpt(), libraries.Placeholder)
	return libraries.Placeholder
}

func (d *draft) arguments(args *python.Dict, n *python.Node) *python.Dict {
	if args.Open != nil {
		d.problem(args.Open, "the arguments in %s are not known; add them", args.Open.Excerpt())
	}
	known := &python.Dict{}
	for _, key := range args.Keys {
		if v := args.Get(key); v != nil && python.IsScalar(key) {
			known.Set(key, d.plain(v, key, n))
		}
	}
	return known
}

func (d *draft) spec(class string, args *python.Dict, n *python.Node) python.Value {
	if known := d.arguments(args, n); len(known.Keys) > 0 {
		return python.DictOf(class, known)
	}
	return class
}

// body writes the sections, with one line for each layer, filter, callback and stage.
func (d *draft) body() string {
	var text strings.Builder
	for name := range strings.FieldsSeq("seed data preprocess augment model compile fit") {
		section, nested := d.sections.Get(name).(*python.Dict)
		if !nested && d.sections.Get(name) != nil {
			fmt.Fprintf(&text, "%s: %s\n", name, libraries.FlowText(d.sections.Get(name)))
		}
		if !nested || len(section.Keys) == 0 {
			continue
		}
		fmt.Fprintf(&text, "%s:\n", name)
		for _, key := range section.Keys {
			items, _ := python.ItemsOf(section.Get(key))
			if len(items) == 0 || !python.Among(fmt.Sprint(key), "layers filters callbacks stages") {
				fmt.Fprintf(&text, "  %s: %s\n", key, libraries.FlowText(section.Get(key)))
				continue
			}
			fmt.Fprintf(&text, "  %s:\n", key)
			for _, item := range items {
				line := libraries.FlowText(item)
				if entry, ok := item.(*python.Dict); ok && len(entry.Keys) == 1 {
					line = line[1 : len(line)-1]
				}
				fmt.Fprintf(&text, "    - %s\n", line)
			}
		}
	}
	return text.String()
}

// result writes the config. Each problem becomes a key that no config has, so that whatever reads
// the file refuses it and quotes the problem.
func (d *draft) result(title string) *Result {
	r := &Result{Problems: python.Sentences(d.problems)}
	var text strings.Builder
	for _, line := range python.Sentences(append([]python.Remark{{Text: title}}, d.notes...)) {
		fmt.Fprintf(&text, "# %s\n", line)
	}
	for _, line := range r.Problems {
		key := "TO DO " + strings.ReplaceAll(line, ":", " ") + ", then delete this line"
		fmt.Fprintf(&text, "'%s':\n", strings.ReplaceAll(key, "'", "''"))
	}
	r.Config = []byte(text.String() + d.body())
	return r
}
