package port

import "slices"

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
		if t.layer != nil && t.layer.class == savedClass && t.via == nil {
			return &list{open: t.layer.origin}
		} else if t.layer != nil && t.layer.parts == nil && len(t.layer.problems) > 0 {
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
		case "input_shape":
			if shape, known := itemsOf(m.input.shape); known {
				return in.listOf(append([]value{nil}, shape...)...), true
			}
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
	case name == "output" && o.output != nil:
		return o.output, true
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
			owner.frozen, owner.thawed = !trainable, trainable
		} else if !among(name, "name _name") && len(owner.problems) < maxRemarks {
			owner.problems = append(owner.problems, changedBy(target))
		}
	}
}
