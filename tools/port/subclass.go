package port

import (
	"regexp"
	"slices"
	"strings"
)

// trainingMode is the training argument of a subclass's call, which layers may be handed on.
const trainingMode marker = "training"

// callSubclass follows the call method of a subclass of Keras' Model or Layer.
func (in *interpreter) callSubclass(self *instance, n *node, inputs []*tensor) *tensor {
	member, _ := self.class.member("call")
	forward, defined := member.(*function)
	if !defined || !self.class.extends("Model Layer") || len(inputs) != 1 {
		return &tensor{layer: opaque(self, n), inputs: inputs, origin: n}
	}
	for _, name := range strings.Fields("train_step compute_loss") {
		if own, overrides := self.class.member(name); overrides {
			in.unfollowed(definitionOf(own, n))
		}
	}
	if strings.Contains(forward.definition.text, "add_loss") {
		in.unfollowed(forward.definition)
	}
	if _, builds := self.class.member("build"); builds {
		in.call(in.attribute(self, "build", n), call{[]value{unknown{n}}, &dict{}, n})
	}
	return in.tensorOf(in.call(forward.boundTo(self), call{[]value{inputs[0]}, dictOf("training", trainingMode), n}), n)
}

func definitionOf(v value, fallback *node) *node {
	if f, ok := v.(*function); ok {
		return f.definition
	}
	return fallback
}

// subclassedModel returns the model that an instance stands for, if the attribute is one of a Keras model's.
func (in *interpreter) subclassedModel(self *instance, attribute string, n *node) *model {
	if !among(attribute, "compile fit fit_generator evaluate build load_weights set_weights trainable layers") || !self.class.extends("Model Layer") {
		return nil
	}
	if self.model == nil {
		self.model = in.newModel(self.origin)
		self.model.output = in.callSubclass(self, n, []*tensor{self.model.input})
	}
	return self.model
}

var (
	modelUse      = regexp.MustCompile(`\bmodel\b\.?\w*|set_value|\bassign|trainable|optimizer|\braise\b|\bexit\(|\blogs\[[^\]]*\] *=[^=]`)
	observingUses = "model.save model.save_weights model.predict model.evaluate"
)

// onlyObserves reports whether v is a callback of the script's own that reads the model at most.
func onlyObserves(v value) bool {
	callback, ok := v.(*instance)
	if !ok || !callback.class.extends("Callback") {
		return false
	}
	for c := callback.class; c != nil; c = c.parent() {
		if slices.ContainsFunc(modelUse.FindAllString(c.definition.text, -1), func(use string) bool { return !among(use, observingUses) }) {
			return false
		}
	}
	return true
}
