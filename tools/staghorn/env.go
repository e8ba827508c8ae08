package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func envCommand() *cobra.Command {
	command := &cobra.Command{Use: "env", Short: "Print the cgo flags and settings for a Go module that imports Staghorn", Args: takes(0, 0)}
	command.Example = `  eval "$(staghorn env)"
  go mod edit -replace github.com/staghorn-ml/staghorn="$STAGHORN_SOURCE"`
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		program, err := os.Executable()
		if err != nil {
			return err
		}
		variables, err := buildEnvironment(program)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(variables)
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			fmt.Printf("export %s=%s\n", name, shellWord(variables[name]))
		}
		return nil
	}
	return command
}

// buildEnvironment returns the variables that point Go at the lib/staghorn installed beside a program's bin.
func buildEnvironment(program string) (map[string]string, error) {
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return nil, err
	}
	root := filepath.Join(program, "../../lib/staghorn")
	if _, err := os.Stat(filepath.Join(root, "include")); err != nil {
		return nil, fmt.Errorf("env needs an installed Staghorn, and %s is none; run `make install`, then the installed command", program)
	}
	// Go ends a flag at the quote, gcc at the comma and the loader at the colon.
	if strings.ContainsAny(root, `",:`) {
		return nil, fmt.Errorf("cgo flags cannot hold a path with a double quote, a comma or a colon, got %s; move the installed folder", root)
	}
	variables := map[string]string{
		"CGO_ENABLED":     "1",
		"CGO_CFLAGS":      fmt.Sprintf(`-O2 -g "-I%s/include"`, root),
		"CGO_LDFLAGS":     fmt.Sprintf(`"-L%s/link" "-Wl,-rpath,%[1]s/lib"`, root),
		"STAGHORN_SOURCE": filepath.Join(root, "src"),
	}
	if runtime.GOARCH == "amd64" { // on Arm, TensorFlow knows for which processors oneDNN is the faster
		variables["TF_ENABLE_ONEDNN_OPTS"] = "1"
	}
	return variables, nil
}
