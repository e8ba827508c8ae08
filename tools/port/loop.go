package port

import (
	"cmp"
	"maps"
	"slices"
)

// loop runs body for each item, or once in doubt if the items are not known.
func (in *interpreter) loop(target *node, over value, origin *node, body func() flow) flow {
	outer, cutOff, grown, start := in.doubt, in.cutOff, len(in.growing), in.steps
	in.cutOff = sieve{}
	defer func() {
		if in.cutOff.since > start {
			for _, l := range in.growing[grown:] {
				in.narrow(l, in.cutOff.origin)
			}
		}
		in.doubt, in.cutOff = outer, cutOff
	}()
	items, known := in.iterate(over, origin)
	if known {
		for _, item := range items {
			in.assign(target, item)
			in.doubt.fold = cmp.Or(foldIn(item), outer.fold)
			in.doubt.filter, in.doubt.classes = outer.filter, outer.classes
			if next := body(); next == breaks {
				break
			} else if next > breaks {
				return next
			}
		}
		return proceeds
	}
	in.spend(origin, len(in.scope.vars)/8)
	in.forget(origin, origin)
	before := maps.Clone(in.scope.vars)
	for _, example := range items {
		in.doubt = outer
		in.suspect(origin)
		in.doubt.loop = cmp.Or(outer.loop, in.steps)
		in.assign(target, example)
		if body() == breaks && in.cutOff.since <= start {
			in.cutOff = sieve{origin: origin, since: in.steps}
		}
	}
	for name, old := range before {
		if _, filled := in.scope.vars[name].(*images); !filled || old != nil && isPixels(old) && !isFilledByHand(old) {
			in.scope.vars[name] = merge(old, in.scope.vars[name], origin)
		}
	}
	return proceeds
}

// forget makes unknown what differs from round to round of a loop that is followed once: its counters, and
// the lengths of the lists that it adds to.
func (in *interpreter) forget(n, loop *node) {
	if !in.spend(n, 1) {
		return
	}
	switch n.kind {
	case "assignment", "augmented_assignment":
		if _, counts := number(in.peek(n.field("left"))); counts {
			in.assign(n.field("left"), unknown{loop})
		}
	case "attribute":
		if l, ok := in.peek(n.field("object")).(*list); ok && among(n.field("attribute").text, "append extend") {
			l.open = loop
		}
	}
	for _, child := range n.children {
		in.forget(child, loop)
	}
}

// peek returns the value of a variable or of an instance's attribute, and calls nothing.
func (in *interpreter) peek(n *node) value {
	switch n.kind {
	case "identifier":
		return in.lookup(n)
	case "attribute":
		if owner, ok := in.peek(n.field("object")).(*instance); ok {
			return owner.attributes.get(n.field("attribute").text)
		}
	}
	return nil
}

// iterate returns the items of a value or, if they are not known, examples of them.
func (in *interpreter) iterate(v value, origin *node) (items []value, known bool) {
	switch v := v.(type) {
	case *list:
		if (v.open == nil || len(v.items) > 0) && in.spend(origin, len(v.items)) {
			return slices.Clone(v.items), v.open == nil
		}
	case *dict:
		if v.open == nil {
			return slices.Clone(v.keys), in.spend(origin, len(v.keys))
		}
	case marker:
		return []value{v}, false
	case *images:
		if v.batch == nil {
			return []value{v.one()}, false
		}
	}
	return []value{unknown{originOf(v, origin)}}, false
}
