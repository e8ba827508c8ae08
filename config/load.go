package config

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/bounded"
)

// source is where a config was read from.
type source struct {
	file      string
	text      []byte
	overrides []string
	lines     map[string]int // by dotted key
}

// Load reads a YAML or JSON config. Each override is `dotted.key=YAML value`. Relative paths start
// at the file's folder, and those in overrides at the working folder.
func Load(path string, overrides ...string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := bounded.ReadAll(file, path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return source{file: path, text: text, overrides: overrides}.read(nil)
}

// Parse is [Load] for a config in memory, whose relative paths start at the working folder.
func Parse(text []byte, overrides ...string) (*Config, error) {
	return source{text: text, overrides: overrides}.read(nil)
}

// Trial returns the config as it was read, with settings from tune.search applied last. They count as
// written in the file: their paths start at its folder, and their mistakes are located there.
func (c *Config) Trial(settings []Setting) (*Config, error) { return c.source.read(settings) }

func (s source) read(settings []Setting) (*Config, error) {
	c := Default()
	if c.source = s; s.file != "" {
		c.Name = strings.TrimSuffix(filepath.Base(s.file), filepath.Ext(s.file))
	}
	if err := c.fill(s.text, s.overrides, settings); err != nil {
		return nil, err
	}
	return c, nil
}

// Set applies overrides, as [Load] does, to a config that is already read.
func (c *Config) Set(overrides ...string) error { return c.fill(nil, overrides, nil) }

func (c *Config) fill(text []byte, overrides []string, settings []Setting) error {
	root, err := parseYAML(text)
	if err != nil {
		return c.Locate(err)
	}
	for _, override := range overrides {
		if err := applyOverride(root, override, overrideLine); err != nil {
			return &Error{Line: overrideLine, Err: err}
		}
	}
	for _, s := range settings {
		if err := applyOverride(root, s.Key+"="+s.Value, c.source.lines["tune.search"]); err != nil {
			return c.Locate(Errorf("tune.search", "%w", err))
		}
	}
	d := decoder{lines: map[string]int{}, dir: filepath.Dir(c.source.file)}
	if err := d.decode(root, reflect.ValueOf(c).Elem(), "", ""); err != nil {
		return c.Locate(err)
	}
	c.noteTurnedOff(d.lines)
	lines := map[string]int{} // a copy of the config keeps its own
	maps.Copy(lines, c.source.lines)
	maps.Copy(lines, d.lines)
	c.source.lines = lines
	return nil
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
