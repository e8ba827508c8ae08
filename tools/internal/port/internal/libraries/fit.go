package libraries

import (
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// compilation is a call of compile, with the layers that were frozen then.
type compilation struct {
	Args   *python.Dict
	Origin *python.Node
	frozen map[*Object]bool
}

// Fit is a call of fit, with the state of the model at that time.
type Fit struct {
	Model                   *Model
	Graph                   []*Tensor
	Compiled                *compilation
	Frozen                  map[*Object]bool
	Args                    *python.Dict
	Train, Validation, Test *Images
	Rates                   []python.Value // for each epoch, under a LearningRateScheduler
	Seed, Epochs            python.Value
	ChannelsFirst           bool
	Doubt                   *python.Node
	Origin                  *python.Node
	Problems, Notes         []python.Remark
}

func (in *tracer) modelMethod(m *Model, name string, c python.Call) python.Value {
	if python.Among(name, "add pop compile") && in.Doubts(m.born) {
		m.problems = append(m.problems, python.Remarkf(c.Origin, "whether this runs depends on %s; check the result", in.Doubt.Origin.Excerpt()))
	}
	switch name {
	case "add":
		m.output = in.tensorOf(in.apply(c.First(), c.Origin, m.output), c.Origin)
		if nested, ok := c.First().(*Model); ok {
			m.problems = append(m.problems, nested.problems[:min(len(nested.problems), maxRemarks)]...)
		}
	case "compile":
		m.compiled, in.compiled = &compilation{c.Named("optimizer loss metrics"), c.Origin, frozenLayers(in.walk(m.output))}, m
	case "fit", "fit_generator":
		return in.fit(m, name, c)
	case "evaluate", "evaluate_generator":
		for _, f := range in.fits {
			if x := in.asImages(c.First(), c.Origin); f.Model == m && x != nil && x.Source != f.Train.Source {
				f.Test = x.copy()
			}
		}
	case "load_weights":
		in.loadWeights(m, c)
	case "save", "save_weights":
		if path, ok := c.First().(string); ok && in.Doubt.Origin == nil {
			in.saved[path] = savedAt{m, len(in.fits)}
		}
	case "pop":
		if last := m.output; last.Layer != nil && last.Layer.Parts == nil && last.via == nil && len(last.Inputs) == 1 {
			m.output = last.Inputs[0]
		} else {
			m.problems = append(m.problems, changedBy(c.Origin))
		}
	case "get_layer":
		args := c.Named("name index")
		if layer := in.savedLayer(m, args.Get("name"), c.Origin); layer != nil {
			return layer
		}
		listed := in.layersOf(m)
		for _, item := range listed.Items {
			if layer, ok := item.(*Object); ok && args.Has("name") && layer.Args.Get("name") == args.Get("name") {
				layer.ByName = true
				return layer
			}
		}
		return in.Item(listed, args.Get("index"), c.Origin)
	case "build":
		if shape, _ := python.ItemsOf(c.First()); len(shape) > 1 && m.input.Shape == nil {
			m.input.Shape = in.ListOf(shape[1:]...)
		}
	default:
		if !python.Among(name, "summary export to_json to_yaml get_config get_weights count_params "+
			"predict predict_classes predict_proba predict_generator predict_on_batch") {
			m.problems = append(m.problems, changedBy(c.Origin))
		}
	}
	return python.Unknown{Origin: c.Origin}
}

func frozenLayers(graph []*Tensor) map[*Object]bool {
	frozen := map[*Object]bool{}
	for _, t := range graph {
		for _, leaf := range t.Leaves() {
			frozen[leaf] = leaf.Frozen
		}
	}
	return frozen
}

// fit records a training, and returns its History.
func (in *tracer) fit(m *Model, name string, c python.Call) python.Value {
	parameters := "x y batch_size epochs verbose callbacks validation_split validation_data shuffle class_weight"
	if name == "fit_generator" {
		parameters = "x steps_per_epoch epochs verbose callbacks validation_data validation_steps class_weight"
	}
	n, args := c.Origin, renamed(c.Named(parameters))
	f := &Fit{Model: m, Graph: in.walk(m.output), Compiled: m.compiled, Args: args, Seed: in.seed, Origin: n}
	f.Frozen, f.Problems, f.Notes = frozenLayers(f.Graph), slices.Concat(in.Problems, m.problems), slices.Clone(in.notes)
	in.Spend(n, len(f.Problems)+len(f.Notes)+len(in.fits))
	if callbacks, ok := python.ItemsOf(args.Get("callbacks")); ok {
		args.Set("callbacks", in.ListOf(slices.Concat(python.Each(callbacks, python.Alternatives)...)...))
	}
	f.Train = in.labelled(args.Get("x"), args.Get("y"), n)
	if pair, _ := python.ItemsOf(args.Get("validation_data")); len(pair) == 2 {
		f.Validation = in.labelled(pair[0], pair[1], n)
	} else if stream := args.Get("validation_data"); stream != nil {
		f.Validation = in.labelled(stream, nil, n)
	} else if share, ok := python.Number(args.Or("validation_split", 0)); !ok {
		f.Train = f.Train.failed(python.OriginOf(args.Get("validation_split"), n))
	} else if share > 0 {
		f.Train, f.Validation = f.Train.part(1-share), f.Train.part(share)
	}
	if f.Doubt = in.Doubt.Origin; in.Doubt.Loop > 0 {
		f.Problems = append(f.Problems, python.Remarkf(n, "this is repeated by %s, and one run is ported; check its epochs and its data", f.Doubt.Excerpt()))
	}
	if m.compiled != nil && !maps.Equal(f.Frozen, m.compiled.frozen) {
		f.Problems = append(f.Problems, python.Remarkf(n, "layers or their freezing changed after compile, which Keras 2 and 3 treat differently; check what trains"))
	}
	in.checkFolds(f)
	in.checkLayers(f)
	first, last := args.Or("initial_epoch", 0), args.Or("epochs", 1)
	if f.Epochs = in.Binary("-", last, first, n); args.Has("epochs") && args.Get("epochs") == nil {
		f.Epochs = python.Unknown{Origin: n}
	}
	done := in.Call(python.External("builtins.range"), python.CallWith(n, first, last))
	f.Rates, f.ChannelsFirst = in.scheduledRates(f, done), in.channelsFirst
	in.fits = append(in.fits, f)
	return &python.Instance{Attributes: python.DictOf("epoch", done), Origin: n}
}

// checkFolds makes sure that a fit in a loop over folds is a cross-validation.
func (in *tracer) checkFolds(f *Fit) {
	switch round := in.round(); {
	case round == nil && f.Train.Folds == 0:
	case round == nil || f.Train.fold != round.fold:
		f.Problems = append(f.Problems, python.Remarkf(f.Origin, "the folds do not choose this fit's images in a way that can be followed; data.folds cross-validates"))
	case f.Model.born < round.since:
		f.Problems = append(f.Problems, python.Remarkf(f.Origin, "one model goes on training through all folds, so it has seen what it is scored on; data.folds starts each afresh"))
	}
}

func (in *tracer) checkLayers(f *Fit) {
	for _, t := range f.Graph {
		if t.Layer != nil && t.Layer.Parts != nil {
			f.Problems = append(f.Problems, t.Layer.Problems...)
			if len(t.Layer.Parts) > 0 && t.Layer.Parts[0].Base != f.Model {
				f.Problems = append(f.Problems, t.Layer.Parts[0].Base.problems...)
			}
		}
		if t.via != nil {
			f.Problems = append(f.Problems, t.via.problems...)
		}
		for _, leaf := range t.Leaves() {
			f.Problems = append(f.Problems, leaf.Problems...)
			weighted := python.Among(leaf.Class, "Dense Conv2D SeparableConv2D DepthwiseConv2D BatchNormalization LayerNormalization PReLU")
			switch {
			case leaf.Frozen:
			case t.via != nil && t.via.frozen:
				f.Problems = append(f.Problems, python.Remarkf(t.Origin, "layers are unfrozen inside a frozen model, which trains them in Keras 3 and not in Keras 2; check what trains"))
			case t.Inference && (leaf.Class == "BatchNormalization" || leaf.Class == "Dropout" && leaf.Base == nil):
				f.Problems = append(f.Problems, python.Remarkf(f.Origin, "a %s trains under training=False; train_batch_norm as false comes nearest", leaf.Class))
			}
			if weighted && leaf.trainedBy != nil && leaf.trainedBy != f.Model {
				f.Problems = append(f.Problems, python.Remarkf(t.Origin, "this layer was already trained in another model; train that first, and name its run as model.from"))
			}
			if !leaf.Frozen {
				leaf.trainedBy = f.Model
			}
		}
		if !in.Spend(f.Origin, len(f.Problems)/16) {
			return
		}
	}
}

// Optimizer returns the class and the arguments of the optimizer.
func (c *compilation) Optimizer() *Object {
	switch stated := c.Args.Or("optimizer", "rmsprop").(type) {
	case *Object:
		return stated
	case string:
		for _, class := range Optimizers {
			if PlainName(class) == PlainName(stated) {
				stated = class
			}
		}
		return &Object{Class: stated, Args: &python.Dict{}, Origin: c.Origin}
	default:
		return opaque(stated, c.Origin)
	}
}

// scheduledRates asks a LearningRateScheduler's function for the rate of each epoch.
func (in *tracer) scheduledRates(f *Fit, epochs python.Value) (rates []python.Value) {
	numbers, _ := python.ItemsOf(epochs)
	callbacks, _ := python.ItemsOf(f.Args.Get("callbacks"))
	for _, callback := range callbacks {
		scheduler, ok := callback.(*Object)
		if !ok || scheduler.Class != "LearningRateScheduler" || f.Compiled == nil {
			continue
		}
		optimizer := f.Compiled.Optimizer()
		rate := optimizer.Args.Or("learning_rate", map[bool]python.Value{true: 0.01, false: 0.001}[optimizer.Class == "SGD"])
		for _, epoch := range numbers {
			rate = in.Call(scheduler.Args.Get("schedule"), python.CallWith(scheduler.Origin, epoch, rate))
			rates = append(rates, rate)
		}
	}
	return rates
}

// unknownMethod takes an unknown value for a model once it is compiled or fitted as one, so that the rest is still ported.
func (in *tracer) unknownMethod(m python.Method, c python.Call) (python.Value, bool) {
	origin, args := python.OriginOf(m.Receiver, c.Origin), c.Keywords
	fits := python.Among(m.Name, "fit fit_generator") && (args.Has("epochs") || args.Has("nb_epoch") || in.unknownModels[origin] != nil)
	if python.Among(m.Name, "set_weights load_weights assign") {
		in.Unfollowed(c.Origin)
	}
	if !fits && (m.Name != "compile" || !args.Has("loss")) {
		return nil, false
	}
	if in.unknownModels[origin] == nil {
		stands := in.newModel(origin)
		stands.output, in.unknownModels[origin] = in.tensorOf(m.Receiver, c.Origin), stands
	}
	return in.modelMethod(in.unknownModels[origin], m.Name, c), true
}

var Optimizers = []string{"SGD", "Adam", "AdamW", "RMSprop", "Muon"}
