package config

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"go.yaml.in/yaml/v3"
)

// PreprocessOver returns base with each value that the config states in its place.
func (c *Config) PreprocessOver(base Preprocess) Preprocess {
	stated := c.Preprocess
	if cmp.Or(stated.ResizeMode, "crop") != "crop" {
		base.CropFraction = 0
	}
	inherited := schema.Keys(&base)
	for i, own := range schema.Keys(stated) {
		if !own.Value.IsZero() || slices.Contains(c.turnedOff, own.Name) {
			inherited[i].Value.Set(own.Value)
		}
	}
	return base
}

// MarshalYAML writes what the config states, so that it reads back the same. That includes the steps
// of preprocess that it turns off, since a base would otherwise turn them on.
func (c Config) MarshalYAML() (any, error) {
	type fields Config
	root, err := schema.EncodeNode(fields(c))
	if err != nil {
		return nil, err
	}
	section := schema.Child(root, "preprocess")
	section.Style, section.Content = 0, nil
	for _, f := range schema.Keys(c.Preprocess) {
		value := f.Value.Interface()
		if f.Value.IsZero() && !slices.Contains(c.turnedOff, f.Name) {
			continue
		} else if kind := f.Value.Kind(); f.Value.IsZero() && kind != reflect.Bool && kind != reflect.Slice {
			value = nil
		}
		encode := schema.FlowNode
		if f.Name == "filters" {
			encode = schema.EncodeNode
		}
		node, err := encode(value)
		if err != nil {
			return nil, err
		}
		section.Content = append(section.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: f.Name}, node)
	}
	return root, nil
}

// noteTurnedOff records the optional steps of preprocess that are written as false or null, which the
// zero value alone cannot tell from a step that is not stated.
func (c *Config) noteTurnedOff(written map[string]int) {
	c.turnedOff = slices.Clone(c.turnedOff)
	always := schema.Keys(Preprocess{}.WithDefaults())
	for i, f := range schema.Keys(c.Preprocess) {
		if _, isWritten := written["preprocess."+f.Name]; isWritten && f.Value.IsZero() && always[i].Value.IsZero() {
			c.turnedOff = append(c.turnedOff, f.Name)
		}
	}
}
