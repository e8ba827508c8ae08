package port

import (
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/port/internal/python"
)

// className returns the name of a loss or a metric, given as text, a function or an object.
func className(v python.Value) string {
	if only, _ := python.ItemsOf(v); len(only) == 1 {
		v = only[0]
	}
	switch v := v.(type) {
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
