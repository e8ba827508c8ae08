package port

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/savedmodels/keras"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// tensor is a layer's output, or a model's input.
type tensor struct {
	layer     *object // nil for an input
	inputs    []*tensor
	shape     value   // of an input
	cut       *object // the part of an application that it ends at
	via       *model  // the nested model that the layer belongs to
	inference bool    // called with training=False
	origin    *node
}

type model struct {
	name          string
	input, output *tensor
	origin        *node
	born          int
	frozen        bool
	compiled      *compilation
	problems      []remark
}

func (in *interpreter) input(shape value, n *node) *tensor { return &tensor{shape: shape, origin: n} }

func (in *interpreter) newModel(n *node) *model {
	input := in.input(nil, n)
	return &model{input: input, output: input, origin: n, born: in.steps}
}

// walk lists a tensor and all that it depends on, each after its inputs.
func (in *interpreter) walk(output *tensor) (order []*tensor) {
	seen := map[*tensor]bool{}
	var visit func(t *tensor)
	visit = func(t *tensor) {
		if !seen[t] && in.spend(t.origin, 1+len(t.leaves())/16) {
			seen[t] = true
			for _, input := range t.inputs {
				visit(input)
			}
			order = append(order, t)
		}
	}
	visit(output)
	return order
}

// leaves returns the layers that a tensor stands for.
func (t *tensor) leaves() []*object {
	switch {
	case t.layer == nil:
		return nil
	case t.layer.parts == nil:
		return []*object{t.layer}
	case t.cut != nil:
		return t.layer.parts[:slices.Index(t.layer.parts, t.cut)+1]
	}
	return t.layer.parts
}

// opaque stands for a layer that could not be followed.
func opaque(v value, n *node) *object {
	origin := originOf(v, n)
	problem := remarkf(origin, "%s cannot be followed; put the layers that it stands for in its place", origin.excerpt())
	return &object{class: placeholder, args: &dict{}, origin: origin, problems: []remark{problem}}
}

func (in *interpreter) applyCall(layer value, c call) value {
	if x, ok := c.first().(*images); ok {
		return in.applyToImages(layer, x, c.origin)
	}
	arguments, several := itemsOf(c.first())
	if !several {
		arguments = []value{c.first()}
	}
	var inputs []*tensor
	for _, argument := range arguments {
		inputs = append(inputs, in.tensorOf(argument, c.origin))
	}
	if len(inputs) == 0 {
		return unknown{c.origin}
	}
	result := in.apply(layer, c.origin, inputs...)
	if training := c.keywords.get("training"); training != nil {
		for _, t := range in.walk(in.tensorOf(result, c.origin)) {
			if t.layer == layer || t.via == layer {
				if t.inference = true; training != false {
					t.layer.problems = append(t.layer.problems, remarkf(c.origin, "a layer cannot be held in training mode; do without it"))
				}
			}
		}
	}
	return result
}

func (in *interpreter) tensorOf(v value, n *node) *tensor {
	if t, ok := v.(*tensor); ok {
		return t
	}
	return &tensor{layer: opaque(v, n), inputs: []*tensor{in.input(nil, n)}, origin: n}
}

func (in *interpreter) applyToImages(layer value, x *images, n *node) *images {
	for _, t := range in.walk(in.tensorOf(in.apply(layer, n, in.input(nil, n)), n)) {
		switch {
		case t.layer == nil:
		case t.layer.class == "Rescaling":
			x = x.arithmetic("*", t.layer.args.get("scale"), n).arithmetic("+", t.layer.args.or("offset", 0), n)
		case strings.HasPrefix(t.layer.class, "Random") && len(x.layers) < maxRemarks:
			x = x.copy()
			x.layers = append(x.layers, t.layer)
		default:
			x = x.failed(n)
		}
	}
	return x
}

func (in *interpreter) apply(layer value, n *node, inputs ...*tensor) value {
	switch layer := layer.(type) {
	case *tensor: // an Input among a Sequential's layers
		if inputs[0].layer == nil && layer.layer == nil {
			inputs[0].shape = layer.shape
			return inputs[0]
		}
	case *model:
		return in.replay(layer, inputs[0], func(t *tensor) { t.via = layer })
	case *object:
		if inputs[0].layer == nil && inputs[0].shape == nil {
			inputs[0].shape = layer.args.or("input_shape", layer.args.get("shape"))
		}
		switch {
		case layer.class == "InputLayer":
			return inputs[0]
		case layer.class == "Lambda":
			return in.tensorOf(in.callLambda(layer, inputs[0]), layer.origin)
		case layer.base == nil:
			return &tensor{layer: layer, inputs: inputs, origin: n}
		}
		// An application that is copied layer by layer.
		base, previous := layer.base.output.layer, inputs[0]
		if at := slices.Index(base.parts, layer); at == 1 && strings.HasPrefix(base.class, "VGG") {
			return &tensor{layer: base, inputs: inputs, cut: layer, origin: n}
		} else if at > 1 && previous.layer == base && previous.cut == base.parts[at-1] && strings.HasPrefix(base.class, "VGG") {
			return &tensor{layer: base, inputs: previous.inputs, cut: layer, origin: n}
		}
	}
	return &tensor{layer: opaque(layer, n), inputs: inputs, origin: n}
}

func (in *interpreter) callLambda(layer *object, input *tensor) value {
	if _, isLayer := layer.args.get("function").(*object); isLayer {
		return nil
	}
	return in.call(layer.args.get("function"), call{[]value{input}, &dict{}, layer.origin})
}

// replay repeats a model's layers on another input.
func (in *interpreter) replay(m *model, input *tensor, adjust func(*tensor)) *tensor {
	copies := map[*tensor]*tensor{}
	for _, t := range in.walk(m.output) {
		if t.layer == nil {
			if copies[t] = input; input.layer == nil && input.shape == nil {
				input.shape = t.shape
			}
			continue
		}
		repeated := *t
		repeated.inputs = nil
		for _, before := range t.inputs {
			repeated.inputs = append(repeated.inputs, cmp.Or(copies[before], input))
		}
		adjust(&repeated)
		copies[t] = &repeated
	}
	return cmp.Or(copies[m.output], input)
}

func (in *interpreter) tensorArithmetic(operator string, t *tensor, operand value, n *node) value {
	if other, ok := operand.(*tensor); ok && operator == "+" {
		return in.apply(&object{class: "Add", args: &dict{}, origin: n}, n, t, other)
	}
	if x := in.newImages(source{}).arithmetic(operator, operand, n); x.problems == nil {
		return in.apply(&object{class: "Rescaling", args: dictOf("scale", x.scale, "offset", x.offset), origin: n}, n, t)
	}
	return unknown{n}
}

func (in *interpreter) makeModel(name string, c call) value {
	m := in.newModel(c.origin)
	switch name {
	case "Sequential":
		if listed := c.named("layers").get("layers"); listed != nil {
			items, known := itemsOf(listed)
			if !known {
				items = []value{listed}
			}
			for _, layer := range items {
				m.output = in.tensorOf(in.apply(layer, c.origin, m.output), c.origin)
			}
		}
	case "Model":
		args := renamed(c.named("inputs outputs"))
		only := func(key string) *tensor {
			if items, _ := itemsOf(args.get(key)); len(items) == 1 {
				return in.tensorOf(items[0], c.origin)
			}
			return in.tensorOf(args.get(key), c.origin)
		}
		if m.input, m.output = only("inputs"), only("outputs"); m.input.layer != nil {
			m.problems = []remark{remarkf(c.origin, "a model takes one image, from an Input; check its first layers")}
		}
	case "clone_model":
		original, ok := c.first().(*model)
		if !ok || len(c.positional)+len(c.keywords.keys) > 1 {
			return unknown{c.origin}
		}
		m.output = in.replay(original, m.input, func(t *tensor) {
			fresh := *t.layer
			if fresh.trainedBy = nil; fresh.parts != nil {
				fresh.problems = []remark{remarkf(c.origin, "clone_model drops the base's weights; state weights as none, or keep them")}
			}
			t.layer = &fresh
		})
	default:
		m.output = in.tensorOf(unknown{c.origin}, c.origin)
		m.output.layer.problems = []remark{remarkf(c.origin, "the model is loaded by %s; name its file as model.from, in place of this layer", c.origin.excerpt())}
	}
	return m
}

func (in *interpreter) application(name string, c call) value {
	args := c.named("include_top weights input_tensor input_shape pooling classes")
	if name == "MobileNetV2" {
		args = c.named("input_shape alpha include_top weights")
	}
	m := in.newModel(c.origin)
	m.input.shape = args.get("input_shape")
	if given := args.get("input_tensor"); given != nil {
		m.input = in.tensorOf(given, c.origin)
	}
	base := &object{class: name, args: args.without("input_tensor"), origin: c.origin, born: in.steps}
	m.output = &tensor{layer: base, inputs: []*tensor{m.input}, origin: c.origin}
	built, err := architecture(base)
	if err != nil || !in.spend(c.origin, maxSteps/200) {
		return unknown{c.origin}
	}
	// Slices of layers count in Keras' order, which is that of its JSON.
	var listed struct {
		Config struct{ Layers []struct{ Name string } }
	}
	if text, err := keras.ArchitectureJSON(built); err != nil || json.Unmarshal(text, &listed) != nil {
		return unknown{c.origin}
	}
	add := func(class, name string) {
		base.parts = append(base.parts, &object{class: class, args: dictOf("name", name), origin: c.origin, born: in.steps, base: m})
	}
	for _, layer := range listed.Config.Layers {
		if node := built.Node(layer.Name); node != nil {
			add(node.Class, node.Name)
		}
	}
	if args.get("pooling") != nil && !isOn(args.or("include_top", true)) {
		add("GlobalPooling", "")
	}
	return m
}

// architecture returns an application's layers, whose names and order do not depend on the size of its input.
func architecture(base *object) (*layers.Model, error) {
	var options applications.Options
	if isOn(base.args.or("include_top", true)) {
		options.Classes = 1000
	}
	return applications.New(base.class, layers.Shape{224, 224, 3}, options)
}

// layersOf is a model's layers attribute, in which a nested model is one layer.
func (in *interpreter) layersOf(m *model) *list {
	listed := in.listOf()
	for _, t := range in.walk(m.output) {
		switch {
		case t.via != nil:
			if !slices.Contains(listed.items, value(t.via)) {
				in.extend(listed, t.via)
			}
		case t.layer == nil && t.origin != m.origin && (m.output.layer == nil || !in.startsWithBase(m)):
			in.extend(listed, &object{class: "InputLayer", args: dictOf("name", "input_layer"), origin: t.origin})
		default:
			for _, leaf := range t.leaves() {
				if leaf.class != "InputLayer" || m.input.origin != m.origin || leaf.base == m {
					in.extend(listed, leaf)
				}
			}
		}
		if t.layer != nil && t.layer.parts == nil && len(t.layer.problems) > 0 {
			listed.open = t.layer.origin
		}
	}
	return listed
}

// startsWithBase reports whether the model's input is that of an application, which lists it among its own layers.
func (in *interpreter) startsWithBase(m *model) bool {
	order := in.walk(m.output)
	return len(order) > 1 && order[1].layer != nil && order[1].layer.parts != nil && order[1].via == nil
}

func (in *interpreter) layerAttribute(owner value, name string, n *node) (value, bool) {
	if m, ok := owner.(*model); ok {
		switch name {
		case "layers":
			return in.layersOf(m), true
		case "input", "inputs":
			return m.input, true
		case "output":
			return m.output, true
		case "outputs":
			return in.listOf(m.output), true
		case "trainable":
			return !m.frozen, true
		}
		return nil, false
	}
	switch o := owner.(*object); {
	case name == "name" && o.args.has("name"):
		return o.args.get("name"), true
	case name == "trainable":
		return !o.frozen, true
	case name == "output" && o.base != nil && o.class == "GlobalPooling":
		return o.base.output, true
	case name == "output" && o.base != nil:
		cut := *o.base.output
		cut.cut = o
		return &cut, true
	}
	return nil, false
}

func (in *interpreter) setLayerAttribute(owner value, name string, v value, target *node) {
	trainable, known := truth(v)
	switch owner := owner.(type) {
	case *model:
		if name != "trainable" && !among(name, "name _name") {
			owner.problems = append(owner.problems, changedBy(target))
		} else if name == "trainable" {
			owner.frozen = !trainable
			for _, t := range in.walk(owner.output) {
				if t.via != nil {
					t.via.frozen = !trainable
				}
				for _, leaf := range t.leaves() {
					in.setLayerAttribute(leaf, name, v, target)
				}
			}
		}
	case *object:
		if name == "trainable" && known && !in.doubts(owner.born) {
			owner.frozen = !trainable
		} else if !among(name, "name _name") && len(owner.problems) < maxRemarks {
			owner.problems = append(owner.problems, changedBy(target))
		}
	}
}
