package config

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
)

// Load reads a YAML or JSON config. Each override is `dotted.key=YAML value`. Relative paths start
// at the file's folder, and those in overrides at the working folder.
func Load(path string, overrides ...string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	c := Default()
	c.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	c.file = path
	if err := c.read(data, filepath.Dir(path), overrides); err != nil {
		return nil, err
	}
	return c, nil
}

// Parse is [Load] for a config in memory, whose relative paths start at the working folder.
func Parse(data []byte, overrides ...string) (*Config, error) {
	c := Default()
	if err := c.read(data, "", overrides); err != nil {
		return nil, err
	}
	return c, nil
}

// Set applies overrides, as [Load] does, to a config that is already read.
func (c *Config) Set(overrides ...string) error { return c.read(nil, "", overrides) }

// Given reports whether a dotted key was written in the file or in an override.
func (c *Config) Given(key string) bool {
	_, given := c.lines[key]
	return given
}

func (c *Config) read(data []byte, dir string, overrides []string) error {
	root, err := parseYAML(data)
	if err != nil {
		return c.Locate(err)
	}
	for _, override := range overrides {
		if err := applyOverride(root, override); err != nil {
			return &Error{Line: overrideLine, Err: err}
		}
	}
	if c.lines == nil {
		c.lines = map[string]int{}
	}
	d := decoder{lines: c.lines, dir: dir}
	return c.Locate(d.decode(root, reflect.ValueOf(c).Elem(), "", ""))
}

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
