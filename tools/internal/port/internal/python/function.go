package python

import (
	"fmt"
	"slices"
	"strings"
)

func newScope(outer *scope) *scope { return &scope{vars: map[string]Value{}, outer: outer} }

func (s *scope) module() *scope {
	for s.outer != nil {
		s = s.outer
	}
	return s
}

func (in *Interpreter) within(s *scope, body func()) {
	outer := in.scope
	in.scope = s
	body()
	in.scope = outer
}

func (in *Interpreter) lookup(n *Node) Value {
	for s := in.scope; s != nil; s = s.outer {
		if v, found := s.vars[n.Text]; found {
			return v
		}
	}
	if !Among(n.Text, builtins) {
		for _, star := range in.scope.module().stars {
			if in.library.Provides(star) {
				return star + External("."+n.Text)
			}
		}
		return Unknown{n}
	}
	return External("builtins." + n.Text)
}

func parameterName(parameter *Node) string {
	for len(parameter.Children) > 0 {
		parameter = parameter.Children[0]
	}
	return parameter.Text
}

func parametersOf(definition *Node) []*Node {
	if parameters := definition.field("parameters"); parameters != nil {
		return parameters.Children
	}
	return nil
}

func (in *Interpreter) define(n *Node) *Function {
	f := &Function{Definition: n, scope: in.scope, defaults: map[string]Value{}}
	for _, parameter := range parametersOf(n) {
		if initial := parameter.field("value"); initial != nil {
			f.defaults[parameterName(parameter)] = in.eval(initial)
		}
	}
	return f
}

func (in *Interpreter) invoke(f *Function, c Call) Value {
	local, positional, keywords := newScope(f.scope), c.Positional, c.Keywords
	if f.self != nil {
		positional = append([]Value{f.self}, positional...)
	}
	if self, ok := f.self.(*Instance); ok && f.owner != nil {
		local.vars[superName] = Inherited{f.owner.Parent(), self}
	}
	for _, parameter := range parametersOf(f.Definition) {
		in.Spend(parameter, 1+len(keywords.Keys))
		name := parameterName(parameter)
		initial, optional := f.defaults[name]
		switch {
		case strings.HasSuffix(parameter.Kind, "_separator"):
		case strings.HasPrefix(parameter.Text, "**"):
			local.vars[name] = keywords
		case strings.HasPrefix(parameter.Text, "*"):
			local.vars[name], positional = in.ListOf(positional...), nil
		case len(positional) > 0:
			local.vars[name], positional = positional[0], positional[1:]
		case keywords.Has(name):
			local.vars[name], keywords = keywords.Get(name), keywords.Without(name)
		case optional && keywords.Open == nil:
			local.vars[name] = initial
		default:
			local.vars[name] = Unknown{c.Origin}
		}
	}
	returned, outer, cutOff := in.returned, in.Doubt, in.cutOff
	in.returned = nil
	in.within(local, func() {
		if body := f.Definition.field("body"); f.Definition.Kind == "lambda" {
			in.returned = []Value{in.eval(body)}
		} else if in.block(body) != returns && len(in.returned) == 0 {
			in.returned = []Value{nil}
		}
	})
	var result Value = Unknown{c.Origin}
	for i, v := range in.returned {
		if i > 0 {
			v = merge(result, v, c.Origin)
		}
		result = v
	}
	in.returned, in.Doubt, in.cutOff = returned, outer, cutOff
	return result
}

func (in *Interpreter) arguments(n *Node) Call {
	c := Call{Keywords: &Dict{}, Origin: n}
	if n.Kind != "argument_list" {
		c.Positional = []Value{in.eval(n)}
		return c
	}
	for _, argument := range n.Children {
		switch argument.Kind {
		case "keyword_argument":
			c.Keywords.Set(argument.field("name").Text, in.eval(argument.field("value")))
		case "dictionary_splat":
			in.Spread(c.Keywords, in.eval(argument.Children[0]), argument)
		case "list_splat":
			items, known := in.iterate(in.eval(argument.Children[0]), argument)
			if c.Positional = append(c.Positional, items...); !known {
				c.Keywords.Open = argument
			}
		default:
			c.Positional = append(c.Positional, in.eval(argument))
		}
	}
	return c
}

func (in *Interpreter) Spread(into *Dict, from Value, origin *Node) {
	d, ok := from.(*Dict)
	if !ok || d.Open != nil || !in.Spend(origin, len(d.Keys)) {
		into.Open = origin
		return
	}
	into.Update(d)
}

// Call follows a call. It is the one place where a call gets its result.
func (in *Interpreter) Call(callee Value, c Call) Value {
	if in.depth >= maxCallDepth && in.Err == nil {
		in.Err = fmt.Errorf("%v: functions may call each other at most %d deep", c.Origin.At, maxCallDepth)
	}
	if !in.Spend(c.Origin, 1) {
		return Unknown{c.Origin}
	}
	in.depth++
	defer func() { in.depth-- }()
	switch callee := callee.(type) {
	case *Function:
		return in.invoke(callee, c)
	case *Class:
		return in.construct(callee, c)
	case *Instance:
		if _, found := callee.Class.Member("__call__"); found {
			return in.Call(in.Attribute(callee, "__call__", c.Origin), c)
		}
	}
	if result, handled := in.library.OnCall(callee, c); handled {
		return result
	} else if name, _ := callee.(External); name.In("builtins") {
		return in.builtin(name.Last(), c)
	}
	m, _ := callee.(Method)
	switch receiver := m.Receiver.(type) {
	case *List:
		return in.listMethod(receiver, m.Name, c)
	case *Dict:
		return in.dictMethod(receiver, m.Name, c)
	case string:
		return in.textMethod(receiver, m.Name, c)
	}
	in.library.OnUnknownCall(c)
	return Unknown{OriginOf(callee, c.Origin)}
}

// decorated applies decorators from the innermost out. One that is not known makes the name unknown.
func (in *Interpreter) decorated(n *Node) {
	definition := n.field("definition")
	name := definition.field("name").Text
	previous := in.scope.vars[name]
	in.statement(definition)
	v := in.scope.vars[name]
	for _, decorator := range slices.Backward(n.Children[:len(n.Children)-1]) {
		called, _, _ := strings.Cut(decorator.last().Text, "(")
		f, isFunction := v.(*Function)
		switch kind := strings.TrimPrefix(External(called).Last(), "cached_"); {
		case in.library.KeepsDefinition(kind):
		case Among(kind, "staticmethod classmethod property") && isFunction:
			f.kind = kind
		case kind == "setter" && isFunction && isProperty(previous):
			previous.(*Function).setter, v = f, previous
		default:
			v = in.Call(in.eval(decorator.last()), CallWith(n, v))
		}
	}
	in.bind(name, v)
}
