package python

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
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

// Limits on the work that a script can cause.
const (
	maxFileBytes   = 128 << 20 // a notebook holds its pictures too
	maxCodeBytes   = 1 << 20
	MaxNesting     = 200
	maxCallDepth   = 100
	MaxSteps       = 1_000_000
	MaxItems       = 1000 // of a range or a repeated list that is followed item by item
	MaxText        = 4096
	maxStars       = 16 // star imports that one module hands on
	StepsPerLookUp = 50 // of a file, or of a base class
)

// Project holds the files around a script, and counts the work of all tries at following it.
type Project struct {
	Folder fs.FS  // where the script's own modules are: its folder or, in a package, the one that holds that
	Home   string // the script's folder within it
	Steps  int    // also the clock by which values and doubts are dated
}

// ProjectIn returns the project of the scripts in a folder.
func ProjectIn(dir string) *Project {
	root, err := filepath.Abs(dir)
	home := "."
	for ; err == nil && root != filepath.Dir(root); root, home = filepath.Dir(root), path.Join(filepath.Base(root), home) {
		if _, err := os.Stat(filepath.Join(root, "__init__.py")); err != nil {
			break
		}
	}
	return &Project{Folder: os.DirFS(cmp.Or(root, dir)), Home: home}
}

// ReadLimited reads a plain file that is small enough to be a script or a notebook.
func ReadLimited(folder fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(folder, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("must be a plain file")
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("may have at most %d MB; clear the notebook's outputs", maxFileBytes>>20)
	}
	return fs.ReadFile(folder, name)
}

func (p *Project) newModule(name, file string) *scope {
	module := newScope(nil)
	fromHome, _ := filepath.Rel(p.Home, file) // both are within the folder
	module.name, module.file, module.vars["__name__"], module.vars["__file__"] = name, file, name, fromHome
	return module
}

// Read returns a small file of the script's project, and where it is. That is "" if there is none.
func (in *Interpreter) Read(file string, origin *Node) (content []byte, where string) {
	for _, folder := range append([]string{in.Home, "."}, in.Searched...) {
		where := path.Join(folder, file)
		if !in.Spend(origin, StepsPerLookUp) {
			break
		}
		if content, err := ReadLimited(in.Folder, where); err == nil && in.Spend(origin, min(len(content), maxCodeBytes)/4) && len(content) <= maxCodeBytes {
			return content, where
		}
	}
	return nil, ""
}
