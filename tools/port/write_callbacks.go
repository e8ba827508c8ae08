package port

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
)

func (d *draft) callbacks(f *fit) *list {
	ported, checkpoints := &list{}, 0
	stated, known := itemsOf(f.args.or("callbacks", &list{}))
	if !known || len(stated) > maxItems/10 {
		stated = []value{f.args.get("callbacks")}
	}
	for _, item := range stated {
		callback, ok := item.(*object)
		if ok && among(callback.class, "History ProgbarLogger") {
			continue
		} else if onlyObserves(item) {
			d.note(originOf(item, f.origin), "this callback is left out; it does not change training")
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
			if checkpoints++; checkpoints > 1 {
				args.set("filepath", fmt.Sprintf("checkpoints/model-%d.h5", checkpoints))
			}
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

// hasCallback reports whether a fit may have a callback of one of some classes.
func (f *fit) hasCallback(classes string) bool {
	stated, known := itemsOf(f.args.or("callbacks", &list{}))
	return !known || slices.ContainsFunc(stated, func(v value) bool { return among(className(v), classes) })
}
