package config

import (
	"cmp"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Resolved is what a run uses: a [Config] with every default, and all that its base implies, filled in.
// Converted back to a Config, or written as YAML and read again, it resolves to itself.
type Resolved Config

// MarshalYAML writes the config that states every value.
func (r Resolved) MarshalYAML() (any, error) { return Config(r).MarshalYAML() }

// PreprocessOver returns base with each value that the config states in its place.
func (c *Config) PreprocessOver(base Preprocess) Preprocess {
	stated := c.Preprocess
	if cmp.Or(stated.ResizeMode, "crop") != "crop" {
		base.CropFraction = 0
	}
	inherited := fieldsOf(reflect.ValueOf(&base).Elem())
	for i, own := range fieldsOf(reflect.ValueOf(stated)) {
		if !own.value.IsZero() || slices.Contains(c.turnedOff, own.name) {
			inherited[i].value.Set(own.value)
		}
	}
	return base
}

// MarshalYAML writes what the config states, so that it reads back the same. That includes the steps
// of preprocess that it turns off, since a base would otherwise turn them on.
func (c Config) MarshalYAML() (any, error) {
	type fields Config
	root, err := encodeNode(fields(c))
	if err != nil {
		return nil, err
	}
	section := child(root, "preprocess")
	section.Style, section.Content = 0, nil
	for _, f := range fieldsOf(reflect.ValueOf(c.Preprocess)) {
		value := f.value.Interface()
		if f.value.IsZero() && !slices.Contains(c.turnedOff, f.name) {
			continue
		} else if kind := f.value.Kind(); f.value.IsZero() && kind != reflect.Bool && kind != reflect.Slice {
			value = nil
		}
		encode := flowNode
		if f.name == "filters" {
			encode = encodeNode
		}
		node, err := encode(value)
		if err != nil {
			return nil, err
		}
		section.Content = append(section.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: f.name}, node)
	}
	return root, nil
}

// noteTurnedOff records the optional steps of preprocess that are written as false or null, which the
// zero value alone cannot tell from a step that is not stated.
func (c *Config) noteTurnedOff(written map[string]int) {
	c.turnedOff = slices.Clone(c.turnedOff)
	always := fieldsOf(reflect.ValueOf(Preprocess{}.WithDefaults()))
	for i, f := range fieldsOf(reflect.ValueOf(c.Preprocess)) {
		if _, isWritten := written["preprocess."+f.name]; isWritten && f.value.IsZero() && always[i].value.IsZero() {
			c.turnedOff = append(c.turnedOff, f.name)
		}
	}
}
