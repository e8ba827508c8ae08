package port

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels/pretrained"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func baseOf(f *fit) *tensor {
	for _, t := range f.graph {
		if t.layer != nil && t.layer.parts != nil {
			return t
		}
	}
	return nil
}

// writeModel lists the layers. classes gives the number of classes in the data, or 0.
func (d *draft) writeModel(f *fit, classes func() int) {
	listed := &list{}
	add := func(spec value) { listed.items = append(listed.items, spec) }
	for _, layer := range f.train.layers {
		add(d.spec(layer.class, layer.args.without("input_shape", "name"), layer.origin))
	}
	if len(f.train.dimensions) == 1 {
		add("Flatten")
	}
	names := branchNames(f.graph)
	used := map[*object]bool{}
	var lastDense *tensor
	for _, t := range f.graph {
		if t.layer != nil && t.layer.class == "Dense" {
			lastDense = t
		}
	}
	geometric := !f.train.isScaled()
	for i, t := range f.graph {
		layer := t.layer
		if layer == nil {
			if i > 0 || names[t] != "" && len(listed.items) > 0 {
				d.problem(t.origin, "a model has one input, which its first layer takes; check the layers' inputs")
			}
			continue
		}
		args := layer.args.without("input_shape", "batch_input_shape", "input_dim", "name", "trainable")
		if _, known := args.get("units").(int); t == lastDense && !known && d.hasClassOutputs(f) {
			if count := classes(); count > 0 {
				d.note(layer.origin, "the last Dense has one unit for each of the data's %d classes", count)
				args.set("units", count)
			} else {
				d.problem(layer.origin, "the last Dense has one unit for each class; write their number, or port again with --data")
				args.set("units", placeholder)
			}
		}
		switch mode := layer.args.get("mode"); {
		case layer.class == "preprocess_input" && geometric && mode != "" && len(names) == 0:
			d.section("preprocess").set("preprocess_input", mode)
			geometric = false
			continue
		case layer.parts != nil:
			args = d.baseArguments(f, t, args)
		case !slices.Contains(layerNames, layer.class) && len(layer.problems) == 0:
			d.problem(layer.origin, "Staghorn has no layer %s; replace it", layer.class)
		case used[layer] && !among(layer.class, "Activation ReLU LeakyReLU Dropout MaxPooling2D AveragePooling2D"):
			d.problem(layer.origin, "this layer is used twice, and layers cannot share weights; keep two, or one")
		case f.frozen[layer]:
			args.set("trainable", false)
		}
		used[layer], geometric = true, geometric && among(layer.class, "RandomFlip RandomRotation RandomZoom RandomTranslation")
		if names[t] != "" {
			args.set("name", names[t])
		}
		if len(t.inputs) != 1 || i == 0 || t.inputs[0] != f.graph[i-1] {
			inputs := &list{}
			for _, input := range t.inputs {
				inputs.items = append(inputs.items, names[input])
			}
			args.set("inputs", inputs)
		}
		add(d.spec(layer.class, args, layer.origin))
	}
	d.section("model").set("layers", listed)
}

// hasClassOutputs reports whether the loss needs one output for each class.
func (d *draft) hasClassOutputs(f *fit) bool {
	return f.compiled != nil && strings.Contains(fold(className(f.compiled.args.get("loss"))), "categoricalcrossentropy")
}

// branchNames names the tensors that are taken by a layer other than the next.
func branchNames(graph []*tensor) map[*tensor]string {
	names := map[*tensor]string{}
	for i, t := range graph {
		if i > 0 && len(t.inputs) == 1 && t.inputs[0] == graph[i-1] {
			continue
		}
		for _, input := range t.inputs {
			if input.layer == nil {
				names[input] = "input_layer"
			} else if names[input] == "" {
				names[input] = fmt.Sprintf("branch_%d", len(names)+1)
			}
		}
	}
	return names
}

func (d *draft) baseArguments(f *fit, t *tensor, stated *dict) *dict {
	args := dictOf("weights", "imagenet", "include_top", true)
	for _, key := range stated.keys {
		args.set(key, stated.get(key))
	}
	args.open = stated.open
	if weights := args.get("weights"); weights == nil {
		args.set("weights", "none")
	} else if weights != "imagenet" {
		d.problem(t.layer.origin, "the base's weights are %s; write their path in place of %s", flowText(weights), placeholder)
		args.set("weights", placeholder)
	}
	if args.get("include_top") == false {
		args = args.without("classes", "classifier_activation")
	} else {
		args = args.without("pooling")
	}
	if t.cut != nil {
		args = args.without("pooling")
		args.set("cut_at", t.cut.args.get("name"))
	}
	if section := d.section("preprocess"); args.get("weights") != "none" && !section.has("preprocess_input") {
		section.set("preprocess_input", "none")
		d.note(t.layer.origin, "the script does not call this base's preprocess_input, so neither does the config")
	}
	rule := d.freezing(f, t)
	for _, key := range rule.without(map[bool]value{true: "trainable"}[rule.get("trainable") == true]).keys {
		args.set(key, rule.get(key))
	}
	return args
}

// freezing finds the keys that train the same weights of a base as the script does.
func (d *draft) freezing(f *fit, t *tensor) *dict {
	built, err := architecture(t.layer)
	if err != nil {
		d.problem(t.layer.origin, "%v", err)
		return &dict{}
	}
	trains := map[string]bool{}
	for _, part := range t.leaves() {
		trains[fmt.Sprint(part.args.get("name"))] = !f.frozen[part]
	}
	nodes := slices.DeleteFunc(built.Nodes, func(node *layers.Node) bool {
		_, kept := trains[node.Name]
		return !kept || len(node.Weights) == 0
	})
	starts := []*dict{dictOf("trainable", true), dictOf("trainable", false)}
	if first := slices.IndexFunc(nodes, func(node *layers.Node) bool { return trains[node.Name] }); first >= 0 {
		starts = append(starts, dictOf("train_from", nodes[first].Name))
	}
	if first := slices.IndexFunc(nodes, func(node *layers.Node) bool { return trains[node.Name] && node.Class != "BatchNormalization" }); first >= 0 {
		starts = append(starts, dictOf("train_from", nodes[first].Name))
	}
	for _, batchNorm := range []value{nil, true, false} {
		for _, start := range starts {
			keys := start.without()
			if batchNorm != nil {
				keys.set("train_batch_norm", batchNorm)
			}
			var rule config.Freezing
			if config.Unmarshal([]byte(flowText(keys)), &rule) == nil && pretrained.Freeze(nodes, rule) == nil &&
				!slices.ContainsFunc(nodes, func(node *layers.Node) bool { return node.Trainable != trains[node.Name] }) {
				return keys
			}
		}
	}
	d.problem(f.origin, "no freezing key picks the layers of %s that train here; choose a train_from", t.layer.class)
	return &dict{}
}
