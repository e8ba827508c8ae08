package port

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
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
	d.baseScaling(f, t, args)
	if t.Inference {
		d.withoutDropout(t, args)
	}
	rule := d.freezing(f, t)
	args.Update(rule.Without(map[bool]python.Value{true: "trainable"}[rule.Get("trainable") == true]))
	d.checkPickedLayers(f, t, args)
	return args
}

// layersBefore returns those that come before a base in its model.
func layersBefore(f *libraries.Fit, base *libraries.Tensor) []*libraries.Object {
	before := python.Each(f.Graph[:slices.Index(f.Graph, base)], func(t *libraries.Tensor) *libraries.Object { return t.Layer })
	return slices.DeleteFunc(before, func(layer *libraries.Object) bool { return layer == nil })
}

// baseScaling keeps a base from adding a scaling that the script lacks, and reports one that it has twice.
func (d *draft) baseScaling(f *libraries.Fit, t *libraries.Tensor, args *python.Dict) {
	section, mode := d.section("preprocess"), applications.PreprocessModes()[applications.Describe(t.Layer.Class).PreprocessInput]
	scalesItself := mode == "none" && python.IsOn(args.Or("include_preprocessing", true))
	scaled := f.Train.IsScaled() || slices.ContainsFunc(layersBefore(f, t), func(layer *libraries.Object) bool {
		return python.Among(layer.Class, "Rescaling Normalization preprocess_input")
	})
	switch {
	case scalesItself && scaled:
		d.problem(t.Layer.Origin, "%s scales raw pixels itself, so the script scales them twice; remove the script's own scaling", t.Layer.Class)
	case !scalesItself && args.Get("weights") != "none" && !section.Has("preprocess_input"):
		section.Set("preprocess_input", "none")
		d.note(t.Layer.Origin, "the script does not call this base's preprocess_input, so neither does the config")
	}
}

// withoutDropout turns off the Dropout layers of a base that is called with training=False.
func (d *draft) withoutDropout(t *libraries.Tensor, args *python.Dict) {
	for _, part := range t.Leaves() {
		switch {
		case part.Class != "Dropout":
		case strings.HasSuffix(fmt.Sprint(part.Args.Get("name")), "_drop"):
			args.Set("drop_connect_rate", 0)
		default:
			d.problem(t.Origin, "the Dropout in the top of %s is off under training=False, and here it is on; check its rate", t.Layer.Class)
		}
	}
}

// checkPickedLayers reports a cut or a partial freezing that may mean other layers here than in Keras.
func (d *draft) checkPickedLayers(f *libraries.Fit, t *libraries.Tensor, args *python.Dict) {
	parts := slices.DeleteFunc(slices.Clone(t.Leaves()), func(part *libraries.Object) bool { return part.Class == "BatchNormalization" })
	partlyFrozen := slices.ContainsFunc(parts, func(part *libraries.Object) bool { return f.Frozen[part] != f.Frozen[parts[0]] })
	cutByPosition := t.Cut != nil && !t.Cut.ByName && t.Cut != t.Layer.Parts[len(t.Layer.Parts)-1]
	// A base's unnamed layers are numbered after those before it.
	renumbered := slices.ContainsFunc(layersBefore(f, t), func(layer *libraries.Object) bool {
		return strings.HasPrefix(fmt.Sprint(args.Get("train_from")), schema.SnakeCase(layer.Class))
	})
	if renumbered || applications.Describe(t.Layer.Class).StandIns && (partlyFrozen || cutByPosition) {
		d.problem(t.Layer.Origin, "the layers of %s are counted otherwise here than in Keras; choose train_from and cut_at from `staghorn summary`", t.Layer.Class)
	}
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
