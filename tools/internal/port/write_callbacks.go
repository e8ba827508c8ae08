package port

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

func (d *draft) callbacks(f *libraries.Fit) *python.List {
	ported, checkpoints := &python.List{}, 0
	stated, known := python.ItemsOf(f.Args.Or("callbacks", &python.List{}))
	if !known || len(stated) > python.MaxItems/10 {
		stated = []python.Value{f.Args.Get("callbacks")}
	}
	for _, item := range stated {
		callback, ok := item.(*libraries.Object)
		if ok && python.Among(callback.Class, "History ProgbarLogger") {
			continue
		} else if libraries.OnlyObserves(item) {
			d.note(python.OriginOf(item, f.Origin), "this callback is left out; it does not change training")
			continue
		}
		if !ok || !python.Among(callback.Class, "EarlyStopping ReduceLROnPlateau LearningRateScheduler ModelCheckpoint CSVLogger TensorBoard TerminateOnNaN") {
			origin := python.OriginOf(item, f.Origin)
			if ok {
				origin = callback.Origin
			}
			d.problem(origin, "the callback %s cannot be ported; do without it, or write it in Go", origin.Excerpt())
			continue
		}
		args, n := callback.Args.Without("verbose"), callback.Origin
		d.problems = append(d.problems, callback.Problems...)
		switch callback.Class {
		case "LearningRateScheduler":
			if args = d.schedule(f, n); args == nil {
				continue
			}
		case "TensorBoard":
			args = python.DictOf("histogram_freq", args.Get("histogram_freq"))
		case "ModelCheckpoint":
			d.note(n, "the checkpoint is a whole model, in the run folder")
			args = args.Without("filepath", "save_weights_only", "period", "save_freq")
			if checkpoints++; checkpoints > 1 {
				args.Set("filepath", fmt.Sprintf("checkpoints/model-%d.h5", checkpoints))
			}
		case "CSVLogger":
			name, _ := args.Get("filename").(string)
			if name = path.Base(name); name == "." || name == "history.csv" {
				name = "log.csv"
			}
			args = python.DictOf("filename", name, "separator", args.Get("separator"))
		case "ReduceLROnPlateau":
			if args.Set("min_delta", args.Or("min_delta", args.Get("epsilon"))); len(f.Rates) > 0 {
				d.problem(n, "two callbacks set the learning rate; keep one")
			}
			args = args.Without("epsilon")
		}
		if python.Among(callback.Class, "EarlyStopping ReduceLROnPlateau ModelCheckpoint") && !d.monitor(args, callback) {
			continue
		}
		ported.Items = append(ported.Items, d.spec(callback.Class, args, n))
	}
	return ported
}

// monitor gives a callback's monitor today's name, and reports whether the callback is kept.
func (d *draft) monitor(args *python.Dict, callback *libraries.Object) bool {
	name := className(args.Or("monitor", "val_loss"))
	measure, validates := strings.CutPrefix(name, "val_")
	if python.Among(measure, "acc categorical_accuracy sparse_categorical_accuracy binary_accuracy") {
		args.Set("monitor", strings.TrimSuffix(name, measure)+"accuracy")
	}
	if data := d.section("data"); !validates || data.Has("validation") || data.Has("validation_split") {
		return true
	} else if callback.Class == "ModelCheckpoint" {
		d.note(callback.Origin, "ModelCheckpoint is left out, as there is no validation split to watch")
		return false
	}
	d.problem(callback.Origin, "%s watches %s; state a data.validation_split for it", callback.Class, name)
	return true
}

// schedule writes the rate of each epoch as a factor at even intervals if it is one, and as a table otherwise.
func (d *draft) schedule(f *libraries.Fit, n *python.Node) *python.Dict {
	table := &python.Dict{}
	var previous, factor float64
	every, even := 0, true
	for epoch, v := range f.Rates {
		rate, known := python.Number(v)
		if !known {
			table.Set(epoch, v)
			return python.DictOf("schedule", table)
		}
		changed := epoch > 0 && rate != previous
		if changed && every == 0 {
			every, factor = epoch, rate/previous
		}
		if changed {
			table.Set(epoch, rate)
		}
		if every > 0 && (changed != (epoch%every == 0) || changed && math.Abs(rate/previous/factor-1) > tolerance) {
			even = false
		}
		previous = rate
	}
	switch {
	case len(f.Rates) == 0:
		return python.DictOf("schedule", python.Unknown{Origin: n})
	case len(table.Keys) == 0:
		return nil
	case even && len(table.Keys) > 1:
		return python.DictOf("factor", factor, "every", every)
	}
	return python.DictOf("schedule", table)
}

// hasCallback reports whether a fit may have a callback of one of some classes.
func hasCallback(f *libraries.Fit, classes string) bool {
	stated, known := python.ItemsOf(f.Args.Or("callbacks", &python.List{}))
	return !known || slices.ContainsFunc(stated, func(v python.Value) bool { return python.Among(className(v), classes) })
}
