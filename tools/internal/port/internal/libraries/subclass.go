package libraries

import (
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// trainingMode is the training argument of a subclass's call, which layers may be handed on.
const trainingMode python.Marker = "training"

// callSubclass follows the call method of a subclass of Keras' Model or Layer.
func (in *tracer) callSubclass(self *python.Instance, n *python.Node, inputs []*Tensor) *Tensor {
	member, _ := self.Class.Member("call")
	forward, defined := member.(*python.Function)
	if !defined || !extends(self.Class, "Model Layer") || len(inputs) != 1 {
		return &Tensor{Layer: opaque(self, n), Inputs: inputs, Origin: n}
	}
	for name := range strings.FieldsSeq("train_step compute_loss") {
		own, overrides := self.Class.Member(name)
		if f, ok := own.(*python.Function); ok {
			in.Unfollowed(f.Definition)
		} else if overrides {
			in.Unfollowed(n)
		}
	}
	if strings.Contains(forward.Definition.Text, "add_loss") {
		in.Unfollowed(forward.Definition)
	}
	if _, builds := self.Class.Member("build"); builds {
		in.Call(in.Attribute(self, "build", n), python.CallWith(n, python.Unknown{Origin: n}))
	}
	return in.tensorOf(in.Call(forward.BoundTo(self), python.Call{Positional: []python.Value{inputs[0]}, Keywords: python.DictOf("training", trainingMode), Origin: n}), n)
}

// subclassedModel returns the model that an instance stands for, if the attribute is one of a Keras model's.
func (in *tracer) subclassedModel(self *python.Instance, attribute string, n *python.Node) *Model {
	if !python.Among(attribute, "compile fit fit_generator evaluate build load_weights set_weights trainable layers") || !extends(self.Class, "Model Layer") {
		return nil
	}
	if in.subclassed[self] == nil {
		m := in.newModel(self.Origin)
		in.subclassed[self] = m
		m.output = in.callSubclass(self, n, []*Tensor{m.input})
	}
	return in.subclassed[self]
}

var (
	modelUse      = regexp.MustCompile(`\bmodel\b\.?\w*|set_value|\bassign|trainable|optimizer|\braise\b|\bexit\(|\blogs\[[^\]]*\] *=[^=]`)
	observingUses = "model.save model.save_weights model.predict model.evaluate"
)

// OnlyObserves reports whether v is a callback of the script's own that reads the model at most.
func OnlyObserves(v python.Value) bool {
	callback, ok := v.(*python.Instance)
	if !ok || !extends(callback.Class, "Callback") {
		return false
	}
	for c := callback.Class; c != nil; c = c.Parent() {
		if slices.ContainsFunc(modelUse.FindAllString(c.Definition.Text, -1), func(use string) bool { return !python.Among(use, observingUses) }) {
			return false
		}
	}
	return true
}

// extends reports whether the class descends from one of the named classes of Keras.
func extends(c *python.Class, names string) bool {
	for ; c != nil; c = c.Parent() {
		if slices.ContainsFunc(c.Bases, func(v python.Value) bool {
			base, _ := v.(python.External)
			return IsKeras(base) && python.Among(base.Last(), names)
		}) {
			return true
		}
	}
	return false
}
