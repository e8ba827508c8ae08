package libraries

import (
	"cmp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// Tensor is a layer's output, or a model's input.
type Tensor struct {
	Layer     *Object // nil for an input
	Inputs    []*Tensor
	Shape     python.Value // of an input
	Cut       *Object      // the part of an application that it ends at
	via       *Model       // the nested model that the layer belongs to
	Inference bool         // called with training=False
	Origin    *python.Node
}

type Model struct {
	Name          string
	input, output *Tensor
	Origin        *python.Node
	born          int
	frozen        bool
	compiled      *compilation
	problems      []python.Remark
}

func (in *tracer) newModel(n *python.Node) *Model {
	input := &Tensor{Origin: n}
	return &Model{input: input, output: input, Origin: n, born: in.Steps}
}

// walk lists a tensor and all that it depends on, each after its inputs.
func (in *tracer) walk(output *Tensor) (order []*Tensor) {
	seen := map[*Tensor]bool{}
	var visit func(t *Tensor)
	visit = func(t *Tensor) {
		if !seen[t] && in.Spend(t.Origin, 1+len(t.Leaves())/16) {
			seen[t] = true
			for _, input := range t.Inputs {
				visit(input)
			}
			order = append(order, t)
		}
	}
	visit(output)
	return order
}

// Leaves returns the layers that a tensor stands for.
func (t *Tensor) Leaves() []*Object {
	switch {
	case t.Layer == nil:
		return nil
	case t.Layer.Parts == nil:
		return []*Object{t.Layer}
	case t.Cut != nil:
		return t.Layer.Parts[:slices.Index(t.Layer.Parts, t.Cut)+1]
	}
	return t.Layer.Parts
}

// opaque stands for a layer that could not be followed.
func opaque(v python.Value, n *python.Node) *Object {
	origin := python.OriginOf(v, n)
	problem := python.Remarkf(origin, "%s cannot be followed; put the layers that it stands for in its place", origin.Excerpt())
	return &Object{Class: Placeholder, Args: &python.Dict{}, Origin: origin, Problems: []python.Remark{problem}}
}

func (in *tracer) applyCall(layer python.Value, c python.Call) python.Value {
	if x, ok := c.First().(*Images); ok {
		return in.applyToImages(layer, x, c.Origin)
	}
	inputs := python.Each(python.Alternatives(c.First()), func(argument python.Value) *Tensor { return in.tensorOf(argument, c.Origin) })
	if len(inputs) == 0 {
		return python.Unknown{Origin: c.Origin}
	}
	result := in.apply(layer, c.Origin, inputs...)
	if training := c.Keywords.Get("training"); training != nil && training != trainingMode {
		for _, t := range in.walk(in.tensorOf(result, c.Origin)) {
			if t.Layer == layer || t.via == layer {
				if t.Inference = true; training != false {
					t.Layer.Problems = append(t.Layer.Problems, python.Remarkf(c.Origin, "a layer cannot be held in training mode; do without it"))
				}
			}
		}
	}
	return result
}

func (in *tracer) tensorOf(v python.Value, n *python.Node) *Tensor {
	if t, ok := v.(*Tensor); ok {
		return t
	}
	return &Tensor{Layer: opaque(v, n), Inputs: []*Tensor{{Origin: n}}, Origin: n}
}

func (in *tracer) applyToImages(layer python.Value, x *Images, n *python.Node) *Images {
	for _, t := range in.walk(in.tensorOf(in.apply(layer, n, &Tensor{Origin: n}), n)) {
		switch {
		case t.Layer == nil:
		case t.Layer.Class == "Rescaling":
			x = x.arithmetic("*", t.Layer.Args.Get("scale"), n).arithmetic("+", t.Layer.Args.Or("offset", 0), n)
		case strings.HasPrefix(t.Layer.Class, "Random") && len(x.Layers) < maxRemarks:
			x = x.copy()
			x.Layers = append(x.Layers, t.Layer)
		default:
			x = x.failed(n)
		}
	}
	return x
}

func (in *tracer) apply(layer python.Value, n *python.Node, inputs ...*Tensor) python.Value {
	switch layer := layer.(type) {
	case *Tensor: // an Input among a Sequential's layers
		if inputs[0].Layer == nil && layer.Layer == nil {
			inputs[0].Shape = layer.Shape
			return inputs[0]
		}
	case *python.Instance:
		return in.callSubclass(layer, n, inputs)
	case *Model:
		return in.replay(layer, inputs[0], func(t *Tensor) { t.via = layer })
	case *Object:
		if inputs[0].Layer == nil && inputs[0].Shape == nil {
			inputs[0].Shape = layer.Args.Or("input_shape", layer.Args.Get("shape"))
			if batched, _ := python.ItemsOf(layer.Args.Get("batch_input_shape")); len(batched) > 1 {
				inputs[0].Shape = in.ListOf(batched[1:]...)
			}
		}
		switch {
		case layer.Class == "InputLayer":
			return inputs[0]
		case layer.Class == "Lambda":
			if _, isLayer := layer.Args.Get("function").(*Object); isLayer {
				return in.tensorOf(nil, layer.Origin)
			}
			return in.tensorOf(in.Call(layer.Args.Get("function"), python.CallWith(layer.Origin, inputs[0])), layer.Origin)
		case layer.Base == nil:
			output := &Tensor{Layer: layer, Inputs: inputs, Origin: n}
			layer.output = cmp.Or(layer.output, output)
			return output
		}
		// An application that is copied layer by layer.
		base, previous := layer.Base.output.Layer, inputs[0]
		if at := slices.Index(base.Parts, layer); at == 1 && base.isStack {
			return &Tensor{Layer: base, Inputs: inputs, Cut: layer, Origin: n}
		} else if at > 1 && previous.Layer == base && previous.Cut == base.Parts[at-1] && base.isStack {
			return &Tensor{Layer: base, Inputs: previous.Inputs, Cut: layer, Origin: n}
		}
	}
	return &Tensor{Layer: opaque(layer, n), Inputs: inputs, Origin: n}
}

// replay repeats a model's layers on another input.
func (in *tracer) replay(m *Model, input *Tensor, adjust func(*Tensor)) *Tensor {
	copies := map[*Tensor]*Tensor{}
	for _, t := range in.walk(m.output) {
		if t.Layer == nil {
			if copies[t] = input; input.Layer == nil && input.Shape == nil {
				input.Shape = t.Shape
			}
			continue
		}
		repeated := *t
		repeated.Inputs = python.Each(t.Inputs, func(before *Tensor) *Tensor { return cmp.Or(copies[before], input) })
		adjust(&repeated)
		copies[t] = &repeated
	}
	return cmp.Or(copies[m.output], input)
}

func (in *tracer) tensorArithmetic(operator string, t *Tensor, operand python.Value, n *python.Node) python.Value {
	if other, ok := operand.(*Tensor); ok && operator == "+" {
		return in.apply(&Object{Class: "Add", Args: &python.Dict{}, Origin: n}, n, t, other)
	}
	if x := in.newImages(source{}).arithmetic(operator, operand, n); x.Problems == nil {
		return in.apply(&Object{Class: "Rescaling", Args: python.DictOf("scale", x.Scale, "offset", x.Offset), Origin: n}, n, t)
	}
	return python.Unknown{Origin: n}
}

func (in *tracer) makeModel(name string, c python.Call) python.Value {
	m := in.newModel(c.Origin)
	switch name {
	case "Sequential":
		if listed := c.Named("layers").Get("layers"); listed != nil {
			for _, layer := range python.Alternatives(listed) {
				m.output = in.tensorOf(in.apply(layer, c.Origin, m.output), c.Origin)
			}
		}
	case "Model":
		args := renamed(c.Named("inputs outputs"))
		m.input, m.output = in.tensorOf(Only(args.Get("inputs")), c.Origin), in.tensorOf(Only(args.Get("outputs")), c.Origin)
		if m.input.Layer != nil && m.input.Layer.Class != Placeholder {
			m.problems = []python.Remark{python.Remarkf(c.Origin, "a model takes one image, from an Input; check its first layers")}
		}
	case "clone_model":
		original, ok := c.First().(*Model)
		if !ok || c.Count() > 1 {
			return python.Unknown{Origin: c.Origin}
		}
		m.output = in.replay(original, m.input, func(t *Tensor) {
			fresh := *t.Layer
			if fresh.trainedBy = nil; fresh.Parts != nil {
				fresh.Problems = []python.Remark{python.Remarkf(c.Origin, "clone_model drops the base's weights; state weights as none, or keep them")}
			}
			t.Layer = &fresh
		})
	default:
		return in.loadModel(name, m, c)
	}
	return m
}

// callOnTensor knows the functions that stand for a layer.
func (in *tracer) callOnTensor(name python.External, t *Tensor, c python.Call) (python.Value, bool) {
	layer := &Object{Class: name.Last(), Args: python.DictOf("mode", modeOf(name)), Origin: c.Origin}
	isActivation := python.Among(layer.Class, "relu relu6 elu selu gelu swish tanh sigmoid softmax softplus") && c.Count() == 1
	if isActivation {
		layer.Class, layer.Args = "Activation", python.DictOf("activation", layer.Class)
	} else if layer.Class != "preprocess_input" {
		return nil, false
	} else if modeOf(name) == "none" {
		return t, true
	}
	return in.apply(layer, c.Origin, t), true
}
