package port

import (
	"slices"
	"strings"
)

func (in *interpreter) defineClass(n *node) {
	c := &class{body: newScope(in.scope), definition: n}
	if bases := n.field("superclasses"); bases != nil {
		c.bases = in.arguments(bases).positional
	}
	for ancestor := c; ancestor != nil; ancestor = ancestor.parent() {
		in.spend(n, stepsPerLookUp)
	}
	in.within(c.body, func() { in.block(n.field("body")) })
	for _, member := range c.body.vars {
		if f, ok := member.(*function); ok && f.scope == c.body {
			f.scope, f.owner = in.scope, c
		}
	}
	in.bind(n.field("name").text, c)
}

type class struct {
	body       *scope
	bases      []value
	definition *node
}

// instance is an object of one of the script's classes, or a plain holder of attributes.
type instance struct {
	class      *class
	attributes *dict
	origin     *node
	model      *model // what an instance of a subclass of Keras' Model stands for, once it is used as one
}

// inherited is the result of super().
type inherited struct {
	class *class
	self  *instance
}

// superName is the variable under which a method finds what it inherits.
const superName = "super()"

// parent returns the first base, if it is one of the script's classes.
func (c *class) parent() (parent *class) {
	if len(c.bases) > 0 {
		parent, _ = c.bases[0].(*class)
	}
	return parent
}

func (c *class) member(name string) (value, bool) {
	for ; c != nil; c = c.parent() {
		if v, found := c.body.vars[name]; found {
			return v, true
		}
	}
	return nil, false
}

// extends reports whether the class descends from one of the named classes of Keras.
func (c *class) extends(names string) bool {
	for ; c != nil; c = c.parent() {
		if slices.ContainsFunc(c.bases, func(v value) bool { base, _ := v.(external); return base.isKeras() && among(base.last(), names) }) {
			return true
		}
	}
	return false
}

func isProperty(v value) bool { f, ok := v.(*function); return ok && f.kind == "property" }

func (f *function) boundTo(self value) *function {
	method := *f
	method.self = self
	return &method
}

// bound returns a class's member as it is seen from an instance, or from the class if self is nil.
func bound(member value, self *instance, c *class) value {
	switch f, ok := member.(*function); {
	case !ok || f.kind == "staticmethod":
	case f.kind == "classmethod":
		return f.boundTo(c)
	case self != nil:
		return f.boundTo(self)
	}
	return member
}

func (in *interpreter) instanceAttribute(self *instance, name string, n *node) (value, bool) {
	if self.attributes.has(name) {
		return self.attributes.get(name), true
	}
	member, found := self.class.member(name)
	if isProperty(member) {
		return in.call(bound(member, self, self.class), call{nil, &dict{}, n}), true
	} else if found {
		return bound(member, self, self.class), true
	} else if m := in.subclassedModel(self, name, n); m != nil {
		return in.attribute(m, name, n), true
	}
	return nil, false
}

func (in *interpreter) construct(c *class, args call) value {
	self := &instance{class: c, attributes: &dict{born: in.steps}, origin: args.origin}
	if _, found := c.member("__init__"); found {
		in.call(in.attribute(self, "__init__", args.origin), args)
		return self
	}
	var fields []string // of a dataclass
	for _, statement := range c.definition.field("body").children {
		if declaration := statement.last(); declaration.kind == "assignment" && declaration.field("type") != nil {
			fields = append(fields, declaration.field("left").text)
		}
	}
	in.spend(args.origin, len(fields))
	in.spread(self.attributes, args.named(strings.Join(fields, " ")), args.origin)
	if _, found := c.member("__post_init__"); found {
		in.call(in.attribute(self, "__post_init__", args.origin), call{nil, &dict{}, args.origin})
	}
	return self
}

func (in *interpreter) callInstance(self *instance, c call) (value, bool) {
	if _, found := self.class.member("__call__"); found {
		return in.call(in.attribute(self, "__call__", c.origin), c), true
	} else if self.class.extends("Model Layer") {
		return in.applyCall(self, c), true
	}
	return nil, false
}
