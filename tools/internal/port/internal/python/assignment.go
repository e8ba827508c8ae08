package python

import (
	"slices"
	"strings"
)

func (in *Interpreter) bind(name string, v Value) {
	home := in.scope
	if slices.Contains(home.globals, name) {
		home = home.module()
		if old, set := home.vars[name]; set && in.Doubt.Origin != nil {
			v = merge(old, v, in.Doubt.Origin)
		}
	}
	in.library.OnBind(name, v, home.outer == nil)
	home.vars[name] = v
}

func (in *Interpreter) assign(target *Node, v Value) {
	if target == nil || !in.Spend(target, 1) {
		return
	}
	switch target.Kind {
	case "identifier":
		in.bind(target.Text, v)
	case "as_pattern_target", "parenthesized_expression":
		if len(target.Children) == 1 {
			in.assign(target.Children[0], v)
		}
	case "pattern_list", "tuple_pattern", "list_pattern", "tuple", "list":
		items, known := ItemsOf(v)
		for i, child := range target.Children {
			if _, sticks := v.(Marker); sticks {
				in.assign(child, v)
			} else if known && len(items) == len(target.Children) {
				in.assign(child, items[i])
			} else {
				in.assign(child, Unknown{OriginOf(v, target)})
			}
		}
	case "list_splat_pattern":
		in.assign(target.Children[0], Unknown{target})
	case "attribute":
		in.setAttribute(in.eval(target.field("object")), target.field("attribute").Text, v, target)
	case "subscript":
		in.setItem(target, v)
	}
}

// store changes an entry; in doubt, an entry that had another value becomes unknown.
func (in *Interpreter) store(d *Dict, key, v Value, origin *Node) {
	switch {
	case !IsScalar(key):
		d.Open = origin
		d.Set(Unknown{origin}, v)
	case in.Doubts(d.Born) && d.Has(key):
		d.Set(key, merge(d.Get(key), v, in.Doubt.Origin))
	case in.Doubts(d.Born):
		d.Open = in.Doubt.Origin
		d.Set(key, v)
	default:
		d.Set(key, v)
	}
}

func (in *Interpreter) setAttribute(owner Value, name string, v Value, target *Node) {
	switch owner := owner.(type) {
	case *Instance:
		if member, _ := owner.Class.Member(name); isProperty(member) && member.(*Function).setter != nil {
			in.Call(member.(*Function).setter.BoundTo(owner), CallWith(target, v))
		} else if !in.library.OnSetAttribute(owner, name, v, target) {
			in.store(owner.Attributes, name, v, target)
		}
	case *scope:
		owner.vars[name] = v
	case *Class:
		owner.body.vars[name] = v
	default:
		in.library.OnSetAttribute(owner, name, v, target)
	}
}

func (in *Interpreter) setItem(target *Node, v Value) {
	index := in.index(target)
	switch owner := in.eval(target.field("value")).(type) {
	case *Dict:
		in.store(owner, index, v, target)
	case *List:
		if at, ok := Position(index, len(owner.Items)); ok && !in.Doubts(owner.Born) {
			owner.Items[at] = v
		} else {
			owner.Items, owner.Open = append(owner.Items, v), target
		}
	case Marker:
		in.assign(target.field("value"), Unknown{target})
	default:
		if replaced := in.library.OnSetItem(owner, index, v, target); replaced != nil {
			in.assign(target.field("value"), replaced)
		}
	}
}

// update is an augmented assignment, which changes a list or an array in place.
func (in *Interpreter) update(n *Node) {
	target := n.field("left")
	old, operator, operand := in.eval(target), strings.TrimSuffix(n.field("operator").Text, "="), in.eval(n.field("right"))
	if l, ok := old.(*List); ok && operator == "+" {
		in.listMethod(l, "extend", CallWith(n, operand))
		return
	}
	result := in.Binary(operator, old, operand, n)
	if target.Kind != "subscript" {
		result = in.library.OnInPlace(old, result, n)
	}
	in.assign(target, result)
}

// Extend adds to a list. In doubt, the list becomes open and its items carry the conditions that chose them.
func (in *Interpreter) Extend(l *List, items ...Value) {
	in.Steps += len(items)
	if in.Doubts(l.Born) {
		l.Open, in.growing = in.Doubt.Origin, append(in.growing, l)
		items = Each(items, func(item Value) Value { return in.library.Selected(item, l.Born) })
	}
	l.Items = append(l.Items, items...)
}

// narrow records that code has dropped some of a list's items.
func (in *Interpreter) narrow(l *List, by *Node) {
	if in.Spend(by, 1+len(l.Items)) {
		l.Items = Each(l.Items, func(item Value) Value { return in.library.Narrowed(item, by) })
	}
}
