package port

import "regexp"

// savedClass is the class of the layer that stands for a loaded model.
const savedClass = "load_model"

// savedAt is a model that the script saved, and the number of fits until then.
type savedAt struct {
	model *model
	fits  int
}

var (
	loading = regexp.MustCompile(`(?m)^[^#\n]*\b(load_model|load_weights|model_from_json)\(`)
	fitting = regexp.MustCompile(`(?m)^[^#\n]*\.fit(_generator)?\(`)
)

func loadsModel(n *node) bool { return loading.MatchString(n.text) }

func trains(n *node) bool { return fitting.MatchString(n.text) }

func (in *interpreter) firstRun(n *node) {
	in.note(n, "where it finds a saved model, the script goes on from that; this is its first run, and `train --resume` or model.from goes on")
}

// stillSaved returns the model that the script saved at a path, if nothing was trained since.
func (in *interpreter) stillSaved(path value) *model {
	text, _ := path.(string)
	if saved := in.saved[text]; saved.fits == len(in.fits) {
		return saved.model
	}
	return nil
}

// loadModel makes m the model in a file. Its layers are known only as a whole, or by name.
func (in *interpreter) loadModel(function string, m *model, c call) *model {
	if own := in.stillSaved(c.first()); own != nil && function == savedClass {
		return own
	}
	base := &object{class: savedClass, args: dictOf("from", c.first()), origin: c.origin, born: in.steps}
	base.parts = []*object{{class: "Dense", args: &dict{}, origin: c.origin, born: in.steps, base: m}}
	if m.output = (&tensor{layer: base, inputs: []*tensor{m.input}, origin: c.origin}); function != savedClass {
		base.args.set("from", placeholder)
		base.problems = []remark{remarkf(c.origin, "name this JSON file as model.architecture, and its weights as model.from")}
	}
	return m
}

// savedLayer returns the layer of a loaded model that has a name, or nil if m is not one.
func (in *interpreter) savedLayer(m *model, name value, n *node) *object {
	base := m.output.layer
	if base == nil || base.class != savedClass || name == nil {
		return nil
	}
	layer := *base.parts[0]
	layer.args, layer.origin = dictOf("name", name), n
	base.parts = append(base.parts, &layer)
	return &layer
}

// loadWeights follows load_weights where a config can say it: for an application that is still by itself.
func (in *interpreter) loadWeights(m *model, c call) {
	base := m.output.layer
	switch _, named := c.first().(string); {
	case in.stillSaved(c.first()) == m:
	case named && len(c.positional)+len(c.keywords.keys) == 1 && !in.doubts(m.born) && m.compiled == nil &&
		base != nil && base.origin == m.origin && base.parts != nil && base.class != savedClass:
		base.args.set("weights", c.first())
	default:
		m.problems = append(m.problems, remarkf(c.origin, "%s sets the weights; to start from them, name them as model.from in a second config, "+
			"and this one as its model.architecture", c.origin.excerpt()))
	}
}
