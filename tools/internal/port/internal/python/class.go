package python

import "strings"

func (in *Interpreter) defineClass(n *Node) {
	c := &Class{body: newScope(in.scope), Definition: n}
	if bases := n.field("superclasses"); bases != nil {
		c.Bases = in.arguments(bases).Positional
	}
	for ancestor := c; ancestor != nil; ancestor = ancestor.Parent() {
		in.Spend(n, StepsPerLookUp)
	}
	in.within(c.body, func() { in.block(n.field("body")) })
	for _, member := range c.body.vars {
		if f, ok := member.(*Function); ok && f.scope == c.body {
			f.scope, f.owner = in.scope, c
		}
	}
	in.bind(n.field("name").Text, c)
}

type Class struct {
	body       *scope
	Bases      []Value
	Definition *Node
}

// Instance is an object of one of the script's classes, or a plain holder of attributes.
type Instance struct {
	Class      *Class
	Attributes *Dict
	Origin     *Node
}

// Inherited is the result of super().
type Inherited struct {
	class *Class
	self  *Instance
}

// superName is the variable under which a method finds what it inherits.
const superName = "super()"

// Parent returns the first base, if it is one of the script's classes.
func (c *Class) Parent() (parent *Class) {
	if len(c.Bases) > 0 {
		parent, _ = c.Bases[0].(*Class)
	}
	return parent
}

func (c *Class) Member(name string) (Value, bool) {
	for ; c != nil; c = c.Parent() {
		if v, found := c.body.vars[name]; found {
			return v, true
		}
	}
	return nil, false
}

func isProperty(v Value) bool { f, ok := v.(*Function); return ok && f.kind == "property" }

func (f *Function) BoundTo(self Value) *Function {
	method := *f
	method.self = self
	return &method
}

// bound returns a class's member as it is seen from an instance, or from the class if self is nil.
func bound(member Value, self *Instance, c *Class) Value {
	switch f, ok := member.(*Function); {
	case !ok || f.kind == "staticmethod":
	case f.kind == "classmethod":
		return f.BoundTo(c)
	case self != nil:
		return f.BoundTo(self)
	}
	return member
}

func (in *Interpreter) instanceAttribute(self *Instance, name string, n *Node) (Value, bool) {
	if self.Attributes.Has(name) {
		return self.Attributes.Get(name), true
	}
	member, found := self.Class.Member(name)
	if isProperty(member) {
		return in.Call(bound(member, self, self.Class), CallWith(n)), true
	} else if found {
		return bound(member, self, self.Class), true
	}
	return in.library.OnAttribute(self, name, n)
}

func (in *Interpreter) construct(c *Class, args Call) Value {
	self := &Instance{Class: c, Attributes: &Dict{Born: in.Steps}, Origin: args.Origin}
	if _, found := c.Member("__init__"); found {
		in.Call(in.Attribute(self, "__init__", args.Origin), args)
		return self
	}
	var fields []string // of a dataclass
	for _, statement := range c.Definition.field("body").Children {
		if declaration := statement.last(); declaration.Kind == "assignment" && declaration.field("type") != nil {
			fields = append(fields, declaration.field("left").Text)
		}
	}
	in.Spend(args.Origin, len(fields))
	in.Spread(self.Attributes, args.Named(strings.Join(fields, " ")), args.Origin)
	if _, found := c.Member("__post_init__"); found {
		in.Call(in.Attribute(self, "__post_init__", args.Origin), CallWith(args.Origin))
	}
	return self
}
