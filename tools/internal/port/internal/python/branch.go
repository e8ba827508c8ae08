package python

import (
	"maps"
	"slices"
)

// Doubt marks code that may run never, or many times. What was made before it cannot be changed for certain.
type Doubt struct {
	since  int
	Origin *Node
	Loop   int // the step at which the outermost loop of unknown length began, or 0

	Filter  Guard   // the last condition that may leave items out
	Members Guard   // the last one that lets only some names through
	Items   []Value // of the loops of known length that are under way, outermost first
}

// Guard is a condition that decides what is added to the lists that are older than it.
type Guard struct {
	Origin *Node
	Since  int
	Names  *List
}

func (in *Interpreter) Doubts(born int) bool { return born < in.Doubt.since }

func (in *Interpreter) suspect(origin *Node) {
	in.Steps++
	in.Doubt.since, in.Doubt.Origin = in.Steps, origin
}

// assume puts what follows in doubt, as the path on which a condition that is not known holds or fails.
func (in *Interpreter) assume(condition Value, holds bool, origin *Node) {
	in.suspect(origin)
	switch test, _ := condition.(FileTest); {
	case test.Origin != nil && test.Names == nil:
	case test.Names != nil && holds != test.Negated:
		in.Doubt.Members = Guard{origin, in.Steps, test.Names}
	default:
		in.Doubt.Filter = Guard{Origin: origin, Since: in.Steps}
	}
}

func (in *Interpreter) branch(clauses []*Node) flow {
	if len(clauses) == 0 {
		return proceeds
	}
	clause := clauses[0]
	if clause.Kind == "else_clause" {
		return in.block(clause.field("body"))
	}
	then := func() flow { return in.block(clause.field("consequence")) }
	otherwise := func() flow { return in.branch(clauses[1:]) }
	condition := in.eval(clause.field("condition"))
	holds, known := Truth(condition)
	if test, ok := condition.(FileTest); ok && test.Exists {
		for _, searched := range clauses {
			in.Spend(searched, len(searched.Text)/64)
		}
		holds, known = in.library.Settle(test, clause.field("consequence"), clauses[1:])
	}
	switch {
	case !known:
		return in.either(condition, clause.field("condition"), then, otherwise)
	case holds:
		return then()
	}
	return otherwise()
}

// either follows two paths from the same variables, and merges what they leave.
func (in *Interpreter) either(condition Value, origin *Node, first, second func() flow) flow {
	in.Spend(origin, len(in.scope.vars)/8)
	outer, before := in.Doubt, maps.Clone(in.scope.vars)
	in.assume(condition, true, origin)
	one, left, afterFirst := first(), in.scope.vars, in.Doubt
	in.scope.vars, in.Doubt = before, outer
	in.assume(condition, false, origin)
	other := second()
	switch {
	case one == proceeds && other != proceeds:
		in.scope.vars, in.Doubt = left, afterFirst
	case one == other:
		for name, v := range left {
			if rival, both := in.scope.vars[name]; both {
				v = merge(v, rival, origin)
			}
			in.scope.vars[name] = v
		}
		for _, inner := range []Guard{afterFirst.Filter, afterFirst.Members, in.Doubt.Filter, in.Doubt.Members} {
			if inner.Since > outer.since && inner.Origin != origin && inner != outer.Members && inner.Since > outer.Filter.Since {
				outer.Filter = inner // of a path within a branch that left early
			}
		}
	}
	// After a path that leaves early, the rest of the loop or function stays in doubt.
	if one == other || max(one, other) == raises {
		in.Doubt = outer
	}
	return min(one, other)
}

func merge(a, b Value, origin *Node) Value {
	left, isList := ItemsOf(a)
	right, bothLists := ItemsOf(b)
	if a == b || isList && bothLists && slices.Equal(left, right) {
		return a
	}
	return Unknown{origin}
}

// FileTest is a test whose outcome is not known, but whose role the library knows. Unless it has names, it
// leaves out nothing that matters.
type FileTest struct {
	Origin  *Node
	Negated bool
	Exists  bool // it asks whether path exists
	Path    string
	Names   *List // it asks whether an item is one of these
}
