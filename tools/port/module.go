package port

import (
	"math"
	"path"
	"path/filepath"
	"strings"
)

func (in *interpreter) importNames(n *node) {
	from := n.field("module_name")
	home := in.scope.module()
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
			home.stars = append(home.stars, own.stars[:min(len(own.stars), maxRemarks)]...)
		} else if library, ok := module.(external); ok {
			home.stars = append(home.stars, library)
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
	folder := in.scope.module().file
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
			if code, where := in.read(file, origin); where != "" {
				return in.runModule(name, where, code, origin)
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
	s := in.newModule(name, file)
	in.modules[name] = s
	outer := in.doubt
	in.depth++
	in.within(s, func() { in.block(cells[0]) })
	in.depth--
	in.doubt = outer
	return s
}

func (s *surroundings) newModule(name, file string) *scope {
	module := newScope(nil)
	fromHome, _ := filepath.Rel(s.home, file) // both are within the folder
	module.name, module.file, module.vars["__name__"], module.vars["__file__"] = name, file, name, fromHome
	return module
}

// read returns a small file of the script's project, and where it is. That is "" if there is none.
func (in *interpreter) read(file string, origin *node) (content []byte, where string) {
	for _, folder := range append([]string{in.home, "."}, in.searched...) {
		where := path.Join(folder, file)
		if !in.spend(origin, stepsPerLookUp) {
			break
		}
		if content, err := readLimited(in.folder, where); err == nil && in.spend(origin, min(len(content), maxCodeBytes)/4) && len(content) <= maxCodeBytes {
			return content, where
		}
	}
	return nil, ""
}
