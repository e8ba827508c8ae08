package port

import (
	"slices"
	"strings"
)

func (in *interpreter) bind(name string, v value) {
	home := in.scope
	if slices.Contains(home.globals, name) {
		home = home.module()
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
		if member, _ := owner.class.member(name); isProperty(member) && member.(*function).setter != nil {
			in.call(member.(*function).setter.boundTo(owner), call{[]value{v}, &dict{}, target})
		} else if m := in.subclassedModel(owner, name, target); m != nil {
			in.setLayerAttribute(m, name, v, target)
		} else {
			in.store(owner.attributes, name, v, target)
		}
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
		if image, ok := v.(*images); ok && image.single && isFilledByHand(owner) {
			*owner = *in.asImages(in.listOf(owner.copy(), in.selected(image, in.doubt.loop)), target)
		} else {
			owner.setItem(index, v, target)
		}
	case *table:
		owner.setColumn(index, v, target)
	case marker:
		in.assign(target.field("value"), unknown{target})
	case unknown:
		if isPixels(v) { // an empty array that is filled image by image
			in.assign(target.field("value"), in.asImages(in.listOf(in.selected(v, in.doubt.loop)), target))
		}
	}
}

// update is an augmented assignment, which changes a list or an array in place.
func (in *interpreter) update(n *node) {
	target := n.field("left")
	old, operator, operand := in.eval(target), strings.TrimSuffix(n.field("operator").text, "="), in.eval(n.field("right"))
	if l, ok := old.(*list); ok && operator == "+" {
		in.listMethod(l, "extend", call{[]value{operand}, &dict{}, n})
		return
	}
	result := in.binary(operator, old, operand, n)
	if before, ok := old.(*images); ok && target.kind != "subscript" {
		if after, ok := result.(*images); ok && !in.doubts(before.born) {
			*before, result = *after, before
		} else {
			before.problems = before.failed(n).problems
		}
	}
	in.assign(target, result)
}

// extend adds to a list. In doubt, the list becomes open and its images carry the conditions that chose them.
func (in *interpreter) extend(l *list, items ...value) {
	in.steps += len(items)
	if in.doubts(l.born) {
		l.open, in.growing = in.doubt.origin, append(in.growing, l)
		items = slices.Clone(items)
		for i, item := range items {
			items[i] = in.selected(item, l.born)
		}
	}
	l.items = append(l.items, items...)
}
