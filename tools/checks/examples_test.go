package checks

import (
	"go/doc"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEachPublicPackageHasAnExampleThatCanBeCopied(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "./config/...", "./tfgraph/...", "./preprocessing/...", "./savedmodels/...", "./training/...")
	list.Dir = "../.."
	folders, err := list.Output()
	if err != nil || len(folders) == 0 {
		t.Fatalf("go list gave %q: %v", folders, err)
	}
	for folder := range strings.Lines(string(folders)) {
		if strings.Contains(folder, "/internal/") {
			continue
		}
		path := filepath.Join(strings.TrimSpace(folder), "example_test.go")
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Error(err)
			continue
		}
		if !slices.ContainsFunc(doc.Examples(file), func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s has no example with an output, so none is run", path)
		}
		for _, imported := range file.Imports {
			if strings.Contains(imported.Path.Value, "/internal/") {
				t.Errorf("%s imports %s", path, imported.Path.Value)
			}
		}
	}
}
