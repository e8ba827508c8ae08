package port

import (
	"cmp"
	"slices"
	"strings"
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
	if training := c.keywords.get("training"); training != nil && training != trainingMode {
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
	case *instance:
		return in.callSubclass(layer, n, inputs)
	case *model:
		return in.replay(layer, inputs[0], func(t *tensor) { t.via = layer })
	case *object:
		if inputs[0].layer == nil && inputs[0].shape == nil {
			inputs[0].shape = layer.args.or("input_shape", layer.args.get("shape"))
			if batched, _ := itemsOf(layer.args.get("batch_input_shape")); len(batched) > 1 {
				inputs[0].shape = in.listOf(batched[1:]...)
			}
		}
		switch {
		case layer.class == "InputLayer":
			return inputs[0]
		case layer.class == "Lambda":
			return in.tensorOf(in.callLambda(layer, inputs[0]), layer.origin)
		case layer.base == nil:
			output := &tensor{layer: layer, inputs: inputs, origin: n}
			layer.output = cmp.Or(layer.output, output)
			return output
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
		if m.input, m.output = only("inputs"), only("outputs"); m.input.layer != nil && m.input.layer.class != placeholder {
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
		return in.loadModel(name, m, c)
	}
	return m
}

// callOnTensor knows the functions that stand for a layer.
func (in *interpreter) callOnTensor(name external, t *tensor, c call) (value, bool) {
	layer := &object{class: name.last(), args: dictOf("mode", modeOf(name)), origin: c.origin}
	isActivation := among(layer.class, "relu relu6 elu selu gelu swish tanh sigmoid softmax softplus") && len(c.positional)+len(c.keywords.keys) == 1
	if isActivation {
		layer.class, layer.args = "Activation", dictOf("activation", layer.class)
	} else if layer.class != "preprocess_input" {
		return nil, false
	}
	return in.apply(layer, c.origin, t), true
}
