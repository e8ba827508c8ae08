package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Tune describes a search over other keys of the config. Training alone ignores it.
type Tune struct {
	// Search holds what to try for each dotted key.
	Search map[string]Candidates `yaml:"search" required:"true"`
	// Strategy "" is random if any key has a range, and otherwise grid.
	Strategy  string `yaml:"strategy,omitempty" choices:"grid random"`
	MaxTrials int    `yaml:"max_trials,omitempty" alias:"trials" min:"1" max:"10000"`                          // 0: the whole grid, or 10 at random
	Objective string `yaml:"objective,omitempty" choices:"val_accuracy val_loss val_balanced_accuracy val_f1"` // "": val_accuracy
}

// Candidates is a list of values, or a range.
type Candidates struct {
	Values []any
	Range  *Range
}

// Range holds the numbers from Min to Max.
type Range struct {
	Min  float64 `yaml:"min" alias:"min_value" required:"true" min:"-1e15"`
	Max  float64 `yaml:"max" alias:"max_value" required:"true" max:"1e15"`
	Step float64 `yaml:"step,omitempty" min:"1e-12"` // only Min and whole steps from it; 0: any number
	Log  bool    `yaml:"log,omitempty"`              // each power of ten is as likely as the next
}

// DecodeConfig implements [Decoder].
func (c *Candidates) DecodeConfig(decode func(any) error) error {
	*c = Candidates{}
	var written any
	if err := decode(&written); err != nil {
		return err
	}
	if _, isRange := written.(map[string]any); !isRange {
		return decode(&c.Values)
	}
	if err := decode(&c.Range); err != nil {
		return err
	}
	if c.Range.Min >= c.Range.Max {
		return fmt.Errorf("min must be below max, got %v and %v", c.Range.Min, c.Range.Max)
	}
	if c.Range.Log && c.Range.Min <= 0 {
		return fmt.Errorf("min must be above 0 with log, got %v", c.Range.Min)
	}
	return nil
}

// MarshalYAML writes the form that DecodeConfig reads.
func (c Candidates) MarshalYAML() (any, error) {
	if c.Range != nil {
		return flowNode(c.Range)
	}
	return flowNode(c.Values)
}

func flowNode(value any) (*yaml.Node, error) {
	node, err := encodeNode(value)
	if err == nil {
		node.Style |= yaml.FlowStyle
	}
	return node, err
}

// Setting is a value for a dotted key, as one line of YAML.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// NewSetting returns the Setting of any value that YAML can hold.
func NewSetting(key string, value any) (Setting, error) {
	node, err := flowNode(value)
	if err != nil {
		return Setting{}, err
	}
	text, err := MarshalYAML(node)
	return Setting{key, strings.TrimSpace(string(text))}, err
}

// LoadTrial is [Load] with settings from tune.search applied last. They count as written in the file:
// their paths start at its folder, and their mistakes are located there.
func LoadTrial(path string, overrides []string, settings []Setting) (*Config, error) {
	base, err := Load(path, overrides...)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := parseYAML(data)
	if err != nil {
		return nil, base.Locate(err)
	}
	for _, override := range overrides {
		err = errors.Join(err, applyOverride(root, override))
	}
	const aside = overrideLine - 1
	renumber(root, overrideLine, aside)
	for _, s := range settings {
		err = errors.Join(err, applyOverride(root, s.Key+"="+s.Value))
	}
	if err != nil {
		return nil, base.Locate(Errorf("tune.search", "%w", err))
	}
	renumber(root, overrideLine, base.lines["tune.search"])
	renumber(root, aside, overrideLine)
	c := Default()
	c.Name, c.file, c.lines = base.Name, path, map[string]int{}
	d := decoder{lines: c.lines, dir: filepath.Dir(path)}
	if err := d.decode(root, reflect.ValueOf(c).Elem(), "", ""); err != nil {
		return nil, c.Locate(err)
	}
	return c, nil
}

func renumber(node *yaml.Node, from, to int) {
	if node.Line == from {
		node.Line = to
	}
	for _, item := range node.Content {
		renumber(item, from, to)
	}
}
