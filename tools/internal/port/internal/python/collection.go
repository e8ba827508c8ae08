package python

import (
	"slices"
	"strings"
)

// numbers is range. A long one is left unknown, so its loop is followed once.
func (in *Interpreter) numbers(c Call) Value {
	bounds := []Value{0, c.First(), 1}
	if len(c.Positional) > 1 {
		copy(bounds, c.Positional)
	}
	from, a := bounds[0].(int)
	to, b := bounds[1].(int)
	step, d := bounds[2].(int)
	if !a || !b || !d || step == 0 || (to-from)/step > MaxItems {
		return Unknown{c.Origin}
	}
	numbers := in.ListOf()
	for i := from; step > 0 && i < to || step < 0 && i > to; i += step {
		in.Extend(numbers, i)
	}
	return numbers
}

func (in *Interpreter) sequence(name string, c Call) Value {
	result := in.ListOf()
	var columns [][]Value
	for _, argument := range c.Positional {
		items, known := in.iterate(argument, c.Origin)
		if columns = append(columns, items); !known {
			result.Open = c.Origin
		}
		if name != "zip" {
			break
		}
	}
	if len(columns) == 0 {
		return result
	}
	if result.Open != nil { // each example of one column may meet any of another
		longest := len(slices.MaxFunc(columns, func(a, b []Value) int { return len(a) - len(b) }))
		for i, column := range columns {
			if len(column) != longest {
				columns[i] = slices.Repeat([]Value{Unknown{c.Origin}}, longest)
			}
		}
	}
	for i := range len(slices.MinFunc(columns, func(a, b []Value) int { return len(a) - len(b) })) {
		row := in.ListOf()
		if name == "enumerate" && result.Open == nil {
			in.Extend(row, in.Binary("+", i, c.Named("iterable start").Or("start", 0), c.Origin))
		} else if name == "enumerate" {
			in.Extend(row, Unknown{c.Origin})
		}
		for _, column := range columns {
			in.Extend(row, column[i])
		}
		if Among(name, "enumerate zip") {
			in.Extend(result, row)
		} else {
			in.Extend(result, row.Items[0])
		}
	}
	if name == "reversed" {
		slices.Reverse(result.Items)
	}
	return result
}

// Sum adds the items of a value or, if they are not known, the examples of them.
func (in *Interpreter) Sum(v Value, origin *Node) (total Value, known bool) {
	items, known := in.iterate(v, origin)
	if len(items) == 0 {
		return 0, true
	}
	total = items[0]
	for _, item := range items[1:] {
		total = in.Binary("+", total, item, origin)
	}
	return total, known
}

func (in *Interpreter) sorted(v Value, c Call) Value {
	items, known := in.iterate(v, c.Origin)
	sorted := in.ListOf(items...)
	if !known || len(c.Keywords.Keys) > 0 || slices.ContainsFunc(items, func(item Value) bool { _, ok := item.(string); return !ok }) {
		sorted.Open = c.Origin
		return sorted
	}
	slices.SortFunc(sorted.Items, func(a, b Value) int { return strings.Compare(a.(string), b.(string)) })
	return sorted
}

func (in *Interpreter) listMethod(l *List, name string, c Call) Value {
	switch {
	case name == "append":
		in.Extend(l, c.First())
	case name == "extend":
		items, known := in.iterate(c.First(), c.Origin)
		if in.Extend(l, items...); !known {
			l.Open = c.Origin
		}
	case name == "index" && l.Open == nil && IsScalar(c.First()) && in.Spend(c.Origin, len(l.Items)):
		if at := slices.Index(l.Items, c.First()); at >= 0 {
			return at
		}
	case name == "copy":
		return &List{Items: in.ListOf(l.Items...).Items, Open: l.Open, Born: in.Steps}
	case name == "sort" && !in.Doubts(l.Born):
		sorted := in.sorted(l, c).(*List)
		l.Items, l.Open = sorted.Items, sorted.Open
	case Among(name, "pop remove clear"):
		l.Open = c.Origin
		in.narrow(l, c.Origin)
	case name == "insert" && len(c.Positional) == 2:
		l.Items, l.Open = append(l.Items, c.Positional[1]), c.Origin
	case Among(name, "sort reverse"):
		l.Open = c.Origin
	}
	return Unknown{c.Origin}
}

func (in *Interpreter) dictMethod(d *Dict, name string, c Call) Value {
	switch key := c.First(); {
	case name == "update":
		in.updateDict(d, c)
	case Among(name, "pop clear setdefault"):
		*d = Dict{Open: c.Origin}
	case d.Open != nil:
	case name == "get" && IsScalar(key):
		if d.Has(key) {
			return d.Get(key)
		}
		return c.Named("key default").Get("default")
	case name == "copy":
		copied := &Dict{Born: in.Steps}
		in.Spread(copied, d, c.Origin)
		return copied
	case Among(name, "keys values items"):
		return in.ListOf(Each(d.Keys, func(key Value) Value {
			return map[string]Value{"keys": key, "values": d.Get(key), "items": in.ListOf(key, d.Get(key))}[name]
		})...)
	}
	return Unknown{c.Origin}
}

func (in *Interpreter) updateDict(d *Dict, c Call) {
	for _, from := range append(slices.Clone(c.Positional), c.Keywords) {
		if entries, ok := from.(*Dict); ok {
			from = in.dictMethod(entries, "items", c)
		}
		pairs, _ := in.iterate(from, c.Origin)
		for _, item := range pairs {
			pair, _ := ItemsOf(item)
			if _, known := ItemsOf(from); !known || len(pair) != 2 {
				*d = Dict{Open: c.Origin}
				return
			}
			in.store(d, pair[0], pair[1], c.Origin)
		}
	}
}

// mapped is map, or filter.
func (in *Interpreter) mapped(filters bool, c Call) *List {
	result := in.ListOf()
	items, known := in.iterate(c.Positional[1], c.Origin)
	for _, item := range items {
		answer := in.Call(c.First(), CallWith(c.Origin, item))
		holds, decided := Truth(answer)
		switch test, _ := answer.(FileTest); {
		case !filters:
			in.Extend(result, answer)
		case holds && decided || test.Origin != nil && test.Names == nil:
			in.Extend(result, item)
		case !decided:
			in.Extend(result, in.library.Narrowed(item, c.Origin))
		}
		known = known && (decided || !filters)
	}
	if !known {
		result.Open = c.Origin
	}
	return result
}
