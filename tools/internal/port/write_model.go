package port

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// writeModel lists the layers. classes gives the number of classes in the data, or 0.
func (d *draft) writeModel(f *libraries.Fit, classes func() int) {
	listed := &python.List{}
	add := func(spec python.Value) { listed.Items = append(listed.Items, spec) }
	for _, layer := range f.Train.Layers {
		add(d.spec(layer.Class, layer.Args.Without("input_shape", "name"), layer.Origin))
	}
	if len(f.Train.Dimensions) == 1 {
		add("Flatten")
	}
	names := branchNames(f.Graph)
	used := map[*libraries.Object]bool{}
	var lastDense *libraries.Tensor
	for _, t := range f.Graph {
		if t.Layer != nil && t.Layer.Class == "Dense" {
			lastDense = t
		}
	}
	geometric, flat := !f.Train.IsScaled(), false
	for i, t := range f.Graph {
		layer := t.Layer
		if layer == nil {
			if i > 0 || names[t] != "" && len(listed.Items) > 0 {
				d.problem(t.Origin, "a model has one input, which its first layer takes; check the layers' inputs")
			}
			continue
		}
		args := layer.Args.Without("input_shape", "batch_input_shape", "input_dim", "name", "trainable")
		args, flat = d.channelsLast(f, layer, args, flat), flat || layer.Class == "Flatten" || strings.HasPrefix(layer.Class, "Global")
		if _, known := args.Get("units").(int); t == lastDense && !known && d.hasClassOutputs(f) {
			if count := classes(); count > 0 {
				d.note(layer.Origin, "the last Dense has one unit for each of the data's %d classes", count)
				args.Set("units", count)
			} else {
				d.problem(layer.Origin, "the last Dense has one unit for each class; write their number, or port again with --data")
				args.Set("units", libraries.Placeholder)
			}
		}
		switch mode := layer.Args.Get("mode"); {
		case layer.Class == "preprocess_input" && geometric && mode != "" && len(names) == 0:
			d.section("preprocess").Set("preprocess_input", mode)
			geometric = false
			continue
		case layer.Class == libraries.SavedClass:
			d.writeSaved(f, t, len(listed.Items) == 0 && names[t] == "")
			continue
		case layer.Parts != nil:
			args = d.baseArguments(f, t, args)
		case !slices.Contains(libraries.LayerNames, layer.Class) && len(layer.Problems) == 0:
			d.problem(layer.Origin, "Staghorn has no layer %s; replace it", layer.Class)
		case used[layer] && !python.Among(layer.Class, "Activation ReLU LeakyReLU Dropout MaxPooling2D AveragePooling2D"):
			d.problem(layer.Origin, "this layer is used twice, and layers cannot share weights; keep two, or one")
		case f.Frozen[layer]:
			args.Set("trainable", false)
		}
		used[layer], geometric = true, geometric && python.Among(layer.Class, "RandomFlip RandomRotation RandomZoom RandomTranslation")
		if names[t] != "" {
			args.Set("name", names[t])
		}
		if len(t.Inputs) != 1 || i == 0 || t.Inputs[0] != f.Graph[i-1] {
			args.Set("inputs", &python.List{Items: python.Each(t.Inputs, func(input *libraries.Tensor) python.Value { return names[input] })})
		}
		add(d.spec(layer.Class, args, layer.Origin))
	}
	if len(listed.Items) > 0 || !d.section("model").Has("from") {
		d.section("model").Set("layers", listed)
	}
}

// channelsLast restates the arguments of a layer that takes its channels first. flat says that the image has been flattened.
func (d *draft) channelsLast(f *libraries.Fit, layer *libraries.Object, args *python.Dict, flat bool) *python.Dict {
	if format := args.Get("data_format"); format == "tf" || format == "channels_last" || f.ChannelsFirst {
		args = args.Without("data_format")
	}
	switch {
	case !f.ChannelsFirst || flat:
	case python.Among(layer.Class, "BatchNormalization Concatenate") && args.Get("axis") == 1:
		return args.Without("axis")
	case python.Among(layer.Class, "BatchNormalization LayerNormalization Concatenate Reshape Permute Dense Softmax Normalization "+libraries.SavedClass):
		d.problem(layer.Origin, "this %s works on the axes of an image whose channels are first; restate it for channels last", layer.Class)
	}
	return args
}

// hasClassOutputs reports whether the loss needs one output for each class.
func (d *draft) hasClassOutputs(f *libraries.Fit) bool {
	return f.Compiled != nil && strings.Contains(libraries.PlainName(className(f.Compiled.Args.Get("loss"))), "categoricalcrossentropy")
}

// branchNames names the tensors that are taken by a layer other than the next.
func branchNames(graph []*libraries.Tensor) map[*libraries.Tensor]string {
	names := map[*libraries.Tensor]string{}
	for i, t := range graph {
		if i > 0 && len(t.Inputs) == 1 && t.Inputs[0] == graph[i-1] {
			continue
		}
		for _, input := range t.Inputs {
			if input.Layer == nil {
				names[input] = "input_layer"
			} else if names[input] == "" {
				names[input] = fmt.Sprintf("branch_%d", len(names)+1)
			}
		}
	}
	return names
}
