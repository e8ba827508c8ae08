package port

import (
	"fmt"
	"slices"
	"strings"
)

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
	geometric, flat := !f.train.isScaled(), false
	for i, t := range f.graph {
		layer := t.layer
		if layer == nil {
			if i > 0 || names[t] != "" && len(listed.items) > 0 {
				d.problem(t.origin, "a model has one input, which its first layer takes; check the layers' inputs")
			}
			continue
		}
		args := layer.args.without("input_shape", "batch_input_shape", "input_dim", "name", "trainable")
		args, flat = d.channelsLast(f, layer, args, flat), flat || layer.class == "Flatten" || strings.HasPrefix(layer.class, "Global")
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
		case layer.class == savedClass:
			d.writeSaved(f, t, len(listed.items) == 0 && names[t] == "")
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
	if len(listed.items) > 0 || !d.section("model").has("from") {
		d.section("model").set("layers", listed)
	}
}

// channelsLast restates the arguments of a layer that takes its channels first. flat says that the image has been flattened.
func (d *draft) channelsLast(f *fit, layer *object, args *dict, flat bool) *dict {
	if format := args.get("data_format"); format == "tf" || format == "channels_last" || f.channelsFirst {
		args = args.without("data_format")
	}
	switch {
	case !f.channelsFirst || flat:
	case among(layer.class, "BatchNormalization Concatenate") && args.get("axis") == 1:
		return args.without("axis")
	case among(layer.class, "BatchNormalization LayerNormalization Concatenate Reshape Permute Dense Softmax Normalization "+savedClass):
		d.problem(layer.origin, "this %s works on the axes of an image whose channels are first; restate it for channels last", layer.class)
	}
	return args
}

// hasClassOutputs reports whether the loss needs one output for each class.
func (d *draft) hasClassOutputs(f *fit) bool {
	return f.compiled != nil && strings.Contains(plainName(className(f.compiled.args.get("loss"))), "categoricalcrossentropy")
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
