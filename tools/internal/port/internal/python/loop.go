package python

import (
	"cmp"
	"maps"
	"slices"
)

// loop runs body for each item, or once in doubt if the items are not known.
func (in *Interpreter) loop(target *Node, over Value, origin *Node, body func() flow) flow {
	outer, cutOff, grown, start := in.Doubt, in.cutOff, len(in.growing), in.Steps
	in.cutOff = Guard{}
	defer func() {
		if in.cutOff.Since > start {
			for _, l := range in.growing[grown:] {
				in.narrow(l, in.cutOff.Origin)
			}
		}
		in.Doubt, in.cutOff = outer, cutOff
	}()
	items, known := in.iterate(over, origin)
	if known {
		for _, item := range items {
			in.assign(target, item)
			in.Doubt.Items = append(slices.Clip(outer.Items), item)
			in.Doubt.Filter, in.Doubt.Members = outer.Filter, outer.Members
			if next := body(); next == breaks {
				break
			} else if next > breaks {
				return next
			}
		}
		return proceeds
	}
	in.Spend(origin, len(in.scope.vars)/8)
	in.forget(origin, origin)
	before := maps.Clone(in.scope.vars)
	for _, example := range items {
		in.Doubt = outer
		in.suspect(origin)
		in.Doubt.Loop = cmp.Or(outer.Loop, in.Steps)
		in.assign(target, example)
		if body() == breaks && in.cutOff.Since <= start {
			in.cutOff = Guard{Origin: origin, Since: in.Steps}
		}
	}
	for name, old := range before {
		if !in.library.Accumulates(old, in.scope.vars[name]) {
			in.scope.vars[name] = merge(old, in.scope.vars[name], origin)
		}
	}
	return proceeds
}

// forget makes unknown what differs from round to round of a loop that is followed once: its counters, and
// the lengths of the lists that it adds to.
func (in *Interpreter) forget(n, loop *Node) {
	if !in.Spend(n, 1) {
		return
	}
	switch n.Kind {
	case "assignment", "augmented_assignment":
		if _, counts := Number(in.peek(n.field("left"))); counts {
			in.assign(n.field("left"), Unknown{loop})
		}
	case "attribute":
		if l, ok := in.peek(n.field("object")).(*List); ok && Among(n.field("attribute").Text, "append extend") {
			l.Open = loop
		}
	}
	for _, child := range n.Children {
		in.forget(child, loop)
	}
}

// peek returns the value of a variable or of an instance's attribute, and calls nothing.
func (in *Interpreter) peek(n *Node) Value {
	switch n.Kind {
	case "identifier":
		return in.lookup(n)
	case "attribute":
		if owner, ok := in.peek(n.field("object")).(*Instance); ok {
			return owner.Attributes.Get(n.field("attribute").Text)
		}
	}
	return nil
}

// iterate returns the items of a value or, if they are not known, examples of them.
func (in *Interpreter) iterate(v Value, origin *Node) (items []Value, known bool) {
	switch v := v.(type) {
	case *List:
		if (v.Open == nil || len(v.Items) > 0) && in.Spend(origin, len(v.Items)) {
			return slices.Clone(v.Items), v.Open == nil
		}
	case *Dict:
		if v.Open == nil {
			return slices.Clone(v.Keys), in.Spend(origin, len(v.Keys))
		}
	case Marker:
		return []Value{v}, false
	default:
		if example, found := in.library.Example(v); found {
			return []Value{example}, false
		}
	}
	return []Value{Unknown{OriginOf(v, origin)}}, false
}
