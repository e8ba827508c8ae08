package port

import (
	"fmt"
	"slices"
	"strings"
)

func newScope(outer *scope) *scope { return &scope{vars: map[string]value{}, outer: outer} }

func (s *scope) module() *scope {
	for s.outer != nil {
		s = s.outer
	}
	return s
}

func (in *interpreter) within(s *scope, body func()) {
	outer := in.scope
	in.scope = s
	body()
	in.scope = outer
}

func (in *interpreter) lookup(n *node) value {
	for s := in.scope; s != nil; s = s.outer {
		if v, found := s.vars[n.text]; found {
			return v
		}
	}
	if !among(n.text, builtins) {
		for _, star := range in.scope.module().stars {
			if star.isKeras() {
				return star + external("."+n.text)
			}
		}
		return unknown{n}
	}
	return external("builtins." + n.text)
}

func parameterName(parameter *node) string {
	for len(parameter.children) > 0 {
		parameter = parameter.children[0]
	}
	return parameter.text
}

func parametersOf(definition *node) []*node {
	if parameters := definition.field("parameters"); parameters != nil {
		return parameters.children
	}
	return nil
}

func (in *interpreter) define(n *node) *function {
	f := &function{definition: n, scope: in.scope, defaults: map[string]value{}}
	for _, parameter := range parametersOf(n) {
		if initial := parameter.field("value"); initial != nil {
			f.defaults[parameterName(parameter)] = in.eval(initial)
		}
	}
	return f
}

func (in *interpreter) invoke(f *function, c call) value {
	local, positional, keywords := newScope(f.scope), c.positional, c.keywords
	if f.self != nil {
		positional = append([]value{f.self}, positional...)
	}
	if self, ok := f.self.(*instance); ok && f.owner != nil {
		local.vars[superName] = inherited{f.owner.parent(), self}
	}
	for _, parameter := range parametersOf(f.definition) {
		in.spend(parameter, 1+len(keywords.keys))
		name := parameterName(parameter)
		initial, optional := f.defaults[name]
		switch {
		case strings.HasSuffix(parameter.kind, "_separator"):
		case strings.HasPrefix(parameter.text, "**"):
			local.vars[name] = keywords
		case strings.HasPrefix(parameter.text, "*"):
			local.vars[name], positional = in.listOf(positional...), nil
		case len(positional) > 0:
			local.vars[name], positional = positional[0], positional[1:]
		case keywords.has(name):
			local.vars[name], keywords = keywords.get(name), keywords.without(name)
		case optional && keywords.open == nil:
			local.vars[name] = initial
		default:
			local.vars[name] = unknown{c.origin}
		}
	}
	returned, outer, cutOff := in.returned, in.doubt, in.cutOff
	in.returned = nil
	in.within(local, func() {
		if body := f.definition.field("body"); f.definition.kind == "lambda" {
			in.returned = []value{in.eval(body)}
		} else if in.block(body) != returns && len(in.returned) == 0 {
			in.returned = []value{nil}
		}
	})
	var result value = unknown{c.origin}
	for i, v := range in.returned {
		if i > 0 {
			v = merge(result, v, c.origin)
		}
		result = v
	}
	in.returned, in.doubt, in.cutOff = returned, outer, cutOff
	return result
}

func (in *interpreter) arguments(n *node) call {
	c := call{keywords: &dict{}, origin: n}
	if n.kind != "argument_list" {
		c.positional = []value{in.eval(n)}
		return c
	}
	for _, argument := range n.children {
		switch argument.kind {
		case "keyword_argument":
			c.keywords.set(argument.field("name").text, in.eval(argument.field("value")))
		case "dictionary_splat":
			in.spread(c.keywords, in.eval(argument.children[0]), argument)
		case "list_splat":
			items, known := in.iterate(in.eval(argument.children[0]), argument)
			if c.positional = append(c.positional, items...); !known {
				c.keywords.open = argument
			}
		default:
			c.positional = append(c.positional, in.eval(argument))
		}
	}
	return c
}

func (in *interpreter) spread(into *dict, from value, origin *node) {
	d, ok := from.(*dict)
	if !ok || d.open != nil || !in.spend(origin, len(d.keys)) {
		into.open = origin
		return
	}
	for _, key := range d.keys {
		into.set(key, d.get(key))
	}
}

func (in *interpreter) call(callee value, c call) value {
	if in.depth >= maxCallDepth && in.err == nil {
		in.err = fmt.Errorf("%v: functions may call each other at most %d deep", c.origin.at, maxCallDepth)
	}
	if !in.spend(c.origin, 1) {
		return unknown{c.origin}
	}
	in.depth++
	defer func() { in.depth-- }()
	switch callee := callee.(type) {
	case *function:
		return in.invoke(callee, c)
	case *class:
		return in.construct(callee, c)
	case *instance:
		if result, handled := in.callInstance(callee, c); handled {
			return result
		}
	case *object, *model:
		return in.applyCall(callee, c)
	case external:
		if result, handled := in.callExternal(callee, c); handled {
			return result
		}
	case method:
		if result, handled := in.callMethod(callee, c); handled {
			return result
		}
	}
	in.escape(c)
	return unknown{originOf(callee, c.origin)}
}

func (in *interpreter) callExternal(name external, c call) (value, bool) {
	for _, library := range []func(external, call) (value, bool){
		in.callPython, in.callOptions, in.callSettings, in.callFiles, in.callSelection, in.callTable, in.callPixels, in.callData, in.callKeras,
	} {
		if result, handled := library(name, c); handled {
			return result, true
		}
	}
	return nil, false
}

func (in *interpreter) callMethod(m method, c call) (value, bool) {
	switch receiver := m.receiver.(type) {
	case *model:
		return in.modelMethod(receiver, m.name, c), true
	case *generator:
		return in.generatorMethod(receiver, m.name, c), true
	case *images:
		return in.imagesMethod(receiver, m.name, c), true
	case *object:
		return in.objectMethod(receiver, m.name, c), true
	case *table:
		return receiver.method(m.name, c), true
	case *parser:
		return in.parserMethod(receiver, m.name, c), true
	case *list:
		return in.listMethod(receiver, m.name, c), true
	case *dict:
		return in.dictMethod(receiver, m.name, c), true
	case string:
		return in.textMethod(receiver, m.name, c), true
	case entry:
		return in.entryMethod(receiver, m.name, c), true
	case ending:
		return receiver, among(m.name, "lower upper")
	case inherited:
		return nil, among(m.name, "__init__ build")
	case selector:
		return in.selectorMethod(receiver, m.name, c)
	case marker:
		return receiver, among(m.name, "astype reshape flatten ravel squeeze copy tolist items")
	}
	return in.unknownMethod(m, c)
}

// decorated applies decorators from the innermost out. One that is not known makes the name unknown.
func (in *interpreter) decorated(n *node) {
	definition := n.field("definition")
	name := definition.field("name").text
	previous := in.scope.vars[name]
	in.statement(definition)
	v := in.scope.vars[name]
	for _, decorator := range slices.Backward(n.children[:len(n.children)-1]) {
		called, _, _ := strings.Cut(decorator.last().text, "(")
		f, isFunction := v.(*function)
		switch kind := strings.TrimPrefix(external(called).last(), "cached_"); {
		case among(kind, "function dataclass wraps register_keras_serializable abstractmethod"):
		case among(kind, "staticmethod classmethod property") && isFunction:
			f.kind = kind
		case kind == "setter" && isFunction && isProperty(previous):
			previous.(*function).setter, v = f, previous
		default:
			v = in.call(in.eval(decorator.last()), call{[]value{v}, &dict{}, n})
		}
	}
	in.bind(name, v)
}
