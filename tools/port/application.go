package port

import (
	"encoding/json"

	"github.com/staghorn-ml/staghorn/savedmodels/keras"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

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
