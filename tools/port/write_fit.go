package port

import (
	"maps"
	"math"
	"slices"
)

func (d *draft) refuseRest(args *dict, n *node) {
	for _, key := range args.keys {
		if isOn(args.get(key)) {
			d.problem(n, "the argument %v has no key; do without it", key)
		}
	}
	d.arguments(&dict{open: args.open}, n)
}

func (d *draft) epochs(f *fit) value {
	if epochs, known := f.epochs.(int); known && epochs <= 0 {
		return d.plain(unknown{f.origin}, "epochs", f.origin)
	}
	return d.plain(f.epochs, "epochs", f.origin)
}

// fitSection returns the keys of one call of fit, but for its epochs.
func (d *draft) fitSection(f *fit) *dict {
	section, args, n := &dict{}, f.args, f.origin
	batch, ordered := f.train.batch, f.train.ordered
	if batch == nil {
		batch, ordered = args.or("batch_size", 32), !isOn(args.or("shuffle", true))
	}
	if batch != 32 {
		section.set("batch_size", d.plain(batch, "batch_size", n))
	}
	if ordered {
		section.set("shuffle", false)
	}
	d.writeSteps(section, "steps_per_epoch", f, f.train, batch)
	if data := d.section("data"); data.has("validation") || data.has("validation_split") {
		d.writeSteps(section, "validation_steps", f, f.validation, batch)
	}
	if weights := args.get("class_weight"); isBalanced(weights) {
		section.set("class_weight", "balanced")
	} else if weights != nil {
		section.set("class_weight", d.plain(weights, "class_weight", n))
	}
	if callbacks := d.callbacks(f); len(callbacks.items) > 0 {
		section.set("callbacks", callbacks)
	}
	d.refuseRest(args.without("x", "y", "batch_size", "epochs", "initial_epoch", "verbose", "callbacks", "validation_split", "validation_data",
		"shuffle", "class_weight", "steps_per_epoch", "validation_steps", "workers", "use_multiprocessing", "max_queue_size", "validation_batch_size",
		"samples_per_epoch", "nb_val_samples"), n)
	return section
}

func isBalanced(weights value) bool {
	byClass, ok := weights.(*dict)
	return weights == balancedWeights ||
		ok && len(byClass.keys) > 0 && !slices.ContainsFunc(byClass.keys, func(key value) bool { return byClass.get(key) != balancedWeights })
}

// writeSteps leaves out a number of steps that is the whole split.
func (d *draft) writeSteps(section *dict, key string, f *fit, x *images, batch value) {
	steps, samples := f.args.get(key), f.args.get(map[string]string{"steps_per_epoch": "samples_per_epoch", "validation_steps": "nb_val_samples"}[key])
	if steps == nil && samples == nil || x == nil {
		return
	}
	own, _ := number(x.batch)
	size, _ := number(batch)
	if all, counted := samples.(count); counted { // Keras 1 counts images
		all.factor /= own
		steps = all
	} else if images, ok := number(samples); ok && own > 0 {
		steps = images / own
	} else if samples != nil {
		steps = unknown{originOf(samples, f.origin)}
	}
	switch counted := steps.(type) {
	case count:
		whole := counted.batches && counted.factor == 1 || !counted.batches && (math.Abs(counted.factor*size-1) < tolerance || math.Abs(counted.factor*own-1) < tolerance)
		if whole && counted.of == nil && counted.listed {
			d.note(f.origin, "%s counts files in folders; here it is the whole split", key)
		}
		if whole && (counted.of == nil || counted.of.source == x.source && math.Abs(counted.of.share-x.share) < tolerance) {
			return
		}
	case float64:
		steps = int(math.Ceil(counted))
	}
	if whole, ok := steps.(int); ok && own > 0 && size > 0 && own != size {
		steps = int(math.Ceil(float64(whole) * own / size))
		d.note(f.origin, "validation runs in batches of the training size, over as many images")
	}
	section.set(key, d.plain(steps, key, f.origin))
}

// writeFit writes the first call of fit, and each later one on the same model as a stage.
func (d *draft) writeFit(fits []*fit) {
	fits = d.joined(fits)
	first, section := fits[0], d.section("fit")
	section.set("epochs", d.epochs(first))
	shared := d.fitSection(first)
	for _, key := range shared.keys {
		section.set(key, shared.get(key))
	}
	stages := &list{}
	for i, f := range fits[1:] {
		stage := dictOf("epochs", d.epochs(f), "optimizer", d.optimizer(f))
		if base := baseOf(f); base != nil {
			rule := d.freezing(f, base)
			for _, key := range rule.keys {
				stage.set(key, rule.get(key))
			}
		}
		stages.items = append(stages.items, stage)
		section.set("stages", stages)
		d.problems = slices.Concat(d.problems, f.problems, f.train.problems)
		if f.doubt != nil || fits[i].doubt != nil {
			d.problem(f.origin, "the script may run only one of its calls of fit; keep the stages that you mean")
		}
		if !d.continues(first, f) || flowText(d.fitSection(f)) != flowText(shared) {
			d.problem(f.origin, "this fit has other data, layers, loss or arguments than the first, and stages share those; check them, or make it a run with model.from")
		}
		if f.compiled == fits[i].compiled {
			d.note(f.origin, "Keras keeps the optimizer's state for this fit; a stage starts it afresh")
		}
	}
}

// continues reports whether a later fit differs from the first only in what a stage can state.
func (d *draft) continues(first, f *fit) bool {
	for layer, frozen := range f.frozen {
		if layer.base == nil && frozen != first.frozen[layer] {
			return false
		}
	}
	describe := func(f *fit) string {
		text := f.train.recipe() + flowText(f.train.augment) + flowText(f.train.share) + flowText(len(f.train.layers))
		if f.compiled != nil {
			text += plainName(className(f.compiled.args.get("loss")))
		}
		return text
	}
	return slices.Equal(first.graph, f.graph) && first.train.source == f.train.source && describe(first) == describe(f)
}

// joined makes one fit of those that only go on where the one before stopped, as a loop over epochs does.
func (d *draft) joined(fits []*fit) []*fit {
	kept := fits[:1:1]
	for _, f := range fits[1:] {
		last := kept[len(kept)-1]
		before, counted := last.epochs.(int)
		more, bothCounted := f.epochs.(int)
		if !counted || !bothCounted || f.compiled != last.compiled || f.doubt != last.doubt || !maps.Equal(f.frozen, last.frozen) ||
			f.hasCallback("EarlyStopping ReduceLROnPlateau LearningRateScheduler") || !d.continues(last, f) || flowText(d.fitSection(f)) != flowText(d.fitSection(last)) {
			kept = append(kept, f)
			continue
		}
		last.epochs, d.problems = before+more, slices.Concat(d.problems, f.problems, f.train.problems)
	}
	return kept
}
