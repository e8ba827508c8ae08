package python

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Span is a slice: its start, stop and step.
type Span [3]Value

func Among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

func (in *Interpreter) ListOf(items ...Value) *List {
	in.Steps += len(items)
	return &List{Items: slices.Clone(items), Born: in.Steps}
}

func (in *Interpreter) eval(n *Node) Value {
	if n == nil || !in.Spend(n, 1) {
		return Unknown{n}
	}
	switch n.Kind {
	case "none":
		return nil
	case "true", "false":
		return n.Kind == "true"
	case "integer":
		if whole, err := strconv.ParseInt(n.Text, 0, 54); err == nil {
			return int(whole)
		}
	case "float":
		if real, err := strconv.ParseFloat(strings.ReplaceAll(n.Text, "_", ""), 64); err == nil {
			return real
		}
	case "string", "concatenated_string":
		return in.text(n)
	case "identifier":
		return in.lookup(n)
	case "parenthesized_expression":
		return in.eval(n.Children[0])
	case "as_pattern":
		in.assign(n.field("alias"), in.eval(n.Children[0]))
	case "list", "tuple", "set", "expression_list":
		c := in.arguments(&Node{Kind: "argument_list", Children: n.Children, At: n.At})
		return &List{Items: c.Positional, Open: c.Keywords.Open, Born: in.Steps}
	case "dictionary":
		d := &Dict{Born: in.Steps}
		for _, pair := range n.Children {
			if pair.Kind == "pair" {
				in.store(d, in.eval(pair.field("key")), in.eval(pair.field("value")), n)
			} else {
				in.Spread(d, in.eval(pair.Children[0]), n)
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
		return in.Attribute(in.eval(n.field("object")), n.field("attribute").Text, n)
	case "subscript":
		return in.Item(in.eval(n.field("value")), in.index(n), n)
	case "slice":
		var bounds Span
		at := 0
		for _, child := range n.Children {
			if child.Kind == ":" {
				at++
			} else {
				bounds[min(at, 2)] = in.eval(child)
			}
		}
		return bounds
	case "ellipsis":
		return Span{}
	case "call":
		callee := in.eval(n.field("function"))
		c := in.arguments(n.field("arguments"))
		c.Origin = n
		return in.Call(callee, c)
	case "yield":
		in.returned = append(in.returned, Unknown{n})
	default:
		return in.operation(n)
	}
	return Unknown{n}
}

func (in *Interpreter) comprehension(n *Node) Value {
	items, entries, body := in.ListOf(), &Dict{Born: in.Steps}, n.field("body")
	var follow func(clauses []*Node) flow
	follow = func(clauses []*Node) flow {
		switch {
		case len(clauses) == 0 && body.Kind == "pair":
			in.store(entries, in.eval(body.field("key")), in.eval(body.field("value")), n)
		case len(clauses) == 0:
			in.Extend(items, in.eval(body))
		case clauses[0].Kind == "for_in_clause":
			in.loop(clauses[0].field("left"), in.eval(clauses[0].field("right")), n, func() flow { return follow(clauses[1:]) })
		default:
			condition := in.eval(clauses[0].Children[0])
			holds, known := Truth(condition)
			if !known {
				items.Open, entries.Open = n, n
				in.assume(condition, true, clauses[0].Children[0])
			}
			if holds || !known {
				follow(clauses[1:])
			}
		}
		return proceeds
	}
	in.within(newScope(in.scope), func() { follow(n.Children[1:]) })
	if body.Kind == "pair" {
		return entries
	}
	return items
}

func (in *Interpreter) index(subscript *Node) Value {
	indices := Each(subscript.fields("subscript"), in.eval)
	if len(indices) == 1 {
		return indices[0]
	}
	return in.ListOf(indices...)
}

func Position(index Value, length int) (int, bool) {
	at, ok := index.(int)
	if at < 0 {
		at += length
	}
	return at, ok && at >= 0 && at < length
}

// Within returns the bounds of a slice without a step.
func (s Span) Within(length int) (from, to int, ok bool) {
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

func (in *Interpreter) Item(owner, index Value, n *Node) Value {
	bounds, sliced := index.(Span)
	switch owner := owner.(type) {
	case *List:
		if from, to, ok := bounds.Within(len(owner.Items)); sliced && ok && owner.Open == nil {
			return in.ListOf(owner.Items[from:to]...)
		} else if at, ok := Position(index, len(owner.Items)); ok && owner.Open == nil {
			return owner.Items[at]
		}
	case string:
		if from, to, ok := bounds.Within(len(owner)); sliced && ok {
			return owner[from:to]
		}
	case *Dict:
		if owner.Has(index) {
			return owner.Get(index)
		}
	case Marker:
		return owner
	}
	if v, found := in.library.OnItem(owner, index, n); found {
		return v
	}
	return Unknown{OriginOf(owner, n)}
}

func (in *Interpreter) Attribute(owner Value, name string, n *Node) Value {
	switch owner := owner.(type) {
	case External:
		if len(owner) >= MaxText/16 {
			break
		} else if v, found := in.library.OnAttribute(owner, name, n); found {
			return v
		}
		return in.module(string(owner)+"."+name, n)
	case *scope:
		if v, found := owner.vars[name]; found {
			return v
		} else if inner, own := in.module(owner.name+"."+name, n).(*scope); own {
			return inner
		}
	case *Class:
		if v, found := owner.Member(name); found {
			return bound(v, nil, owner)
		}
	case Inherited:
		if v, found := owner.class.Member(name); found {
			return bound(v, owner.self, owner.class)
		}
		return Method{owner, name, n}
	case *Instance:
		if v, found := in.instanceAttribute(owner, name, n); found {
			return v
		}
	default:
		if v, found := in.library.OnAttribute(owner, name, n); found {
			return v
		}
	}
	return Method{owner, name, OriginOf(owner, n)}
}
