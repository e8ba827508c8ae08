package port

import (
	"slices"
	"strings"
)

var optimizers = []string{"SGD", "Adam", "AdamW", "RMSprop", "Muon"}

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
	if !among(plainName(className(loss)), "categoricalcrossentropy sparsecategoricalcrossentropy binarycrossentropy") {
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
		switch name := plainName(className(metric)); {
		case among(name, "precision recall auc topkcategoricalaccuracy"):
			metrics.items = append(metrics.items, d.plain(metric, "a metric", n))
			section.set("metrics", metrics)
		case !among(name, "acc accuracy categoricalaccuracy sparsecategoricalaccuracy binaryaccuracy"):
			d.note(n, "the metric %s is left out; it does not change training", className(metric))
		}
	}
	d.refuseRest(args.without("optimizer", "loss", "metrics", "run_eagerly", "jit_compile", "steps_per_execution"), n)
}
