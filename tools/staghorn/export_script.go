package main

import (
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// pythonModules names Python's standard library, and then the packages that scripts and their runtimes import.
//
//go:embed python_modules.txt
var pythonModules string

// checkScriptPath takes the value of --script, which may be empty.
func checkScriptPath(script, model string, force bool, inputs []string) error {
	switch {
	case script == "":
		return nil
	case filepath.Ext(script) != ".py":
		return fmt.Errorf("--script must name a .py file, got %q", script)
	case slices.Contains(strings.Fields(pythonModules), strings.TrimSuffix(filepath.Base(script), ".py")):
		return fmt.Errorf("--script must not have the name of a module of Python or of its runtime, or Python would take it for that module; got %q", script)
	case filepath.Clean(script) == filepath.Clean(model):
		return fmt.Errorf("the model and --script must have two names, got %q for both", script)
	}
	return wholefile.CheckNamed(force, inputs, script)
}

// writeScript has the script find the model from its own folder, so that the two can be moved together.
func writeScript(saved *savedmodels.Description, model, script string, force bool) error {
	return wholefile.Create(script, force, func(draft string) error {
		folder, errFolder := realPath(filepath.Dir(script))
		model, errModel := realPath(model)
		path, err := filepath.Rel(folder, model)
		if err := errors.Join(errFolder, errModel, err); err != nil {
			return err
		}
		text, err := saved.Script(path)
		if err != nil {
			return err
		}
		return wholefile.Bytes(text)(draft)
	})
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
