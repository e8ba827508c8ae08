package libraries

import (
	"encoding/json"

	"github.com/staghorn-ml/staghorn/savedmodels/keras"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/tools/port/internal/python"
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
	if err != nil || !in.Spend(c.Origin, python.MaxSteps/200) {
		return python.Unknown{Origin: c.Origin}
	}
	base.isStack = len(built.Bottlenecks()) == len(built.Nodes)
	// Slices of layers count in Keras' order, which is that of its JSON.
	var listed struct {
		Config struct{ Layers []struct{ Name string } }
	}
	if text, err := keras.ArchitectureJSON(built); err != nil || json.Unmarshal(text, &listed) != nil {
		return python.Unknown{Origin: c.Origin}
	}
	add := func(class, name string) {
		base.Parts = append(base.Parts, &Object{Class: class, Args: python.DictOf("name", name), Origin: c.Origin, born: in.Steps, Base: m})
	}
	for _, layer := range listed.Config.Layers {
		if node := built.Node(layer.Name); node != nil {
			add(node.Class, node.Name)
		}
	}
	if args.Get("pooling") != nil && !python.IsOn(args.Or("include_top", true)) {
		add("GlobalPooling", "")
	}
	return m
}

// Architecture returns an application's layers, whose names and order do not depend on the size of its input.
func Architecture(base *Object) (*layers.Model, error) {
	var options applications.Options
	if python.IsOn(base.Args.Or("include_top", true)) {
		options.Classes = 1000
	}
	return applications.New(base.Class, layers.Shape{224, 224, 3}, options)
}
