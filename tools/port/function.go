package port

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
)

func newScope(outer *scope) *scope { return &scope{vars: map[string]value{}, outer: outer} }

func (in *interpreter) within(s *scope, body func()) {
	outer := in.scope
	in.scope = s
	body()
	in.scope = outer
}

func (in *interpreter) lookup(n *node) value {
	module := in.scope
	for s := in.scope; s != nil; s = s.outer {
		if v, found := s.vars[n.text]; found {
			return v
		}
		module = s
	}
	if !among(n.text, builtins) {
		for _, star := range module.stars {
			if star.isKeras() {
				return star + external("."+n.text)
			}
		}
		return unknown{n}
	}
	return external("builtins." + n.text)
}

func (in *interpreter) importNames(n *node) {
	from := n.field("module_name")
	var module value
	if from != nil {
		module = in.module(strings.TrimLeft(from.text, "."), n)
	}
	if last := n.children[len(n.children)-1]; last.kind == "wildcard_import" {
		if own, ok := module.(*scope); ok && in.spend(n, len(own.vars)) {
			name := in.scope.vars["__name__"]
			maps.Copy(in.scope.vars, own.vars)
			in.scope.vars["__name__"] = name
		} else if library, ok := module.(external); ok {
			in.scope.stars = append(in.scope.stars, library)
		}
	}
	for _, imported := range n.fields("name") {
		name, alias := imported.text, imported.text
		if imported.kind == "aliased_import" {
			name, alias = imported.field("name").text, imported.field("alias").text
		} else if from == nil {
			name, _, _ = strings.Cut(name, ".")
			alias = name
		}
		switch _, own := module.(*scope); {
		case from == nil:
			in.bind(alias, in.module(name, n))
		case own:
			in.bind(alias, in.attribute(module, name, n))
		default:
			in.bind(alias, in.module(strings.TrimLeft(from.text+"."+name, "."), n))
		}
	}
}

// module follows a .py file in or below the script's folder. Any other module is known by name only.
func (in *interpreter) module(name string, origin *node) value {
	if s, loaded := in.modules[name]; loaded {
		return s
	}
	file := path.Join(strings.Split(name, ".")...) + ".py"
	info, err := fs.Stat(in.folder, file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxCodeBytes || external(name).isKeras() {
		return external(name)
	}
	code, err := fs.ReadFile(in.folder, file)
	if err != nil || !in.spend(origin, len(code)/4) {
		return unknown{origin}
	}
	tree, err := parse(string(code), place{module: file})
	if err != nil {
		return unknown{origin}
	}
	s := newScope(nil)
	s.vars["__name__"], in.modules[name] = name, s
	outer := in.doubt
	in.within(s, func() { in.block(tree) })
	in.doubt = outer
	return s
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

func (in *interpreter) decorated(n *node) {
	definition := n.field("definition")
	name := definition.field("name").text
	decorator := external(strings.TrimSpace(strings.TrimPrefix(n.children[0].text, "@"))).last()
	if len(n.children) > 2 || !among(decorator, "staticmethod function dataclass") {
		in.bind(name, unknown{n})
		return
	}
	in.statement(definition)
	if f, ok := in.scope.vars[name].(*function); ok {
		f.static = decorator == "staticmethod"
	}
}

func (in *interpreter) defineClass(n *node) {
	c := &class{body: newScope(in.scope)}
	if bases := n.field("superclasses"); bases != nil {
		c.bases = in.arguments(bases).positional
	}
	in.within(c.body, func() { in.block(n.field("body")) })
	for _, member := range c.body.vars {
		if f, ok := member.(*function); ok && f.scope == c.body {
			f.scope = in.scope
		}
	}
	in.bind(n.field("name").text, c)
}

// member looks in a class and its first base.
func (c *class) member(name string) (value, bool) {
	for c != nil {
		if v, found := c.body.vars[name]; found || len(c.bases) == 0 {
			return v, found
		}
		c, _ = c.bases[0].(*class)
	}
	return nil, false
}

func (in *interpreter) construct(c *class, args call) value {
	self := &instance{class: c, attributes: &dict{born: in.steps}, origin: args.origin}
	if _, found := c.member("__init__"); found {
		in.call(in.attribute(self, "__init__", args.origin), args)
	} else {
		self.attributes = args.named("")
	}
	return self
}

func (in *interpreter) invoke(f *function, c call) value {
	if in.depth >= maxCallDepth {
		in.err = fmt.Errorf("%v: functions may call each other at most %d deep", c.origin.at, maxCallDepth)
		return unknown{c.origin}
	}
	local, positional, keywords := newScope(f.scope), c.positional, c.keywords
	if f.self != nil {
		positional = append([]value{f.self}, positional...)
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
	returned, outer := in.returned, in.doubt
	in.returned = nil
	in.depth++
	in.within(local, func() {
		if body := f.definition.field("body"); f.definition.kind == "lambda" {
			in.returned = []value{in.eval(body)}
		} else if in.block(body) != returns && len(in.returned) == 0 {
			in.returned = []value{nil}
		}
	})
	in.depth--
	var result value = unknown{c.origin}
	for i, v := range in.returned {
		if i > 0 {
			v = merge(result, v, c.origin)
		}
		result = v
	}
	in.returned, in.doubt = returned, outer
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
	if !in.spend(c.origin, 1) {
		return unknown{c.origin}
	}
	switch callee := callee.(type) {
	case *function:
		return in.invoke(callee, c)
	case *class:
		return in.construct(callee, c)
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
	for _, library := range []func(external, call) (value, bool){in.callBuiltin, in.callPixels, in.callData, in.callKeras} {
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
	case marker:
		return receiver, among(m.name, "astype reshape flatten ravel squeeze copy tolist items")
	case *list, *dict, string:
		return in.collectionMethod(receiver, m.name, c)
	}
	if args := c.keywords; among(m.name, "fit fit_generator") && (args.has("epochs") || args.has("nb_epoch")) {
		origin := originOf(m.receiver, c.origin)
		opaque := in.newModel(origin)
		opaque.problems = []remark{remarkf(origin, "the model comes from %s, which cannot be followed; list its layers", origin.excerpt())}
		return in.fit(opaque, m.name, c), true
	}
	return nil, false
}
