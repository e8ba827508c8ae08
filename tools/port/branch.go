package port

import (
	"maps"
	"slices"
)

// doubt marks code that may run never, or many times. What was made before it cannot be changed for certain.
type doubt struct {
	since  int
	origin *node
	loop   int // the step at which the outermost loop of unknown length began, or 0

	filter  sieve // the last condition that may leave images out
	classes sieve // the last one that lets only some class folders through
	fold    *rows // of the cross-validation that this is a round of
}

// sieve is a condition that decides what is added to the lists that are older than it.
type sieve struct {
	origin *node
	since  int
	names  *list
}

func (in *interpreter) doubts(born int) bool { return born < in.doubt.since }

func (in *interpreter) suspect(origin *node) {
	in.steps++
	in.doubt.since, in.doubt.origin = in.steps, origin
}

// assume puts what follows in doubt, as the path on which a condition that is not known holds or fails.
func (in *interpreter) assume(condition value, holds bool, origin *node) {
	in.suspect(origin)
	switch test, _ := condition.(fileTest); {
	case test.origin != nil && test.among == nil:
	case test.among != nil && holds != test.negated:
		in.doubt.classes = sieve{origin, in.steps, test.among}
	default:
		in.doubt.filter = sieve{origin: origin, since: in.steps}
	}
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
	condition := in.eval(clause.field("condition"))
	holds, known := truth(condition)
	if test, ok := condition.(fileTest); ok && test.exists {
		for _, searched := range clauses {
			in.spend(searched, len(searched.text)/64)
		}
		holds, known = in.settle(test, clause.field("consequence"), clauses[1:])
	}
	switch {
	case !known:
		return in.either(condition, clause.field("condition"), then, otherwise)
	case holds:
		return then()
	}
	return otherwise()
}

// settle decides a test of whether a file exists. An earlier run is taken to be absent; any other file is looked for.
func (in *interpreter) settle(test fileTest, consequence *node, others []*node) (holds, known bool) {
	ifPresent := others
	if !test.negated {
		ifPresent = []*node{consequence}
	}
	if at := slices.IndexFunc(ifPresent, loadsModel); at >= 0 && (test.negated && trains(consequence) || !trains(ifPresent[at]) ||
		slices.ContainsFunc(others, trains)) {
		in.firstRun(test.origin)
		in.earlierRuns[test.path] = true
		return test.negated, true
	} else if test.path != "" && in.earlierRuns[test.path] {
		return test.negated, true
	}
	return !test.negated, test.path != "" && in.spend(test.origin, stepsPerLookUp) && in.exists(test.path)
}

// either follows two paths from the same variables, and merges what they leave.
func (in *interpreter) either(condition value, origin *node, first, second func() flow) flow {
	in.spend(origin, len(in.scope.vars)/8)
	outer, before := in.doubt, maps.Clone(in.scope.vars)
	in.assume(condition, true, origin)
	one, left, afterFirst := first(), in.scope.vars, in.doubt
	in.scope.vars, in.doubt = before, outer
	in.assume(condition, false, origin)
	other := second()
	switch {
	case one == proceeds && other != proceeds:
		in.scope.vars, in.doubt = left, afterFirst
	case one == other:
		for name, v := range left {
			if rival, both := in.scope.vars[name]; both {
				v = merge(v, rival, origin)
			}
			in.scope.vars[name] = v
		}
		for _, inner := range []sieve{afterFirst.filter, afterFirst.classes, in.doubt.filter, in.doubt.classes} {
			if inner.since > outer.since && inner.origin != origin && inner != outer.classes && inner.since > outer.filter.since {
				outer.filter = inner // of a path within a branch that left early
			}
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
