package port

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// savedModel writes the config that trains a saved model's architecture afresh.
func savedModel(path string, options Options) (*Result, error) {
	saved, err := savedmodels.Read(path, savedmodels.Options{})
	if err != nil {
		return nil, err
	}
	if saved.Model == nil {
		return nil, fmt.Errorf("%s holds no list of layers; port the script that made it", path)
	}
	d := &draft{sections: &python.Dict{}}
	d.note(nil, "The layers start from random weights; model.from in their place keeps the saved ones.")
	d.note(nil, "A model stores no splits, augmentation, epochs or callbacks; add them.")
	if d.section("data").Set("train", options.Data); options.Data == "" {
		d.section("data").Set("train", libraries.Placeholder)
		d.problem(nil, "name the class folders as data.train")
	}
	preprocess := saved.Preprocess
	if shape := saved.Model.Input().Shape; preprocess == nil && len(shape) == 3 {
		preprocess = new(config.Preprocess{}.WithDefaults())
		if preprocess.TargetSize = [2]int(shape); shape[2] == 1 {
			preprocess.ColorMode = "grayscale"
		}
	}
	if saved.Preprocess == nil {
		d.problem(nil, "the model does not store how its images were scaled; state that under preprocess")
	}
	if saved.Compile == nil {
		d.problem(nil, "the model does not store its optimizer and loss; state them under compile")
	}
	var specs []config.Spec
	for i, node := range saved.Model.Nodes[1:] {
		spec, err := shortestSpec(node, saved.Model.Nodes[i])
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	if saved.Classes != nil {
		d.section("data").Set("classes", fromJSON(saved.Classes))
	}
	d.sections.Set("preprocess", fromJSON(preprocess))
	d.section("model").Set("layers", fromJSON(specs))
	d.sections.Set("compile", fromJSON(saved.Compile))
	return d.result("Ported from " + path), nil
}

// shortestSpec returns a layer with only the arguments that it cannot do without.
func shortestSpec(node, before *layers.Node) (config.Spec, error) {
	whole, err := schema.SpecOf(node.Class, node.Layer)
	if err != nil {
		return whole, err
	}
	inputs := python.Each(node.Inputs, func(input *layers.Node) string { return input.Name })
	spec := config.Named(node.Class, config.Args{"name": node.Name, "inputs": inputs})
	maps.Copy(spec.Args, whole.Args)
	for _, key := range slices.Sorted(maps.Keys(whole.Args)) {
		delete(spec.Args, key)
		var same config.Spec
		rebuilt, err := (&layers.Model{Nodes: slices.Clone(node.Inputs)}).Add(spec)
		if err == nil {
			same, err = schema.SpecOf(node.Class, rebuilt.Layer)
		}
		if err != nil || !reflect.DeepEqual(same.Args, whole.Args) {
			spec.Args[key] = whole.Args[key]
		}
	}
	if slices.Equal(inputs, []string{before.Name}) {
		delete(spec.Args, "inputs")
	} else if at := slices.IndexFunc(node.Inputs, func(input *layers.Node) bool { return input.Layer == nil }); at >= 0 {
		inputs[at] = "input_layer"
	}
	if !node.Trainable {
		spec.Args["trainable"] = false
	}
	if node.ActivityRegularizer != nil {
		spec.Args["activity_regularizer"] = node.ActivityRegularizer
	}
	return spec, nil
}

// fromJSON returns a part of a config as lists and dicts.
func fromJSON(part any) python.Value {
	var tree any
	if text, err := schema.MarshalJSON(part); err != nil || json.Unmarshal(text, &tree) != nil {
		return libraries.Placeholder
	}
	return fromTree(tree)
}

func fromTree(v any) python.Value {
	switch v := v.(type) {
	case []any:
		return &python.List{Items: python.Each(v, fromTree)}
	case map[string]any:
		entries := &python.Dict{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			entries.Set(key, fromTree(v[key]))
		}
		return entries
	}
	return v
}
