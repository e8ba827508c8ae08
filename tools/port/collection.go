package port

import (
	"slices"
	"strings"
)

func (in *interpreter) length(v value, origin *node) value {
	switch v := v.(type) {
	case *images:
		return v.length()
	case rows:
		return v.length()
	case *table, marker:
		return count{factor: 1}
	case *dict:
		if v.open == nil {
			return len(v.keys)
		}
	case *list:
		if v.open == nil {
			return len(v.items)
		} else if x := in.asImages(v, origin); x != nil {
			return x.length()
		} else if len(v.items) > 0 {
			return in.listingLength(v, origin)
		}
	}
	return unknown{originOf(v, origin)}
}

// numbers is range. A long one is left unknown, so its loop is followed once.
func (in *interpreter) numbers(c call) value {
	bounds := []value{0, c.first(), 1}
	if len(c.positional) > 1 {
		copy(bounds, c.positional)
	}
	if all, ok := bounds[1].(count); ok && bounds[0] == 0 && bounds[2] == 1 && all.factor == 1 {
		return &list{items: []value{rows{share: 1, one: true}}, open: c.origin, born: in.steps}
	}
	from, a := bounds[0].(int)
	to, b := bounds[1].(int)
	step, d := bounds[2].(int)
	if !a || !b || !d || step == 0 || (to-from)/step > maxItems {
		return unknown{c.origin}
	}
	numbers := in.listOf()
	for i := from; step > 0 && i < to || step < 0 && i > to; i += step {
		in.extend(numbers, i)
	}
	return numbers
}

func (in *interpreter) sequence(name string, c call) value {
	result := in.listOf()
	var columns [][]value
	for _, argument := range c.positional {
		items, known := in.iterate(argument, c.origin)
		if columns = append(columns, items); !known {
			result.open = c.origin
		}
		if name != "zip" {
			break
		}
	}
	if len(columns) == 0 {
		return result
	}
	if result.open != nil { // each example of one column may meet any of another
		longest := len(slices.MaxFunc(columns, func(a, b []value) int { return len(a) - len(b) }))
		for i, column := range columns {
			if len(column) != longest {
				columns[i] = slices.Repeat([]value{unknown{c.origin}}, longest)
			}
		}
	}
	for i := range len(slices.MinFunc(columns, func(a, b []value) int { return len(a) - len(b) })) {
		row := in.listOf()
		if name == "enumerate" && result.open == nil {
			in.extend(row, in.binary("+", i, c.named("iterable start").or("start", 0), c.origin))
		} else if name == "enumerate" {
			in.extend(row, unknown{c.origin})
		}
		for _, column := range columns {
			in.extend(row, column[i])
		}
		if among(name, "enumerate zip") {
			in.extend(result, row)
		} else {
			in.extend(result, row.items[0])
		}
	}
	if name == "reversed" {
		slices.Reverse(result.items)
	}
	return result
}

func (in *interpreter) sum(v value, origin *node) value {
	items, known := in.iterate(v, origin)
	if len(items) == 0 {
		return 0
	}
	total := items[0]
	for _, item := range items[1:] {
		total = in.binary("+", total, item, origin)
	}
	if files, _ := total.(count); known || files.listed {
		return total
	}
	return unknown{origin}
}

func (in *interpreter) sorted(v value, c call) value {
	items, known := in.iterate(v, c.origin)
	sorted := in.listOf(items...)
	if !known || len(c.keywords.keys) > 0 || slices.ContainsFunc(items, func(item value) bool { _, ok := item.(string); return !ok }) {
		sorted.open = c.origin
		return sorted
	}
	slices.SortFunc(sorted.items, func(a, b value) int { return strings.Compare(a.(string), b.(string)) })
	return sorted
}

func (in *interpreter) listMethod(l *list, name string, c call) value {
	switch {
	case name == "append":
		in.extend(l, c.first())
	case name == "extend":
		items, known := in.iterate(c.first(), c.origin)
		if in.extend(l, items...); !known {
			l.open = c.origin
		}
	case name == "index" && l.open == nil && isScalar(c.first()) && in.spend(c.origin, len(l.items)):
		if at := slices.Index(l.items, c.first()); at >= 0 {
			return at
		}
	case name == "copy":
		return &list{items: in.listOf(l.items...).items, open: l.open, born: in.steps}
	case name == "sort" && !in.doubts(l.born):
		sorted := in.sorted(l, c).(*list)
		l.items, l.open = sorted.items, sorted.open
	case name == "remove" && isHidden(c.first()):
	case among(name, "pop remove clear"):
		if strings.Contains(c.origin.text, ".layers.") {
			in.note(c.origin, "%s changes only a copy of the list, so the model keeps all its layers, as in Keras", c.origin.excerpt())
		}
		l.open = c.origin
		in.narrow(l, c.origin)
	case name == "insert" && len(c.positional) == 2:
		l.items, l.open = append(l.items, c.positional[1]), c.origin
	case among(name, "sort reverse"):
		l.open = c.origin
	case l.open != nil && among(name, "astype reshape flatten ravel tolist"): // an array of labels
		return l
	}
	return unknown{c.origin}
}

func (in *interpreter) dictMethod(d *dict, name string, c call) value {
	switch key := c.first(); {
	case name == "update":
		in.updateDict(d, c)
	case among(name, "pop clear setdefault"):
		*d = dict{open: c.origin}
	case d.open != nil:
	case name == "get" && isScalar(key):
		if d.has(key) {
			return d.get(key)
		}
		return c.named("key default").get("default")
	case name == "copy":
		copied := &dict{born: in.steps}
		in.spread(copied, d, c.origin)
		return copied
	case among(name, "keys values items"):
		view := in.listOf()
		for _, key := range d.keys {
			in.extend(view, map[string]value{"keys": key, "values": d.get(key), "items": in.listOf(key, d.get(key))}[name])
		}
		return view
	}
	return unknown{c.origin}
}

func (in *interpreter) updateDict(d *dict, c call) {
	for _, from := range append(slices.Clone(c.positional), c.keywords) {
		if entries, ok := from.(*dict); ok {
			from = in.dictMethod(entries, "items", c)
		}
		pairs, _ := in.iterate(from, c.origin)
		for _, item := range pairs {
			pair, _ := itemsOf(item)
			if _, known := itemsOf(from); !known || len(pair) != 2 {
				*d = dict{open: c.origin}
				return
			}
			in.store(d, pair[0], pair[1], c.origin)
		}
	}
}

// mapped is map, or filter.
func (in *interpreter) mapped(filters bool, c call) *list {
	result := in.listOf()
	items, known := in.iterate(c.positional[1], c.origin)
	for _, item := range items {
		answer := in.call(c.first(), call{[]value{item}, &dict{}, c.origin})
		holds, decided := truth(answer)
		switch test, _ := answer.(fileTest); {
		case !filters:
			in.extend(result, answer)
		case holds && decided || test.origin != nil && test.among == nil:
			in.extend(result, item)
		case !decided:
			in.extend(result, in.change(item, rows{share: 1}, c.origin, 1))
		}
		known = known && (decided || !filters)
	}
	if !known {
		result.open = c.origin
	}
	return result
}
