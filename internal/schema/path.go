package schema

import (
	"os"
	"path/filepath"
	"strings"
)

// ResolvePath makes a path among the Spec's arguments absolute, as the `path` tag does.
func (s Spec) ResolvePath(argument, path string) string {
	d := decoder{dir: s.dir}
	return d.resolvePath(path, s.argLines[argument])
}

// resolvePath makes a path absolute. Backslashes are separators, and ~/ is the home folder.
func (d *decoder) resolvePath(path string, line int) string {
	if path == "" {
		return ""
	}
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if !filepath.IsAbs(path) && line != overrideLine {
		path = filepath.Join(d.dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
