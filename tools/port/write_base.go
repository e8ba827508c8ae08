package port

import (
	"fmt"
	"slices"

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

func (d *draft) baseArguments(f *fit, t *tensor, stated *dict) *dict {
	args := dictOf("weights", "imagenet", "include_top", true)
	for _, key := range stated.keys {
		args.set(key, stated.get(key))
	}
	args.open = stated.open
	if weights := args.get("weights"); weights == nil {
		args.set("weights", "none")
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
	if whole := t.layer.parts[0]; t.layer.class == savedClass {
		if slices.ContainsFunc(t.layer.parts, func(part *object) bool { return part.frozen != whole.frozen }) {
			d.problem(f.origin, "single layers of the saved model are frozen or thawed; choose a train_from")
		}
		if f.frozen[whole] || whole.thawed {
			return dictOf("trainable", !f.frozen[whole])
		}
		return &dict{}
	}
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

// writeSaved names a loaded model as model.from.
func (d *draft) writeSaved(f *fit, t *tensor, first bool) {
	section := d.section("model")
	if !first || section.has("from") {
		d.problem(t.origin, "a saved model must come first and be the only one; check the layers around it")
	}
	section.set("from", d.plain(t.layer.args.or("from", unknown{t.origin}), "model.from", t.origin))
	if t.cut != nil {
		section.set("cut_at", d.plain(t.cut.args.get("name"), "cut_at", t.origin))
	}
	rule := d.freezing(f, t)
	for _, key := range rule.keys {
		section.set(key, rule.get(key))
	}
	if !f.train.isScaled() {
		d.section("preprocess").set("rescale", 1)
	}
}
