package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/schema"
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
	text, err := bounded.ReadAll(file, path, schema.MaxBytes)
	if err != nil {
		return nil, err
	}
	return source{file: path, text: text, overrides: overrides}.read(nil)
}

// Parse is [Load] for a config in memory, whose relative paths start at the working folder.
func Parse(text []byte, overrides ...string) (*Config, error) {
	return source{text: text, overrides: overrides}.read(nil)
}

// Trial returns the config as it was read, with overrides from tune.search applied last. They count as
// written in the file: their paths start at its folder, and their mistakes are located there.
func (c *Config) Trial(settings []string) (*Config, error) {
	if c.source.text == nil {
		return nil, errors.New("a trial needs a config from Load or Parse, and this one was made in Go")
	}
	return c.source.read(settings)
}

func (s source) read(settings []string) (*Config, error) {
	c := Default()
	if c.source = s; s.file != "" {
		c.Name = strings.TrimSuffix(filepath.Base(s.file), filepath.Ext(s.file))
	}
	document, err := schema.Parse(s.text, c)
	if err != nil {
		return nil, c.Locate(err)
	}
	if err := c.fill(document, s.overrides, settings); err != nil {
		return nil, err
	}
	return c, nil
}

// Set applies overrides, as [Load] does, to a config that is already read.
func (c *Config) Set(overrides ...string) error { return c.fill(schema.Edit(c), overrides, nil) }

func (c *Config) fill(document schema.Document, overrides, settings []string) error {
	for _, override := range overrides {
		if err := document.Override(override); err != nil {
			return err
		}
	}
	for _, setting := range settings {
		if err := document.OverrideAt(setting, c.source.lines["tune.search"]); err != nil {
			return c.Locate(schema.Errorf("tune.search", "%w", err))
		}
	}
	written, err := document.Decode(filepath.Dir(c.source.file))
	if err != nil {
		return c.Locate(err)
	}
	c.noteTurnedOff(written)
	lines := map[string]int{} // a copy of the config keeps its own
	maps.Copy(lines, c.source.lines)
	maps.Copy(lines, written)
	c.source.lines = lines
	return nil
}

// Locate adds the config's file, and the line of the key or of its nearest written parent, to an
// [Error]. Any other error is returned as it is.
func (c *Config) Locate(err error) error {
	var mistake *Error
	if !errors.As(err, &mistake) || mistake.File != "" {
		return err
	}
	mistake.File = c.source.file
	for key := mistake.Key; mistake.Line == 0 && key != ""; key = key[:max(0, strings.LastIndex(key, "."))] {
		mistake.Line = c.source.lines[key]
	}
	return err
}
