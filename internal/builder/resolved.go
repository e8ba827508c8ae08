package builder

import (
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Resolved is what a run uses: a config with every default, and all that its base implies, filled in.
// Converted back to a Config, or written as YAML and read again, it resolves to itself.
type Resolved config.Config

// MarshalYAML writes the config that states every value.
func (r Resolved) MarshalYAML() (any, error) { return config.Config(r).MarshalYAML() }

// resolvedLayer returns the entry of model.layers that builds a node after before, with every default.
func resolvedLayer(node, before *layers.Node) (config.Spec, error) {
	spec, err := schema.SpecOf(node.Class, node.Layer)
	if err != nil {
		return spec, err
	}
	for key, value := range spec.Args {
		if object, ok := value.(map[string]any); ok && strings.HasSuffix(key, "_initializer") {
			spec.Args[key] = shortInitializer(object)
		} else if value == nil && key != "axis" {
			delete(spec.Args, key)
		}
	}
	if spec.Args == nil {
		spec.Args = config.Args{}
	}
	spec.Args["name"], spec.Line = node.Name, node.Line
	if !node.Trainable {
		spec.Args["trainable"] = false
	}
	if node.Inference {
		spec.Args["training"] = false
	}
	if node.ActivityRegularizer != nil {
		spec.Args["activity_regularizer"] = node.ActivityRegularizer
	}
	if !slices.Equal(node.Inputs, []*layers.Node{before}) {
		var names []string
		for _, input := range node.Inputs {
			names = append(names, input.Name)
		}
		spec.Args["inputs"] = names
	}
	return spec, nil
}

// shortInitializer returns only the name of an initializer that has no settings.
func shortInitializer(serialized map[string]any) any {
	settings, _ := serialized["config"].(map[string]any)
	for _, value := range settings {
		if value != nil {
			return serialized
		}
	}
	return serialized["class_name"]
}
