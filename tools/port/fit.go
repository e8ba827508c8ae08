package port

import (
	"maps"
	"slices"
)

// compilation is a call of compile, with the layers that were frozen then.
type compilation struct {
	args   *dict
	origin *node
	frozen map[*object]bool
}

// fit is a call of fit, with the state of the model at that time.
type fit struct {
	model                   *model
	graph                   []*tensor
	compiled                *compilation
	frozen                  map[*object]bool
	args                    *dict
	train, validation, test *images
	rates                   []value // for each epoch, under a LearningRateScheduler
	seed, epochs            value
	channelsFirst           bool
	doubt                   *node
	origin                  *node
	problems, notes         []remark
}

func (in *interpreter) modelMethod(m *model, name string, c call) value {
	if among(name, "add pop compile") && in.doubts(m.born) {
		m.problems = append(m.problems, remarkf(c.origin, "whether this runs depends on %s; check the result", in.doubt.origin.excerpt()))
	}
	switch name {
	case "add":
		m.output = in.tensorOf(in.apply(c.first(), c.origin, m.output), c.origin)
		if nested, ok := c.first().(*model); ok {
			m.problems = append(m.problems, nested.problems[:min(len(nested.problems), maxRemarks)]...)
		}
	case "compile":
		m.compiled, in.compiled = &compilation{c.named("optimizer loss metrics"), c.origin, frozenLayers(in.walk(m.output))}, m
	case "fit", "fit_generator":
		return in.fit(m, name, c)
	case "evaluate", "evaluate_generator":
		for _, f := range in.fits {
			if x := in.asImages(c.first(), c.origin); f.model == m && x != nil && x.source != f.train.source {
				f.test = x.copy()
			}
		}
	case "load_weights":
		in.loadWeights(m, c)
	case "save", "save_weights":
		if path, ok := c.first().(string); ok && in.doubt.origin == nil {
			in.saved[path] = savedAt{m, len(in.fits)}
		}
	case "pop":
		if last := m.output; last.layer != nil && last.layer.parts == nil && last.via == nil && len(last.inputs) == 1 {
			m.output = last.inputs[0]
		} else {
			m.problems = append(m.problems, changedBy(c.origin))
		}
	case "get_layer":
		args := c.named("name index")
		if layer := in.savedLayer(m, args.get("name"), c.origin); layer != nil {
			return layer
		}
		listed := in.layersOf(m)
		for _, item := range listed.items {
			if layer, ok := item.(*object); ok && args.has("name") && layer.args.get("name") == args.get("name") {
				return layer
			}
		}
		return in.item(listed, args.get("index"), c.origin)
	case "build":
		if shape, _ := itemsOf(c.first()); len(shape) > 1 && m.input.shape == nil {
			m.input.shape = in.listOf(shape[1:]...)
		}
	default:
		if !among(name, "summary export to_json to_yaml get_config get_weights count_params "+
			"predict predict_classes predict_proba predict_generator predict_on_batch") {
			m.problems = append(m.problems, changedBy(c.origin))
		}
	}
	return unknown{c.origin}
}

func frozenLayers(graph []*tensor) map[*object]bool {
	frozen := map[*object]bool{}
	for _, t := range graph {
		for _, leaf := range t.leaves() {
			frozen[leaf] = leaf.frozen
		}
	}
	return frozen
}

// fit records a training, and returns its History.
func (in *interpreter) fit(m *model, name string, c call) value {
	parameters := "x y batch_size epochs verbose callbacks validation_split validation_data shuffle class_weight"
	if name == "fit_generator" {
		parameters = "x steps_per_epoch epochs verbose callbacks validation_data validation_steps class_weight"
	}
	n, args := c.origin, renamed(c.named(parameters))
	f := &fit{model: m, graph: in.walk(m.output), compiled: m.compiled, args: args, seed: in.seed, origin: n}
	f.frozen, f.problems, f.notes = frozenLayers(f.graph), slices.Concat(in.problems, m.problems), slices.Clone(in.notes)
	in.spend(n, len(f.problems)+len(f.notes)+len(in.fits))
	if callbacks, ok := itemsOf(args.get("callbacks")); ok {
		flat := in.listOf()
		for _, callback := range callbacks {
			in.extend(flat, alternatives(callback)...)
		}
		args.set("callbacks", flat)
	}
	f.train = in.labelled(args.get("x"), args.get("y"), n)
	if pair, _ := itemsOf(args.get("validation_data")); len(pair) == 2 {
		f.validation = in.labelled(pair[0], pair[1], n)
	} else if stream := args.get("validation_data"); stream != nil {
		f.validation = in.labelled(stream, nil, n)
	} else if share, ok := number(args.or("validation_split", 0)); !ok {
		f.train = f.train.failed(originOf(args.get("validation_split"), n))
	} else if share > 0 {
		f.train, f.validation = f.train.part(1-share), f.train.part(share)
	}
	if f.doubt = in.doubt.origin; in.doubt.loop > 0 {
		f.problems = append(f.problems, remarkf(n, "this is repeated by %s, and one run is ported; check its epochs and its data", f.doubt.excerpt()))
	}
	if m.compiled != nil && !maps.Equal(f.frozen, m.compiled.frozen) {
		f.problems = append(f.problems, remarkf(n, "layers or their freezing changed after compile, which Keras 2 and 3 treat differently; check what trains"))
	}
	in.checkFolds(f)
	in.checkLayers(f)
	first, last := args.or("initial_epoch", 0), args.or("epochs", 1)
	if f.epochs = in.binary("-", last, first, n); args.has("epochs") && args.get("epochs") == nil {
		f.epochs = unknown{n}
	}
	done := in.numbers(call{[]value{first, last}, &dict{}, n})
	f.rates, f.channelsFirst = in.scheduledRates(f, done), in.channelsFirst
	in.fits = append(in.fits, f)
	return &instance{attributes: dictOf("epoch", done), origin: n}
}

// checkFolds makes sure that a fit in a loop over folds is a cross-validation.
func (in *interpreter) checkFolds(f *fit) {
	switch round := in.doubt.fold; {
	case round == nil && f.train.folds == 0:
	case round == nil || f.train.fold != round.fold:
		f.problems = append(f.problems, remarkf(f.origin, "the folds do not choose this fit's images in a way that can be followed; data.folds cross-validates"))
	case f.model.born < round.since:
		f.problems = append(f.problems, remarkf(f.origin, "one model goes on training through all folds, so it has seen what it is scored on; data.folds starts each afresh"))
	}
}

func (in *interpreter) checkLayers(f *fit) {
	for _, t := range f.graph {
		if t.layer != nil && t.layer.parts != nil {
			f.problems = append(f.problems, t.layer.problems...)
			if len(t.layer.parts) > 0 && t.layer.parts[0].base != f.model {
				f.problems = append(f.problems, t.layer.parts[0].base.problems...)
			}
		}
		if t.via != nil {
			f.problems = append(f.problems, t.via.problems...)
		}
		for _, leaf := range t.leaves() {
			f.problems = append(f.problems, leaf.problems...)
			weighted := among(leaf.class, "Dense Conv2D SeparableConv2D DepthwiseConv2D BatchNormalization LayerNormalization PReLU")
			switch {
			case leaf.frozen:
			case t.via != nil && t.via.frozen:
				f.problems = append(f.problems, remarkf(t.origin, "layers are unfrozen inside a frozen model, which trains them in Keras 3 and not in Keras 2; check what trains"))
			case t.inference && (leaf.class == "BatchNormalization" || leaf.class == "Dropout"):
				f.problems = append(f.problems, remarkf(f.origin, "a %s trains under training=False; train_batch_norm as false comes nearest", leaf.class))
			}
			if weighted && leaf.trainedBy != nil && leaf.trainedBy != f.model {
				f.problems = append(f.problems, remarkf(t.origin, "this layer was already trained in another model; train that first, and name its run as model.from"))
			}
			if !leaf.frozen {
				leaf.trainedBy = f.model
			}
		}
		if !in.spend(f.origin, len(f.problems)/16) {
			return
		}
	}
}

// optimizer returns the class and the arguments of the optimizer.
func (c *compilation) optimizer() *object {
	switch stated := c.args.or("optimizer", "rmsprop").(type) {
	case *object:
		return stated
	case string:
		for _, class := range optimizers {
			if plainName(class) == plainName(stated) {
				stated = class
			}
		}
		return &object{class: stated, args: &dict{}, origin: c.origin}
	default:
		return opaque(stated, c.origin)
	}
}

// scheduledRates asks a LearningRateScheduler's function for the rate of each epoch.
func (in *interpreter) scheduledRates(f *fit, epochs value) (rates []value) {
	numbers, _ := itemsOf(epochs)
	callbacks, _ := itemsOf(f.args.get("callbacks"))
	for _, callback := range callbacks {
		scheduler, ok := callback.(*object)
		if !ok || scheduler.class != "LearningRateScheduler" || f.compiled == nil {
			continue
		}
		optimizer := f.compiled.optimizer()
		rate := optimizer.args.or("learning_rate", map[bool]value{true: 0.01, false: 0.001}[optimizer.class == "SGD"])
		for _, epoch := range numbers {
			rate = in.call(scheduler.args.get("schedule"), call{[]value{epoch, rate}, &dict{}, scheduler.origin})
			rates = append(rates, rate)
		}
	}
	return rates
}

// unknownMethod takes an unknown value for a model once it is compiled or fitted as one, so that the rest is still ported.
func (in *interpreter) unknownMethod(m method, c call) (value, bool) {
	origin, args := originOf(m.receiver, c.origin), c.keywords
	fits := among(m.name, "fit fit_generator") && (args.has("epochs") || args.has("nb_epoch") || in.unknownModels[origin] != nil)
	if among(m.name, "set_weights load_weights assign") {
		in.unfollowed(c.origin)
	}
	if !fits && (m.name != "compile" || !args.has("loss")) {
		return nil, false
	}
	if in.unknownModels[origin] == nil {
		stands := in.newModel(origin)
		stands.output, in.unknownModels[origin] = in.tensorOf(m.receiver, c.origin), stands
	}
	return in.modelMethod(in.unknownModels[origin], m.name, c), true
}
