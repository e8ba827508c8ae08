package port

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

func baseOf(f *libraries.Fit) *libraries.Tensor {
	for _, t := range f.Graph {
		if t.Layer != nil && t.Layer.Parts != nil {
			return t
		}
	}
	return nil
}

func (d *draft) baseArguments(f *libraries.Fit, t *libraries.Tensor, stated *python.Dict) *python.Dict {
	args := python.DictOf("weights", "imagenet", "include_top", true)
	args.Update(stated)
	args.Open = stated.Open
	if weights := args.Get("weights"); weights == nil {
		args.Set("weights", "none")
	}
	if args.Get("include_top") == false {
		args = args.Without("classes", "classifier_activation")
	} else {
		args = args.Without("pooling")
	}
	if t.Cut != nil {
		args = args.Without("pooling")
		args.Set("cut_at", t.Cut.Args.Get("name"))
	}
	if section := d.section("preprocess"); args.Get("weights") != "none" && !section.Has("preprocess_input") {
		section.Set("preprocess_input", "none")
		d.note(t.Layer.Origin, "the script does not call this base's preprocess_input, so neither does the config")
	}
	rule := d.freezing(f, t)
	args.Update(rule.Without(map[bool]python.Value{true: "trainable"}[rule.Get("trainable") == true]))
	return args
}

// freezing finds the keys that train the same weights of a base as the script does.
func (d *draft) freezing(f *libraries.Fit, t *libraries.Tensor) *python.Dict {
	if whole := t.Layer.Parts[0]; t.Layer.Class == libraries.SavedClass {
		if slices.ContainsFunc(t.Layer.Parts, func(part *libraries.Object) bool { return part.Frozen != whole.Frozen }) {
			d.problem(f.Origin, "single layers of the saved model are frozen or thawed; choose a train_from")
		}
		if f.Frozen[whole] || whole.Thawed {
			return python.DictOf("trainable", !f.Frozen[whole])
		}
		return &python.Dict{}
	}
	built, err := libraries.Architecture(t.Layer)
	if err != nil {
		d.problem(t.Layer.Origin, "%v", err)
		return &python.Dict{}
	}
	trains := map[string]bool{}
	for _, part := range t.Leaves() {
		trains[fmt.Sprint(part.Args.Get("name"))] = !f.Frozen[part]
	}
	nodes := slices.DeleteFunc(built.Nodes, func(node *layers.Node) bool {
		_, kept := trains[node.Name]
		return !kept || len(node.Weights) == 0
	})
	starts := []*python.Dict{python.DictOf("trainable", true), python.DictOf("trainable", false)}
	if first := slices.IndexFunc(nodes, func(node *layers.Node) bool { return trains[node.Name] }); first >= 0 {
		starts = append(starts, python.DictOf("train_from", nodes[first].Name))
	}
	if first := slices.IndexFunc(nodes, func(node *layers.Node) bool { return trains[node.Name] && node.Class != "BatchNormalization" }); first >= 0 {
		starts = append(starts, python.DictOf("train_from", nodes[first].Name))
	}
	for _, batchNorm := range []python.Value{nil, true, false} {
		for _, start := range starts {
			keys := start.Without()
			if batchNorm != nil {
				keys.Set("train_batch_norm", batchNorm)
			}
			var rule config.Freezing
			if schema.Unmarshal([]byte(libraries.FlowText(keys)), &rule) == nil && builder.Freeze(nodes, rule) == nil &&
				!slices.ContainsFunc(nodes, func(node *layers.Node) bool { return node.Trainable != trains[node.Name] }) {
				return keys
			}
		}
	}
	d.problem(f.Origin, "no freezing key picks the layers of %s that train here; choose a train_from", t.Layer.Class)
	return &python.Dict{}
}

// writeSaved names a loaded model as model.from.
func (d *draft) writeSaved(f *libraries.Fit, t *libraries.Tensor, first bool) {
	section := d.section("model")
	if !first || section.Has("from") {
		d.problem(t.Origin, "a saved model must come first and be the only one; check the layers around it")
	}
	section.Set("from", d.plain(t.Layer.Args.Or("from", python.Unknown{Origin: t.Origin}), "model.from", t.Origin))
	if t.Cut != nil {
		section.Set("cut_at", d.plain(t.Cut.Args.Get("name"), "cut_at", t.Origin))
	}
	section.Update(d.freezing(f, t))
	if !f.Train.IsScaled() {
		d.section("preprocess").Set("rescale", 1)
	}
}
