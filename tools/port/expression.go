package port

import (
	"cmp"
	"fmt"
	"math"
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

func (in *interpreter) operation(n *node) value {
	switch n.kind {
	case "binary_operator":
		return in.binary(n.field("operator").text, in.eval(n.field("left")), in.eval(n.field("right")), n)
	case "unary_operator":
		return in.binary(n.field("operator").text, 0, in.eval(n.field("argument")), n)
	case "not_operator":
		if holds, known := truth(in.eval(n.field("argument"))); known {
			return !holds
		}
	case "boolean_operator":
		left := in.eval(n.field("left"))
		if holds, known := truth(left); known && holds == (n.field("operator").text == "or") {
			return left
		} else if known {
			return in.eval(n.field("right"))
		}
	case "conditional_expression":
		if holds, known := truth(in.eval(n.children[1])); holds && known {
			return in.eval(n.children[0])
		} else if known {
			return in.eval(n.children[2])
		}
	case "comparison_operator":
		for i := 1; i+1 < len(n.children); i += 2 {
			operator := strings.Join(strings.Fields(n.children[i].text), " ")
			holds, known := compare(operator, in.eval(n.children[i-1]), in.eval(n.children[i+1]))
			if !known {
				return unknown{n}
			} else if !holds {
				return false
			}
		}
		return true
	}
	return unknown{n}
}

// update is an augmented assignment, which changes a list or an array in place.
func (in *interpreter) update(n *node) {
	target := n.field("left")
	old := in.eval(target)
	result := in.binary(strings.TrimSuffix(n.field("operator").text, "="), old, in.eval(n.field("right")), n)
	if before, ok := old.(*images); ok && target.kind != "subscript" {
		if after, ok := result.(*images); ok && !in.doubts(before.born) {
			*before, result = *after, before
		} else {
			before.problems = before.failed(n).problems
		}
	}
	in.assign(target, result)
}

func (in *interpreter) text(n *node) value {
	var text strings.Builder
	for _, part := range n.children {
		var piece value = ""
		switch part.kind {
		case "string":
			piece = in.text(part)
		case "interpolation":
			if piece = in.eval(part.children[0]); len(part.children) > 1 {
				piece = unknown{n}
			}
		case "string_content":
			if piece = part.text; !strings.ContainsAny(n.children[0].text, "rR") {
				piece = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\t`, "\t", "\\\n", "").Replace(part.text)
			}
		}
		if !isScalar(piece) || text.Len() > maxText {
			return unknown{originOf(piece, n)}
		}
		fmt.Fprint(&text, piece)
	}
	in.spend(n, text.Len()/64)
	return text.String()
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
			holds, known := truth(in.eval(clauses[0].children[0]))
			if !known {
				items.open, entries.open = n, n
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

func (in *interpreter) extend(l *list, items ...value) {
	in.steps += len(items)
	if l.items = append(l.items, items...); in.doubts(l.born) {
		l.open = in.doubt.origin
	}
}

func compare(operator string, a, b value) (holds, known bool) {
	x, isNumber := number(a)
	y, bothNumbers := number(b)
	switch operator {
	case "in", "not in":
		items, known := itemsOf(b)
		if d, ok := b.(*dict); ok {
			items, known = d.keys, d.open == nil
		}
		holds, known = slices.Contains(items, a), known && isScalar(a) && !slices.ContainsFunc(items, func(v value) bool { return !isScalar(v) })
		if whole, ok := b.(string); ok {
			var part string
			part, known = a.(string)
			holds = strings.Contains(whole, part)
		}
		return holds == (operator == "in"), known
	case "==", "is", "!=", "is not":
		_, defined := truth(a)
		known = isScalar(a) && isScalar(b) || b == nil && (defined || isPixels(a))
		return (a == b || isNumber && bothNumbers && x == y) == (operator == "==" || operator == "is"), known
	}
	return map[string]bool{"<": x < y, "<=": x <= y, ">": x > y, ">=": x >= y}[operator], isNumber && bothNumbers
}

func (in *interpreter) binary(operator string, a, b value, n *node) value {
	if _, leads := number(a); leads && (operator == "*" || operator == "+") {
		a, b = b, a
	}
	y, byNumber := number(b)
	switch a := a.(type) {
	case int, float64:
		if byNumber {
			return arithmetic(operator, a, b, n)
		}
	case count:
		if other, ok := b.(count); ok && operator == "-" && other.batches == a.batches {
			return count{a.factor - other.factor, a.batches}
		} else if byNumber && operator == "*" {
			return count{a.factor * y, a.batches}
		} else if byNumber && y != 0 && among(operator, "/ //") {
			return count{a.factor / y, a.batches}
		}
	case *images:
		return a.arithmetic(operator, b, n)
	case *tensor:
		return in.tensorArithmetic(operator, a, b, n)
	case string:
		if other, ok := b.(string); ok && among(operator, "+ /") && len(a)+len(other) < maxText {
			in.spend(n, (len(a)+len(other))/64)
			return a + strings.TrimPrefix(operator, "+") + other
		} else if operator == "%" {
			return in.format(a, `%[sdi]`, b, n)
		}
	case *list:
		if other, ok := b.(*list); ok && operator == "+" {
			joined := in.listOf(slices.Concat(a.items, other.items)...)
			joined.open = cmp.Or(a.open, other.open)
			return joined
		} else if times, ok := b.(int); ok && operator == "*" && a.open == nil && times >= 0 && times <= maxItems/max(len(a.items), 1) {
			return in.listOf(slices.Repeat(a.items, times)...)
		}
	}
	return unknown{originOf(a, originOf(b, n))}
}

func arithmetic(operator string, a, b value, n *node) value {
	x, _ := number(a)
	y, _ := number(b)
	result, known := map[string]float64{
		"+": x + y, "-": x - y, "*": x * y, "/": x / y, "//": math.Floor(x / y), "%": x - y*math.Floor(x/y), "**": math.Pow(x, y),
	}[operator]
	if !known || math.IsNaN(result) || math.Abs(result) > 1<<53 {
		return unknown{n}
	}
	_, whole := a.(int)
	if _, both := b.(int); whole && both && operator != "/" && result == math.Trunc(result) {
		return int(result)
	}
	return result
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
		} else if pixels := asImages(owner, n); pixels != nil {
			return pixels.item(index, n)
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
			return owner + external("."+name)
		}
	case *scope:
		if v, found := owner.vars[name]; found {
			return v
		}
	case *class:
		if v, found := owner.member(name); found {
			return v
		}
	case *instance:
		if owner.attributes.has(name) {
			return owner.attributes.get(name)
		}
		v, found := owner.class.member(name)
		if f, ok := v.(*function); ok && !f.static {
			bound := *f
			bound.self = owner
			return &bound
		} else if found {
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
		}
	}
	return method{owner, name, originOf(owner, n)}
}
