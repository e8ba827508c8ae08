package port

import (
	"math"
	"path"
	"strings"
)

func (in *interpreter) importNames(n *node) {
	from := n.field("module_name")
	var module value
	if from != nil {
		module = in.module(in.absolute(from.text), n)
	}
	if last := n.children[len(n.children)-1]; last.kind == "wildcard_import" {
		if own, ok := module.(*scope); ok && in.spend(n, len(own.vars)) {
			for name, v := range own.vars {
				if !strings.HasPrefix(name, "__") {
					in.scope.vars[name] = v
				}
			}
			in.scope.stars = append(in.scope.stars, own.stars[:min(len(own.stars), maxRemarks)]...)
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
			in.bind(alias, in.module(strings.TrimLeft(in.absolute(from.text)+"."+name, "."), n))
		}
	}
}

// absolute returns the full name of a module that may be named from the importing one, as ".layers" is.
func (in *interpreter) absolute(name string) string {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name
	}
	folder, _ := in.scope.module().vars["__file__"].(string)
	for range len(name) - len(rest) {
		folder = path.Dir(folder)
	}
	return strings.Trim(strings.ReplaceAll(folder, "/", ".")+"."+rest, ".")
}

// member returns a name in a module that is not read, or in a folder of the script's own modules.
func (in *interpreter) member(module external, name string, n *node) value {
	switch full := module + external("."+name); {
	case among(string(full), "os.sep os.path.sep"):
		return "/"
	case full == "math.pi" || full == "numpy.pi":
		return math.Pi
	case full == "sys.argv":
		return in.argv(n)
	case module.last() == "FLAGS" && in.flags != nil:
		return in.attribute(in.parse(in.flags, false, n), name, n)
	default:
		return in.module(string(full), n)
	}
}

// module follows a .py file or a package in the script's folder. Any other module is known by name only.
func (in *interpreter) module(name string, origin *node) value {
	if external(name).isKeras() {
		return external(name)
	}
	s, looked := in.modules[name]
	if !looked {
		in.modules[name] = nil
		stem := path.Join(strings.Split(name, ".")...)
		for _, file := range []string{stem + ".py", stem + "/__init__.py"} {
			if code, found := in.read(file, origin); found {
				return in.runModule(name, file, code, origin)
			}
		}
	}
	if s == nil {
		return external(name)
	}
	return s
}

func (in *interpreter) runModule(name, file string, code []byte, origin *node) value {
	cells, err := parseFile(file, code, place{module: file})
	if err != nil || in.depth >= maxCallDepth {
		in.unfollowed(origin)
		return unknown{origin}
	}
	s := newScope(nil)
	s.name, s.vars["__name__"], s.vars["__file__"], in.modules[name] = name, name, file, s
	outer := in.doubt
	in.depth++
	in.within(s, func() { in.block(cells[0]) })
	in.depth--
	in.doubt = outer
	return s
}

// read returns a small file in or below the script's folder.
func (in *interpreter) read(file string, origin *node) ([]byte, bool) {
	if !in.spend(origin, stepsPerLookUp) {
		return nil, false
	}
	content, err := readLimited(in.folder, file)
	return content, err == nil && len(content) <= maxCodeBytes && in.spend(origin, len(content)/4)
}
