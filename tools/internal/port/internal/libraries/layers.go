package libraries

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// layersOf is a model's layers attribute, in which a nested model is one layer.
func (in *tracer) layersOf(m *Model) *python.List {
	listed := in.ListOf()
	for _, t := range in.walk(m.output) {
		switch {
		case t.via != nil:
			if !slices.Contains(listed.Items, python.Value(t.via)) {
				in.Extend(listed, t.via)
			}
		case t.Layer == nil && t.Origin != m.Origin && (m.output.Layer == nil || !in.startsWithBase(m)):
			in.Extend(listed, &Object{Class: "InputLayer", Args: python.DictOf("name", "input_layer"), Origin: t.Origin})
		default:
			for _, leaf := range t.Leaves() {
				if leaf.Class != "InputLayer" || m.input.Origin != m.Origin || leaf.Base == m {
					in.Extend(listed, leaf)
				}
			}
		}
		if t.Layer != nil && t.Layer.Class == SavedClass && t.via == nil {
			return &python.List{Open: t.Layer.Origin}
		} else if t.Layer != nil && t.Layer.Parts == nil && len(t.Layer.Problems) > 0 {
			listed.Open = t.Layer.Origin
		}
	}
	return listed
}

// startsWithBase reports whether the model's input is that of an application, which lists it among its own layers.
func (in *tracer) startsWithBase(m *Model) bool {
	order := in.walk(m.output)
	return len(order) > 1 && order[1].Layer != nil && order[1].Layer.Parts != nil && order[1].via == nil
}

func (in *tracer) layerAttribute(owner python.Value, name string, n *python.Node) (python.Value, bool) {
	if m, ok := owner.(*Model); ok {
		switch name {
		case "layers":
			return in.layersOf(m), true
		case "input", "inputs":
			return m.input, true
		case "output":
			return m.output, true
		case "outputs":
			return in.ListOf(m.output), true
		case "trainable":
			return !m.frozen, true
		case "input_shape":
			if shape, known := python.ItemsOf(m.input.Shape); known {
				return in.ListOf(append([]python.Value{nil}, shape...)...), true
			}
		}
		return nil, false
	}
	switch o := owner.(*Object); {
	case name == "name" && o.Args.Has("name"):
		return o.Args.Get("name"), true
	case name == "trainable":
		return !o.Frozen, true
	case name == "output" && o.Base != nil && o.Class == "GlobalPooling":
		return o.Base.output, true
	case name == "output" && o.Base != nil:
		cut := *o.Base.output
		cut.Cut = o
		return &cut, true
	case name == "output" && o.output != nil:
		return o.output, true
	}
	return nil, false
}

func (in *tracer) setLayerAttribute(owner python.Value, name string, v python.Value, target *python.Node) {
	trainable, known := python.Truth(v)
	switch owner := owner.(type) {
	case *Model:
		if name != "trainable" && !python.Among(name, "name _name") {
			owner.problems = append(owner.problems, changedBy(target))
		} else if name == "trainable" {
			owner.frozen = !trainable
			for _, t := range in.walk(owner.output) {
				if t.via != nil {
					t.via.frozen = !trainable
				}
				for _, leaf := range t.Leaves() {
					in.setLayerAttribute(leaf, name, v, target)
				}
			}
		}
	case *Object:
		if name == "trainable" && known && !in.Doubts(owner.born) {
			owner.Frozen, owner.Thawed = !trainable, trainable
		} else if !python.Among(name, "name _name") && len(owner.Problems) < maxRemarks {
			owner.Problems = append(owner.Problems, changedBy(target))
		}
	}
}
