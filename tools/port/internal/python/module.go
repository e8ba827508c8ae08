package python

import (
	"maps"
	"path"
	"slices"
	"strings"
)

func (in *Interpreter) importNames(n *Node) {
	from := n.field("module_name")
	home := in.scope.module()
	var module Value
	if from != nil {
		module = in.module(in.absolute(from.Text), n)
	}
	if last := n.Children[len(n.Children)-1]; last.Kind == "wildcard_import" {
		if own, ok := module.(*scope); ok && in.Spend(n, len(own.vars)) {
			for name, v := range own.vars {
				if !strings.HasPrefix(name, "__") {
					in.scope.vars[name] = v
				}
			}
			home.stars = append(home.stars, own.stars[:min(len(own.stars), maxStars)]...)
		} else if library, ok := module.(External); ok {
			home.stars = append(home.stars, library)
		}
	}
	for _, imported := range n.fields("name") {
		name, alias := imported.Text, imported.Text
		if imported.Kind == "aliased_import" {
			name, alias = imported.field("name").Text, imported.field("alias").Text
		} else if from == nil {
			name, _, _ = strings.Cut(name, ".")
			alias = name
		}
		switch _, own := module.(*scope); {
		case from == nil:
			in.bind(alias, in.module(name, n))
		case own:
			in.bind(alias, in.Attribute(module, name, n))
		default:
			in.bind(alias, in.module(strings.TrimLeft(in.absolute(from.Text)+"."+name, "."), n))
		}
	}
}

// absolute returns the full name of a module that may be named from the importing one, as ".layers" is.
func (in *Interpreter) absolute(name string) string {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name
	}
	folder := in.scope.module().file
	for range len(name) - len(rest) {
		folder = path.Dir(folder)
	}
	return strings.Trim(strings.ReplaceAll(folder, "/", ".")+"."+rest, ".")
}

// module follows a .py file or a package in the script's folder. Any other module is known by name only.
func (in *Interpreter) module(name string, origin *Node) Value {
	if in.library.Provides(External(name)) {
		return External(name)
	}
	s, looked := in.modules[name]
	if !looked {
		in.modules[name] = nil
		stem := path.Join(strings.Split(name, ".")...)
		for _, file := range []string{stem + ".py", stem + "/__init__.py"} {
			if code, where := in.Read(file, origin); where != "" {
				return in.runModule(name, where, code, origin)
			}
		}
	}
	if s == nil {
		return External(name)
	}
	return s
}

func (in *Interpreter) runModule(name, file string, code []byte, origin *Node) Value {
	cells, err := ParseFile(file, code, file)
	if err != nil || in.depth >= maxCallDepth {
		in.Unfollowed(origin)
		return Unknown{origin}
	}
	s := in.newModule(name, file)
	in.modules[name] = s
	outer := in.Doubt
	in.depth++
	in.within(s, func() { in.block(cells[0]) })
	in.depth--
	in.Doubt = outer
	return s
}

// File returns the __file__ of the module that is being followed.
func (in *Interpreter) File() Value { return in.scope.module().vars["__file__"] }

// Variable returns a variable of the innermost scope.
func (in *Interpreter) Variable(name string) Value { return in.scope.vars[name] }

// Imported reports whether a file has been followed as a module.
func (in *Interpreter) Imported(file string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(in.modules)), func(m *scope) bool { return m != nil && m.file == file })
}
