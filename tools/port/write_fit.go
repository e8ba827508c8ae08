package port

import (
	"math"
	"path"
	"slices"
	"strings"
)

var optimizers = []string{"SGD", "Adam", "AdamW", "RMSprop"}

// className returns the name of a loss or a metric, given as text, a function or an object.
func className(v value) string {
	if only, _ := itemsOf(v); len(only) == 1 {
		v = only[0]
	}
	switch v := v.(type) {
	case string:
		return v
	case external:
		if v.isKeras() {
			return v.last()
		}
	case *object:
		return v.class
	}
	return ""
}

func (d *draft) optimizer(f *fit) value {
	if f.compiled == nil {
		d.problem(f.origin, "no compile was found for this model; state compile.optimizer and compile.loss")
		return placeholder
	}
	o := f.compiled.optimizer()
	if !slices.Contains(optimizers, o.class) {
		d.problem(o.origin, "the optimizer in %s is not one of %s; choose one", o.origin.excerpt(), strings.Join(optimizers, ", "))
		return placeholder
	}
	d.problems = append(d.problems, o.problems...)
	args := o.args.without("name")
	if len(f.rates) > 0 {
		args.set("learning_rate", f.rates[0])
	}
	return d.spec(o.class, args, o.origin)
}

func (d *draft) writeCompile(f *fit) {
	section := d.section("compile")
	if section.set("optimizer", d.optimizer(f)); f.compiled == nil {
		return
	}
	args, n := f.compiled.args, f.compiled.origin
	loss := args.get("loss")
	if !among(fold(className(loss)), "categoricalcrossentropy sparsecategoricalcrossentropy binarycrossentropy") {
		d.problem(n, "the loss in %s is not one of the three cross-entropies; choose one", n.excerpt())
		section.set("loss", placeholder)
	} else if o, ok := loss.(*object); ok {
		section.set("loss", d.spec(o.class, o.args.without("name"), n))
	} else {
		section.set("loss", className(loss))
	}
	metrics := &list{items: []value{"accuracy"}}
	stated, _ := itemsOf(args.get("metrics"))
	for _, metric := range stated {
		switch name := fold(className(metric)); {
		case among(name, "precision recall auc topkcategoricalaccuracy"):
			metrics.items = append(metrics.items, d.plain(metric, "a metric", n))
			section.set("metrics", metrics)
		case !among(name, "acc accuracy categoricalaccuracy sparsecategoricalaccuracy binaryaccuracy"):
			d.note(n, "the metric %s is left out; it does not change training", className(metric))
		}
	}
	d.refuseRest(args.without("optimizer", "loss", "metrics", "run_eagerly", "jit_compile", "steps_per_execution"), n)
}

func (d *draft) refuseRest(args *dict, n *node) {
	for _, key := range args.keys {
		if isOn(args.get(key)) {
			d.problem(n, "the argument %v has no key; do without it", key)
		}
	}
	d.arguments(&dict{open: args.open}, n)
}

func (d *draft) epochs(f *fit) value {
	epochs := f.args.or("epochs", 1)
	if initial := f.args.or("initial_epoch", 0); initial != 0 {
		total, _ := epochs.(int)
		done, known := initial.(int)
		if epochs = total - done; !known || total <= done {
			epochs = unknown{originOf(initial, f.origin)}
		}
	}
	return d.plain(epochs, "epochs", f.origin)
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
		"shuffle", "class_weight", "steps_per_epoch", "validation_steps", "workers", "use_multiprocessing", "max_queue_size", "validation_batch_size"), n)
	return section
}

func isBalanced(weights value) bool {
	byClass, ok := weights.(*dict)
	return weights == balancedWeights ||
		ok && len(byClass.keys) > 0 && !slices.ContainsFunc(byClass.keys, func(key value) bool { return byClass.get(key) != balancedWeights })
}

// writeSteps leaves out a number of steps that is the whole split.
func (d *draft) writeSteps(section *dict, key string, f *fit, x *images, batch value) {
	steps := f.args.get(key)
	if steps == nil || x == nil {
		return
	}
	own, _ := number(x.batch)
	size, _ := number(batch)
	switch counted := steps.(type) {
	case count:
		if counted.batches && counted.factor == 1 || !counted.batches && (math.Abs(counted.factor*size-1) < tolerance || math.Abs(counted.factor*own-1) < tolerance) {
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

func (d *draft) callbacks(f *fit) *list {
	ported := &list{}
	stated, known := itemsOf(f.args.or("callbacks", &list{}))
	if !known {
		stated = []value{f.args.get("callbacks")}
	}
	for _, item := range stated {
		callback, ok := item.(*object)
		if ok && among(callback.class, "History ProgbarLogger") {
			continue
		}
		if !ok || !among(callback.class, "EarlyStopping ReduceLROnPlateau LearningRateScheduler ModelCheckpoint CSVLogger TensorBoard TerminateOnNaN") {
			origin := originOf(item, f.origin)
			if ok {
				origin = callback.origin
			}
			d.problem(origin, "the callback %s cannot be ported; do without it, or write it in Go", origin.excerpt())
			continue
		}
		args, n := callback.args.without("verbose"), callback.origin
		d.problems = append(d.problems, callback.problems...)
		switch callback.class {
		case "LearningRateScheduler":
			if args = d.schedule(f, n); args == nil {
				continue
			}
		case "TensorBoard":
			args = dictOf("histogram_freq", args.get("histogram_freq"))
		case "ModelCheckpoint":
			d.note(n, "the checkpoint is a whole model, in the run folder")
			args = args.without("filepath", "save_weights_only", "period", "save_freq")
		case "CSVLogger":
			name, _ := args.get("filename").(string)
			if name = path.Base(name); name == "." || name == "history.csv" {
				name = "log.csv"
			}
			args = dictOf("filename", name, "separator", args.get("separator"))
		case "ReduceLROnPlateau":
			if args.set("min_delta", args.or("min_delta", args.get("epsilon"))); len(f.rates) > 0 {
				d.problem(n, "two callbacks set the learning rate; keep one")
			}
			args = args.without("epsilon")
		}
		if among(callback.class, "EarlyStopping ReduceLROnPlateau ModelCheckpoint") && !d.monitor(args, callback) {
			continue
		}
		ported.items = append(ported.items, d.spec(callback.class, args, n))
	}
	return ported
}

// monitor gives a callback's monitor today's name, and reports whether the callback is kept.
func (d *draft) monitor(args *dict, callback *object) bool {
	name := className(args.or("monitor", "val_loss"))
	measure, validates := strings.CutPrefix(name, "val_")
	if among(measure, "acc categorical_accuracy sparse_categorical_accuracy binary_accuracy") {
		args.set("monitor", strings.TrimSuffix(name, measure)+"accuracy")
	}
	if data := d.section("data"); !validates || data.has("validation") || data.has("validation_split") {
		return true
	} else if callback.class == "ModelCheckpoint" {
		d.note(callback.origin, "ModelCheckpoint is left out, as there is no validation split to watch")
		return false
	}
	d.problem(callback.origin, "%s watches %s; state a data.validation_split for it", callback.class, name)
	return true
}

// schedule writes the rate of each epoch as a factor at even intervals if it is one, and as a table otherwise.
func (d *draft) schedule(f *fit, n *node) *dict {
	table := &dict{}
	var previous, factor float64
	every, even := 0, true
	for epoch, v := range f.rates {
		rate, known := number(v)
		if !known {
			table.set(epoch, v)
			return dictOf("schedule", table)
		}
		changed := epoch > 0 && rate != previous
		if changed && every == 0 {
			every, factor = epoch, rate/previous
		}
		if changed {
			table.set(epoch, rate)
		}
		if every > 0 && (changed != (epoch%every == 0) || changed && math.Abs(rate/previous/factor-1) > tolerance) {
			even = false
		}
		previous = rate
	}
	switch {
	case len(f.rates) == 0:
		return dictOf("schedule", unknown{n})
	case len(table.keys) == 0:
		return nil
	case even && len(table.keys) > 1:
		return dictOf("factor", factor, "every", every)
	}
	return dictOf("schedule", table)
}

// writeFit writes the first call of fit, and each later one on the same model as a stage.
func (d *draft) writeFit(fits []*fit) {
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
			text += fold(className(f.compiled.args.get("loss")))
		}
		return text
	}
	return slices.Equal(first.graph, f.graph) && first.train.source == f.train.source && describe(first) == describe(f)
}
