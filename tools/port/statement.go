package port

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// interpreter follows a script without running it. Where a condition or a loop depends on what only
// running would give, it follows every path once, and what differs between them becomes unknown.
type interpreter struct {
	folder  fs.FS // where the script's own modules are
	modules map[string]*scope
	scope   *scope
	steps   int
	depth   int
	err     error

	doubt    doubt
	returned []value
	seed     value
	problems []remark
	notes    []remark
	fits     []*fit
	compiled *model
}

// doubt marks code that may run never, or many times. What was made before it cannot be changed for certain.
type doubt struct {
	since  int
	origin *node
	loop   bool
}

type flow int

const (
	proceeds flow = iota
	continues
	breaks
	returns
	raises
)

// spend counts work, and reports whether there is any left.
func (in *interpreter) spend(n *node, steps int) bool {
	if in.steps += steps; in.steps > maxSteps && in.err == nil {
		in.err = fmt.Errorf("%v: following the script takes more than %d steps", n.at, maxSteps)
	}
	return in.err == nil
}

func (in *interpreter) doubts(born int) bool { return born < in.doubt.since }

func (in *interpreter) suspect(origin *node, loop bool) {
	in.steps++
	in.doubt = doubt{in.steps, origin, loop || in.doubt.loop}
}

func (in *interpreter) block(n *node) flow {
	if n == nil {
		return proceeds
	}
	for _, statement := range n.children {
		if next := in.statement(statement); next != proceeds {
			return next
		}
	}
	return proceeds
}

func (in *interpreter) statement(n *node) flow {
	if !in.spend(n, 1) {
		return raises
	}
	if n.broken {
		in.problems = append(in.problems, remarkf(n, "%s is not valid Python and was not read; add what it does", n.excerpt()))
		return proceeds
	}
	switch n.kind {
	case "expression_statement":
		for _, child := range n.children {
			in.eval(child)
		}
	case "import_statement", "import_from_statement":
		in.importNames(n)
	case "function_definition":
		in.bind(n.field("name").text, in.define(n))
	case "decorated_definition":
		in.decorated(n)
	case "class_definition":
		in.defineClass(n)
	case "if_statement":
		return in.branch(append([]*node{n}, n.fields("alternative")...))
	case "for_statement":
		return in.loop(n.field("left"), in.eval(n.field("right")), n, func() flow { return in.block(n.field("body")) })
	case "while_statement":
		return in.loop(nil, unknown{n}, n, func() flow { return in.block(n.field("body")) })
	case "with_statement":
		for _, item := range n.children[0].children {
			in.eval(item.field("value"))
		}
		return in.block(n.field("body"))
	case "try_statement":
		next := in.block(n.field("body"))
		for _, clause := range n.children {
			if clause.kind == "finally_clause" || clause.kind == "else_clause" && next == proceeds {
				next = max(next, in.block(clause.children[len(clause.children)-1]))
			}
		}
		return next
	case "global_statement":
		for _, name := range n.children {
			in.scope.globals = append(in.scope.globals, name.text)
		}
	case "return_statement":
		var result value
		if len(n.children) > 0 {
			result = in.eval(n.children[0])
		}
		in.returned = append(in.returned, result)
		return returns
	case "raise_statement":
		return raises
	case "break_statement":
		return breaks
	case "continue_statement":
		return continues
	case "match_statement", "nonlocal_statement", "exec_statement":
		in.unfollowed(n)
	case "delete_statement":
		if strings.Contains(n.text, "[") {
			in.unfollowed(n)
		}
	}
	return proceeds
}

func (in *interpreter) unfollowed(n *node) {
	in.problems = append(in.problems, remarkf(n, "%s was not followed; add what it does", n.excerpt()))
}

func (in *interpreter) branch(clauses []*node) flow {
	if len(clauses) == 0 {
		return proceeds
	}
	clause := clauses[0]
	if clause.kind == "else_clause" {
		return in.block(clause.field("body"))
	}
	then := func() flow { return in.block(clause.field("consequence")) }
	otherwise := func() flow { return in.branch(clauses[1:]) }
	switch holds, known := truth(in.eval(clause.field("condition"))); {
	case !known:
		return in.either(clause.field("condition"), then, otherwise)
	case holds:
		return then()
	}
	return otherwise()
}

// either follows two paths from the same variables, and merges what they leave.
func (in *interpreter) either(condition *node, first, second func() flow) flow {
	in.spend(condition, len(in.scope.vars)/8)
	outer, before := in.doubt, maps.Clone(in.scope.vars)
	in.suspect(condition, false)
	one, left := first(), in.scope.vars
	in.scope.vars = before
	in.suspect(condition, false)
	other := second()
	switch {
	case one == proceeds && other != proceeds:
		in.scope.vars = left
	case one == other:
		for name, v := range left {
			if rival, both := in.scope.vars[name]; both {
				v = merge(v, rival, condition)
			}
			in.scope.vars[name] = v
		}
	}
	// After a path that leaves early, the rest of the loop or function stays in doubt.
	if one == other || max(one, other) == raises {
		in.doubt = outer
	}
	return min(one, other)
}

func merge(a, b value, origin *node) value {
	left, isList := itemsOf(a)
	right, bothLists := itemsOf(b)
	if a == b || isList && bothLists && slices.Equal(left, right) {
		return a
	}
	return unknown{origin}
}

// loop runs body for each item, or once in doubt if the items are not known.
func (in *interpreter) loop(target *node, over value, origin *node, body func() flow) flow {
	outer := in.doubt
	defer func() { in.doubt = outer }()
	items, known := in.iterate(over, origin)
	if known {
		for _, item := range items {
			in.assign(target, item)
			if next := body(); next == breaks {
				break
			} else if next > breaks {
				return next
			}
		}
		return proceeds
	}
	in.spend(origin, len(in.scope.vars)/8)
	before := maps.Clone(in.scope.vars)
	in.suspect(origin, true)
	for _, example := range items {
		in.assign(target, example)
		body()
	}
	for name, old := range before {
		if _, filled := in.scope.vars[name].(*images); !filled || old != nil && isPixels(old) {
			in.scope.vars[name] = merge(old, in.scope.vars[name], origin)
		}
	}
	return proceeds
}

// iterate returns the items of a value or, if they are not known, examples of them.
func (in *interpreter) iterate(v value, origin *node) (items []value, known bool) {
	switch v := v.(type) {
	case *list:
		if v.open == nil || len(v.items) > 0 {
			return slices.Clone(v.items), v.open == nil && in.spend(origin, len(v.items))
		}
	case *dict:
		if v.open == nil {
			return slices.Clone(v.keys), in.spend(origin, len(v.keys))
		}
	case marker:
		return []value{v}, false
	case *images:
		if v.batch == nil {
			return []value{v.copy()}, false
		}
	}
	return []value{unknown{originOf(v, origin)}}, false
}

func (in *interpreter) bind(name string, v value) {
	home := in.scope
	if slices.Contains(home.globals, name) {
		for home.outer != nil {
			home = home.outer
		}
		if old, set := home.vars[name]; set && in.doubt.origin != nil {
			v = merge(old, v, in.doubt.origin)
		}
	}
	if m, ok := v.(*model); ok && (m.name == "" || home.outer == nil) {
		m.name = name
	}
	home.vars[name] = v
}

func (in *interpreter) assign(target *node, v value) {
	if target == nil || !in.spend(target, 1) {
		return
	}
	switch target.kind {
	case "identifier":
		in.bind(target.text, v)
	case "as_pattern_target", "parenthesized_expression":
		if len(target.children) == 1 {
			in.assign(target.children[0], v)
		}
	case "pattern_list", "tuple_pattern", "list_pattern", "tuple", "list":
		items, known := itemsOf(v)
		for i, child := range target.children {
			if _, sticks := v.(marker); sticks {
				in.assign(child, v)
			} else if known && len(items) == len(target.children) {
				in.assign(child, items[i])
			} else {
				in.assign(child, unknown{originOf(v, target)})
			}
		}
	case "list_splat_pattern":
		in.assign(target.children[0], unknown{target})
	case "attribute":
		in.setAttribute(in.eval(target.field("object")), target.field("attribute").text, v, target)
	case "subscript":
		in.setItem(target, v)
	}
}

// store changes an entry; in doubt, an entry that had another value becomes unknown.
func (in *interpreter) store(d *dict, key, v value, origin *node) {
	switch {
	case !isScalar(key):
		d.open = origin
		d.set(unknown{origin}, v)
	case in.doubts(d.born) && d.has(key):
		d.set(key, merge(d.get(key), v, in.doubt.origin))
	case in.doubts(d.born):
		d.open = in.doubt.origin
		d.set(key, v)
	default:
		d.set(key, v)
	}
}

func (in *interpreter) setAttribute(owner value, name string, v value, target *node) {
	switch owner := owner.(type) {
	case *instance:
		in.store(owner.attributes, name, v, target)
	case *scope:
		owner.vars[name] = v
	case *class:
		owner.body.vars[name] = v
	case *model, *object:
		in.setLayerAttribute(owner, name, v, target)
	case *generator:
		owner.args.set(name, unknown{target})
	case *images:
		owner.problems = owner.failed(target).problems
	case unknown, method:
		if name == "trainable" || name == "lr" || name == "learning_rate" {
			in.unfollowed(target)
		}
	}
}

func (in *interpreter) setItem(target *node, v value) {
	index := in.index(target)
	switch owner := in.eval(target.field("value")).(type) {
	case *dict:
		in.store(owner, index, v, target)
	case *list:
		if at, ok := position(index, len(owner.items)); ok && !in.doubts(owner.born) {
			owner.items[at] = v
		} else {
			owner.items, owner.open = append(owner.items, v), target
		}
	case *images:
		owner.setItem(index, v, target)
	case marker:
		in.assign(target.field("value"), unknown{target})
	case unknown:
		if isPixels(v) { // an empty array that is filled image by image
			in.assign(target.field("value"), v)
		}
	}
}
