package python

import "strings"

// CallUnused calls, in their order and until done, the wanted functions and the methods of the wanted classes that
// nothing in the file names. It returns their names.
func (in *Interpreter) CallUnused(cells []*Node, done func() bool, wanted func(definition *Node, isClass bool) bool) (called []string) {
	mentions := map[string]int{}
	var definitions []*Node
	for _, cell := range cells {
		cell.countNames(mentions)
		definitions = append(definitions, cell.Children...)
	}
	try := func(name string, definition *Node, callee func() Value) {
		if !done() && mentions[definition.field("name").Text] == 1 && wanted(definition, false) {
			called = append(called, name+"()")
			in.Call(callee(), CallWith(definition))
		}
	}
	for _, definition := range definitions {
		if definition.broken || !Among(definition.Kind, "function_definition class_definition") || done() {
			continue
		}
		name := definition.field("name").Text
		c, isClass := in.scope.vars[name].(*Class)
		if !isClass {
			try(name, definition, func() Value { return in.scope.vars[name] })
			continue
		}
		if !wanted(definition, true) {
			continue
		}
		called = append(called, name+"()")
		self := in.construct(c, CallWith(definition))
		for _, method := range definition.field("body").Children {
			if method.Kind == "function_definition" && !strings.HasPrefix(method.field("name").Text, "_") {
				try("."+method.field("name").Text, method, func() Value { return in.Attribute(self, method.field("name").Text, method) })
			}
		}
	}
	return called
}

func (n *Node) countNames(mentions map[string]int) {
	if n.Kind == "identifier" {
		mentions[n.Text]++
	}
	for _, child := range n.Children {
		child.countNames(mentions)
	}
}
