package port

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

func (d *draft) refuseRest(args *python.Dict, n *python.Node) {
	d.problems = append(d.problems, libraries.WithoutKey(args, n)...)
	d.arguments(&python.Dict{Open: args.Open}, n)
}

func (d *draft) epochs(f *libraries.Fit) python.Value {
	if epochs, known := f.Epochs.(int); known && epochs <= 0 {
		return d.plain(python.Unknown{Origin: f.Origin}, "epochs", f.Origin)
	}
	return d.plain(f.Epochs, "epochs", f.Origin)
}

// fitSection returns the keys of one call of fit, but for its epochs.
func (d *draft) fitSection(f *libraries.Fit) *python.Dict {
	section, args, n := &python.Dict{}, f.Args, f.Origin
	batch, ordered := f.Train.Batch, f.Train.Ordered
	if batch == nil {
		batch, ordered = args.Or("batch_size", 32), !python.IsOn(args.Or("shuffle", true))
	}
	if batch != 32 {
		section.Set("batch_size", d.plain(batch, "batch_size", n))
	}
	if ordered {
		section.Set("shuffle", false)
	}
	d.writeSteps(section, "steps_per_epoch", f, f.Train, batch)
	if data := d.section("data"); data.Has("validation") || data.Has("validation_split") {
		d.writeSteps(section, "validation_steps", f, f.Validation, batch)
	}
	if weights := args.Get("class_weight"); isBalanced(weights) {
		section.Set("class_weight", "balanced")
	} else if weights != nil {
		section.Set("class_weight", d.plain(weights, "class_weight", n))
	}
	if callbacks := d.callbacks(f); len(callbacks.Items) > 0 {
		section.Set("callbacks", callbacks)
	}
	d.refuseRest(args.Without("x", "y", "batch_size", "epochs", "initial_epoch", "verbose", "callbacks", "validation_split", "validation_data",
		"shuffle", "class_weight", "steps_per_epoch", "validation_steps", "workers", "use_multiprocessing", "max_queue_size", "validation_batch_size",
		"samples_per_epoch", "nb_val_samples"), n)
	return section
}

func isBalanced(weights python.Value) bool {
	byClass, ok := weights.(*python.Dict)
	return weights == libraries.BalancedWeights ||
		ok && len(byClass.Keys) > 0 && !slices.ContainsFunc(byClass.Keys, func(key python.Value) bool { return byClass.Get(key) != libraries.BalancedWeights })
}

// writeSteps leaves out a number of steps that is the whole split.
func (d *draft) writeSteps(section *python.Dict, key string, f *libraries.Fit, x *libraries.Images, batch python.Value) {
	steps, samples := f.Args.Get(key), f.Args.Get(map[string]string{"steps_per_epoch": "samples_per_epoch", "validation_steps": "nb_val_samples"}[key])
	if steps == nil && samples == nil || x == nil {
		return
	}
	own, _ := python.Number(x.Batch)
	size, _ := python.Number(batch)
	if all, counted := samples.(libraries.Count); counted { // Keras 1 counts images
		all.Factor /= own
		steps = all
	} else if images, ok := python.Number(samples); ok && own > 0 {
		steps = images / own
	} else if samples != nil {
		steps = python.Unknown{Origin: python.OriginOf(samples, f.Origin)}
	}
	switch counted := steps.(type) {
	case libraries.Count:
		whole := counted.Batches && counted.Factor == 1 || !counted.Batches && (math.Abs(counted.Factor*size-1) < tolerance || math.Abs(counted.Factor*own-1) < tolerance)
		if whole && counted.Of == nil && counted.Listed {
			d.note(f.Origin, "%s counts files in folders; here it is the whole split", key)
		}
		if whole && (counted.Of == nil || counted.Of.Source == x.Source && math.Abs(counted.Of.Share-x.Share) < tolerance) {
			return
		}
	case float64:
		steps = int(math.Ceil(counted))
	}
	if whole, ok := steps.(int); ok && own > 0 && size > 0 && own != size {
		steps = int(math.Ceil(float64(whole) * own / size))
		d.note(f.Origin, "validation runs in batches of the training size, over as many images")
	}
	section.Set(key, d.plain(steps, key, f.Origin))
}

// writeFit writes the first call of fit, and each later one on the same model as a stage.
func (d *draft) writeFit(fits []*libraries.Fit) {
	fits = d.joined(fits)
	first, section := fits[0], d.section("fit")
	section.Set("epochs", d.epochs(first))
	shared := d.fitSection(first)
	section.Update(shared)
	stages := &python.List{}
	for i, f := range fits[1:] {
		stage := python.DictOf("epochs", d.epochs(f), "optimizer", d.optimizer(f))
		if base := baseOf(f); base != nil {
			stage.Update(d.freezing(f, base))
		}
		stages.Items = append(stages.Items, stage)
		section.Set("stages", stages)
		d.problems = slices.Concat(d.problems, f.Problems, f.Train.Problems)
		if f.Doubt != nil || fits[i].Doubt != nil {
			d.problem(f.Origin, "the script may run only one of its calls of fit; keep the stages that you mean")
		}
		if !d.continues(first, f) || libraries.FlowText(d.fitSection(f)) != libraries.FlowText(shared) {
			d.problem(f.Origin, "this fit has other data, layers, loss or arguments than the first, and stages share those; check them, or make it a run with model.from")
		}
		if f.Compiled == fits[i].Compiled {
			d.note(f.Origin, "Keras keeps the optimizer's state for this fit; a stage starts it afresh")
		}
	}
}

// continues reports whether a later fit differs from the first only in what a stage can state.
func (d *draft) continues(first, f *libraries.Fit) bool {
	for layer, frozen := range f.Frozen {
		if layer.Base == nil && frozen != first.Frozen[layer] {
			return false
		}
	}
	describe := func(f *libraries.Fit) string {
		text := f.Train.Recipe() + libraries.FlowText(f.Train.Augment) + libraries.FlowText(f.Train.Share) + libraries.FlowText(len(f.Train.Layers))
		if f.Compiled != nil {
			text += libraries.PlainName(className(f.Compiled.Args.Get("loss")))
		}
		return text
	}
	return slices.Equal(first.Graph, f.Graph) && first.Train.Source == f.Train.Source && describe(first) == describe(f)
}

// joined makes one fit of those that only go on where the one before stopped, as a loop over epochs does.
func (d *draft) joined(fits []*libraries.Fit) []*libraries.Fit {
	kept := fits[:1:1]
	for _, f := range fits[1:] {
		last := kept[len(kept)-1]
		before, counted := last.Epochs.(int)
		more, bothCounted := f.Epochs.(int)
		if !counted || !bothCounted || f.Compiled != last.Compiled || f.Doubt != last.Doubt || !maps.Equal(f.Frozen, last.Frozen) ||
			hasCallback(f, "EarlyStopping ReduceLROnPlateau LearningRateScheduler") || !d.continues(last, f) || libraries.FlowText(d.fitSection(f)) != libraries.FlowText(d.fitSection(last)) {
			kept = append(kept, f)
			continue
		}
		last.Epochs, d.problems = before+more, slices.Concat(d.problems, f.Problems, f.Train.Problems)
	}
	return kept
}

// className returns the name of a loss or a metric, given as text, a function or an object.
func className(v python.Value) string {
	switch v := libraries.Only(v).(type) {
	case string:
		return v
	case python.External:
		if libraries.IsKeras(v) {
			return v.Last()
		}
	case *libraries.Object:
		return v.Class
	}
	return ""
}

func (d *draft) optimizer(f *libraries.Fit) python.Value {
	if f.Compiled == nil {
		d.problem(f.Origin, "no compile was found for this model; state compile.optimizer and compile.loss")
		return libraries.Placeholder
	}
	o := f.Compiled.Optimizer()
	if !slices.Contains(libraries.Optimizers, o.Class) {
		d.problem(o.Origin, "the optimizer in %s is not one of %s; choose one", o.Origin.Excerpt(), strings.Join(libraries.Optimizers, ", "))
		return libraries.Placeholder
	}
	d.problems = append(d.problems, o.Problems...)
	args := o.Args.Without("name")
	if len(f.Rates) > 0 {
		args.Set("learning_rate", f.Rates[0])
	}
	return d.spec(o.Class, args, o.Origin)
}

func (d *draft) writeCompile(f *libraries.Fit) {
	section := d.section("compile")
	if section.Set("optimizer", d.optimizer(f)); f.Compiled == nil {
		return
	}
	args, n := f.Compiled.Args, f.Compiled.Origin
	loss := args.Get("loss")
	if !python.Among(libraries.PlainName(className(loss)), "categoricalcrossentropy sparsecategoricalcrossentropy binarycrossentropy") {
		d.problem(n, "the loss in %s is not one of the three cross-entropies; choose one", n.Excerpt())
		section.Set("loss", libraries.Placeholder)
	} else if o, ok := loss.(*libraries.Object); ok {
		section.Set("loss", d.spec(o.Class, o.Args.Without("name"), n))
	} else {
		section.Set("loss", className(loss))
	}
	metrics := &python.List{Items: []python.Value{"accuracy"}}
	stated, _ := python.ItemsOf(args.Get("metrics"))
	for _, metric := range stated {
		switch name := libraries.PlainName(className(metric)); {
		case python.Among(name, "precision recall auc topkcategoricalaccuracy"):
			metrics.Items = append(metrics.Items, d.plain(metric, "a metric", n))
			section.Set("metrics", metrics)
		case !python.Among(name, "acc accuracy categoricalaccuracy sparsecategoricalaccuracy binaryaccuracy"):
			d.note(n, "the metric %s is left out; it does not change training", className(metric))
		}
	}
	d.refuseRest(args.Without("optimizer", "loss", "metrics", "run_eagerly", "jit_compile", "steps_per_execution"), n)
}
