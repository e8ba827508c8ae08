package libraries

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

func (in *tracer) application(name string, c python.Call) python.Value {
	args := c.Named(applications.Describe(name).Positional)
	m := in.newModel(c.Origin)
	m.input.Shape = args.Get("input_shape")
	if given := args.Get("input_tensor"); given != nil {
		m.input = in.tensorOf(given, c.Origin)
	}
	base := &Object{Class: name, Args: args.Without("input_tensor"), Origin: c.Origin, born: in.Steps}
	m.output = &Tensor{Layer: base, Inputs: []*Tensor{m.input}, Origin: c.Origin}
	built, err := Architecture(base)
	if err != nil || !in.Spend(c.Origin, python.MaxSteps/200*(1+len(built.Nodes)/200)) {
		return python.Unknown{Origin: c.Origin}
	}
	base.isStack = len(built.Bottlenecks()) == len(built.Nodes)
	add := func(class, name string) {
		base.Parts = append(base.Parts, &Object{Class: class, Args: python.DictOf("name", name), Origin: c.Origin, born: in.Steps, Base: m})
	}
	for i, node := range built.InKerasOrder() {
		// Where Keras lists other layers than these, gaps make the list longer than any Keras' is. So a
		// slice that takes only some layers there does here too, which is then reported.
		if i > 0 && applications.Describe(name).StandIns {
			add("Identity", "")
		}
		add(node.Class, node.Name)
	}
	if args.Get("pooling") != nil && !python.IsOn(args.Or("include_top", true)) {
		add("GlobalPooling", "")
	}
	return m
}

// Architecture returns an application's layers, whose names and order do not depend on the size of its input.
func Architecture(base *Object) (*layers.Model, error) {
	args := config.Args{"weights": "none", "include_top": python.IsOn(base.Args.Or("include_top", true))}
	isImageNet := !base.Args.Has("weights") || base.Args.Get("weights") == "imagenet"
	if isImageNet && applications.Describe(base.Class).KerasFile != nil {
		args["weights"] = "imagenet" // which gives EfficientNet a further layer; nothing is downloaded
	}
	for key := range strings.FieldsSeq("alpha minimalistic include_preprocessing dropout_rate drop_connect_rate") {
		if value := base.Args.Get(key); value != nil && python.IsScalar(value) {
			args[key] = value
		}
	}
	cfg := config.Default()
	cfg.Preprocess.TargetSize = [2]int{224, 224}
	cfg.Model.Layers = []config.Spec{config.Named(base.Class, args)}
	built, err := savedmodels.Build(context.Background(), cfg)
	if err != nil {
		return nil, err
	}
	return built.Model, nil
}

// SavedClass is the class of the layer that stands for a loaded model.
const SavedClass = "load_model"

// savedAt is a model that the script saved, and the number of fits until then.
type savedAt struct {
	model *Model
	fits  int
}

var (
	loading = regexp.MustCompile(`(?m)^[^#\n]*\b(load_model|load_weights|model_from_json)\(`)
	givesUp = regexp.MustCompile(`\b(raise|exit|quit)\b`)
	fitting = regexp.MustCompile(`(?m)^[^#\n]*\.fit(_generator)?\(`)
)

func loadsModel(n *python.Node) bool { return loading.MatchString(n.Text) }

func trains(n *python.Node) bool { return fitting.MatchString(n.Text) }

func (in *tracer) firstRun(n *python.Node) {
	in.note(n, "where it finds a saved model, the script goes on from that; this is its first run, and `train --resume` or model.from goes on")
}

// stillSaved returns the model that the script saved at a path, if nothing was trained since.
func (in *tracer) stillSaved(path python.Value) *Model {
	text, _ := path.(string)
	if saved := in.saved[text]; saved.fits == len(in.fits) {
		return saved.model
	}
	return nil
}

// loadModel makes m the model in a file. Its layers are known only as a whole, or by name.
func (in *tracer) loadModel(function string, m *Model, c python.Call) *Model {
	if own := in.stillSaved(c.First()); own != nil && function == SavedClass {
		return own
	}
	base := &Object{Class: SavedClass, Args: python.DictOf("from", c.First()), Origin: c.Origin, born: in.Steps}
	base.Parts = []*Object{{Class: "Dense", Args: &python.Dict{}, Origin: c.Origin, born: in.Steps, Base: m}}
	if m.output = (&Tensor{Layer: base, Inputs: []*Tensor{m.input}, Origin: c.Origin}); function != SavedClass {
		base.Args.Set("from", Placeholder)
		base.Problems = []python.Remark{python.Remarkf(c.Origin, "name this JSON file as model.architecture, and its weights as model.from")}
	}
	return m
}

// savedLayer returns the layer of a loaded model that has a name, or nil if m is not one.
func (in *tracer) savedLayer(m *Model, name python.Value, n *python.Node) *Object {
	base := m.output.Layer
	if base == nil || base.Class != SavedClass || name == nil {
		return nil
	}
	layer := *base.Parts[0]
	layer.Args, layer.Origin = python.DictOf("name", name), n
	base.Parts = append(base.Parts, &layer)
	return &layer
}

// loadWeights follows load_weights where a config can say it: for an application that is still by itself.
func (in *tracer) loadWeights(m *Model, c python.Call) {
	base := m.output.Layer
	switch _, named := c.First().(string); {
	case in.stillSaved(c.First()) == m:
	case named && c.Count() == 1 && !in.Doubts(m.born) && m.compiled == nil &&
		base != nil && base.Origin == m.Origin && base.Parts != nil && base.Class != SavedClass:
		base.Args.Set("weights", c.First())
	default:
		m.problems = append(m.problems, python.Remarkf(c.Origin, "%s sets the weights; to start from them, name them as model.from in a second config, "+
			"and this one as its model.architecture", c.Origin.Excerpt()))
	}
}

// FailsAt finds the loading of an earlier run, where the handler goes on without it.
func (in *tracer) FailsAt(body, handler *python.Node) int {
	at := slices.IndexFunc(body.Children, loadsModel)
	if at < 0 || trains(body) || givesUp.MatchString(handler.Text) {
		return -1
	}
	in.firstRun(body.Children[at])
	return at
}

// Settle decides a test of whether a file exists. An earlier run is taken to be absent; any other file is looked for.
func (in *tracer) Settle(test python.FileTest, consequence *python.Node, others []*python.Node) (holds, known bool) {
	ifPresent := others
	if !test.Negated {
		ifPresent = []*python.Node{consequence}
	}
	if at := slices.IndexFunc(ifPresent, loadsModel); at >= 0 && (test.Negated && trains(consequence) || !trains(ifPresent[at]) ||
		slices.ContainsFunc(others, trains)) {
		in.firstRun(test.Origin)
		in.around.earlierRuns[test.Path] = true
		return test.Negated, true
	} else if test.Path != "" && in.around.earlierRuns[test.Path] {
		return test.Negated, true
	}
	return !test.Negated, test.Path != "" && in.Spend(test.Origin, python.StepsPerLookUp) && in.around.Exists(test.Path)
}
