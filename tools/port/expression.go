package port

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// span is a slice: its start, stop and step.
type span [3]value

func among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

func (in *interpreter) listOf(items ...value) *list {
	in.steps += len(items)
	return &list{items: slices.Clone(items), born: in.steps}
}

func (in *interpreter) eval(n *node) value {
	if n == nil || !in.spend(n, 1) {
		return unknown{n}
	}
	switch n.kind {
	case "none":
		return nil
	case "true", "false":
		return n.kind == "true"
	case "integer":
		if whole, err := strconv.ParseInt(n.text, 0, 54); err == nil {
			return int(whole)
		}
	case "float":
		if real, err := strconv.ParseFloat(strings.ReplaceAll(n.text, "_", ""), 64); err == nil {
			return real
		}
	case "string", "concatenated_string":
		return in.text(n)
	case "identifier":
		return in.lookup(n)
	case "parenthesized_expression":
		return in.eval(n.children[0])
	case "as_pattern":
		in.assign(n.field("alias"), in.eval(n.children[0]))
	case "list", "tuple", "set", "expression_list":
		c := in.arguments(&node{kind: "argument_list", children: n.children, at: n.at})
		return &list{items: c.positional, open: c.keywords.open, born: in.steps}
	case "dictionary":
		d := &dict{born: in.steps}
		for _, pair := range n.children {
			if pair.kind == "pair" {
				in.store(d, in.eval(pair.field("key")), in.eval(pair.field("value")), n)
			} else {
				in.spread(d, in.eval(pair.children[0]), n)
			}
		}
		return d
	case "list_comprehension", "generator_expression", "dictionary_comprehension":
		return in.comprehension(n)
	case "lambda":
		return in.define(n)
	case "assignment", "named_expression":
		right := cmp.Or(n.field("right"), n.field("value"))
		if right != nil {
			v := in.eval(right)
			in.assign(cmp.Or(n.field("left"), n.field("name")), v)
			return v
		}
	case "augmented_assignment":
		in.update(n)
	case "attribute":
		return in.attribute(in.eval(n.field("object")), n.field("attribute").text, n)
	case "subscript":
		return in.item(in.eval(n.field("value")), in.index(n), n)
	case "slice":
		var bounds span
		at := 0
		for _, child := range n.children {
			if child.kind == ":" {
				at++
			} else {
				bounds[min(at, 2)] = in.eval(child)
			}
		}
		return bounds
	case "ellipsis":
		return span{}
	case "call":
		callee := in.eval(n.field("function"))
		c := in.arguments(n.field("arguments"))
		c.origin = n
		return in.call(callee, c)
	case "yield":
		in.returned = append(in.returned, unknown{n})
	default:
		return in.operation(n)
	}
	return unknown{n}
}

func (in *interpreter) comprehension(n *node) value {
	items, entries, body := in.listOf(), &dict{born: in.steps}, n.field("body")
	var follow func(clauses []*node) flow
	follow = func(clauses []*node) flow {
		switch {
		case len(clauses) == 0 && body.kind == "pair":
			in.store(entries, in.eval(body.field("key")), in.eval(body.field("value")), n)
		case len(clauses) == 0:
			in.extend(items, in.eval(body))
		case clauses[0].kind == "for_in_clause":
			in.loop(clauses[0].field("left"), in.eval(clauses[0].field("right")), n, func() flow { return follow(clauses[1:]) })
		default:
			condition := in.eval(clauses[0].children[0])
			holds, known := truth(condition)
			if !known {
				items.open, entries.open = n, n
				in.assume(condition, true, clauses[0].children[0])
			}
			if holds || !known {
				follow(clauses[1:])
			}
		}
		return proceeds
	}
	in.within(newScope(in.scope), func() { follow(n.children[1:]) })
	if body.kind == "pair" {
		return entries
	}
	return items
}

func (in *interpreter) index(subscript *node) value {
	var indices []value
	for _, index := range subscript.fields("subscript") {
		indices = append(indices, in.eval(index))
	}
	if len(indices) == 1 {
		return indices[0]
	}
	return in.listOf(indices...)
}

func position(index value, length int) (int, bool) {
	at, ok := index.(int)
	if at < 0 {
		at += length
	}
	return at, ok && at >= 0 && at < length
}

// within returns the bounds of a slice without a step.
func (s span) within(length int) (from, to int, ok bool) {
	bounds := [2]int{0, length}
	for i := range bounds {
		if at, whole := s[i].(int); whole && at < 0 {
			bounds[i] = max(at+length, 0)
		} else if whole {
			bounds[i] = min(at, length)
		} else if s[i] != nil {
			return 0, 0, false
		}
	}
	return bounds[0], max(bounds[0], bounds[1]), s[2] == nil
}

func (in *interpreter) item(owner, index value, n *node) value {
	bounds, sliced := index.(span)
	switch owner := owner.(type) {
	case *list:
		if from, to, ok := bounds.within(len(owner.items)); sliced && ok && owner.open == nil {
			return in.listOf(owner.items[from:to]...)
		} else if at, ok := position(index, len(owner.items)); ok && owner.open == nil {
			return owner.items[at]
		} else if pixels := in.asImages(owner, n); pixels != nil {
			return pixels.item(index, n)
		} else if owner.open != nil && len(owner.items) > 0 {
			return in.someOf(owner, index, n)
		}
	case rows:
		if share, ok := bounds.share(owner.length()); sliced && ok && owner.folds == 0 {
			owner.share *= share
			return owner
		}
	case *table:
		return owner.item(index, n)
	case entry:
		if sliced && bounds[0] != nil && bounds[1] == nil { // the end of a name
			return ending{}
		}
	case string:
		if from, to, ok := bounds.within(len(owner)); sliced && ok {
			return owner[from:to]
		}
	case *dict:
		if owner.has(index) {
			return owner.get(index)
		}
	case *images:
		return owner.item(index, n)
	case marker:
		return owner
	}
	return unknown{originOf(owner, n)}
}

func (in *interpreter) attribute(owner value, name string, n *node) value {
	switch owner := owner.(type) {
	case external:
		if len(owner) < maxText/16 {
			return in.member(owner, name, n)
		}
	case *scope:
		if v, found := owner.vars[name]; found {
			return v
		} else if inner, own := in.module(owner.name+"."+name, n).(*scope); own {
			return inner
		}
	case string, entry:
		if v, found := pathAttribute(owner, name); found {
			return v
		}
	case *class:
		if v, found := owner.member(name); found {
			return bound(v, nil, owner)
		}
	case inherited:
		if v, found := owner.class.member(name); found {
			return bound(v, owner.self, owner.class)
		}
		return method{owner, name, n}
	case *instance:
		if v, found := in.instanceAttribute(owner, name, n); found {
			return v
		}
	case *model, *object:
		if v, found := in.layerAttribute(owner, name, n); found {
			return v
		}
	case *images:
		if v, found := in.imagesAttribute(owner, name, n); found {
			return v
		}
	case *table:
		if name == "shape" {
			return in.listOf(count{factor: 1}, unknown{n})
		} else if among(name, "iloc loc") {
			return owner
		}
	}
	return method{owner, name, originOf(owner, n)}
}
