package python

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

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
