package keras

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// builder adds the layers of a Keras model, and of the models inside it, to one flat model.
type builder struct {
	model  *layers.Model
	taken  map[string]int
	keras3 bool
	// storesDefaults says that a call has keywords that its author did not state, as from Keras 3.0 to 3.15.
	storesDefaults bool
}

// operand is an argument of a layer or op: a node's output, one channel of it, or a constant.
type operand struct {
	node     *layers.Node
	channel  *int
	constant any
}

// setting is what a layer inherits from the models around it.
type setting struct {
	trainable bool
	// training is the argument of the nearest call that states one: true, false or nil. It holds in
	// training and in prediction alike.
	training any
}

// inferenceKey marks, in a Keras 3 file of ours, a layer whose training=False was stated.
const inferenceKey = "staghorn_inference"

// statedTraining returns the training argument that a model's author gave a call, or nil. A stored one may
// be the layer's default, such as Dropout's False; a model and BatchNormalization have none.
func (b *builder) statedTraining(layer object, use call) any {
	if b.storesDefaults && !isModel(layer) && layer.class() != "BatchNormalization" && layer[inferenceKey] != true {
		return nil
	}
	return use.keywords["training"]
}

// call is one use of a layer in a functional model.
type call struct {
	operands []operand
	keywords object
	// listed is true where Keras 3 passed the operands as one list, as its merging layers take them.
	listed bool
}

func (b *builder) uniqueName(name string) string {
	base := safeName(name, "layer")
	for name = base; b.taken[name] > 0; b.taken[base]++ {
		name = fmt.Sprintf("%s_%d", base, b.taken[base])
	}
	b.taken[name]++
	return name
}

// add appends one node.
func (b *builder) add(class, name string, args config.Args, inputs ...operand) (operand, error) {
	names := make([]string, len(inputs))
	for i, input := range inputs {
		if input.node == nil || input.channel != nil {
			return operand{}, errors.New("takes a constant or a slice, which only arithmetic may")
		}
		names[i] = input.node.Name
	}
	all := config.Args{"name": b.uniqueName(name)}
	if len(inputs) != 1 || inputs[0].node != b.model.Output() {
		all["inputs"] = names
	}
	maps.Copy(all, args)
	node, err := b.model.Add(config.Named(class, all))
	return operand{node: node}, err
}

// addAny adds a layer, an op or a nested model. Its part is nil if it holds no weights.
func (b *builder) addAny(layer object, use call, inherited setting) (operand, *part, error) {
	if training, stated := b.statedTraining(layer, use).(bool); stated {
		inherited.training = training
	}
	if !isModel(layer) {
		output, weighted, err := b.addLayer(layer, use, inherited)
		if err != nil {
			err = fmt.Errorf("layer %q: %w", layer.name(), err)
		}
		return output, weighted, err
	}
	if len(use.operands) != 1 {
		return operand{}, nil, fmt.Errorf("the model %q inside it takes %d inputs; only one is supported", layer.name(), len(use.operands))
	}
	output, nested, err := b.addModel(layer, use.operands[0], inherited)
	if err != nil || len(nested.parts) == 0 {
		nested = nil
	}
	return output, nested, err
}

func (b *builder) addModel(model object, input operand, inherited setting) (operand, *part, error) {
	// In Keras 2 a frozen model overrules its layers; in Keras 3 each layer's own flag decides.
	inherited.trainable = b.keras3 || inherited.trainable && model.config()["trainable"] != false
	whole := &part{name: model.name()}
	if model.class() != "Sequential" {
		output, err := b.addFunctional(model, input, inherited, whole)
		return output, whole, err
	}
	for _, layer := range layersOf(model) {
		output, weighted, err := b.addAny(layer, call{operands: []operand{input}}, inherited)
		if err != nil {
			return operand{}, nil, err
		}
		input = output
		whole.hold(layer.class(), weighted)
	}
	return input, whole, nil
}

// reference names the output of one call of a layer.
type reference struct {
	layer string
	call  int
}

// asReference reads [name, call, output, ...], or Keras 3's tensor that holds such a history.
func asReference(value any) (reference, bool) {
	if tensor := asObject(value); tensor.class() == "__keras_tensor__" {
		value = tensor.config()["keras_history"]
	}
	if items := asList(value); len(items) >= 3 {
		name, named := items[0].(string)
		index, numbered := items[1].(float64)
		return reference{name, int(index)}, named && numbered
	}
	return reference{}, false
}

// references returns the tensors in a nest of lists and dictionaries.
func references(value any) []reference {
	if one, ok := asReference(value); ok {
		return []reference{one}
	}
	var found []reference
	for _, item := range slices.AppendSeq(slices.Clone(asList(value)), maps.Values(asObject(value))) {
		found = append(found, references(item)...)
	}
	return found
}

// functional is a functional model whose layers are being added.
type functional struct {
	*builder
	inherited setting
	layers    map[string]object
	outputs   map[reference]*operand // nil while a call is in progress
	weighted  map[string]*part
}

func (b *builder) addFunctional(model object, input operand, inherited setting, whole *part) (operand, error) {
	var ends [2]reference
	for i, end := range []string{"input", "output"} {
		found := references(model.config()[end+"_layers"])
		if len(found) != 1 {
			var names []string
			for _, one := range found {
				names = append(names, one.layer)
			}
			return operand{}, fmt.Errorf("a classifier has one %s, and the model %q has %d: %q", end, model.name(), len(found), names)
		}
		ends[i] = found[0]
	}
	f := &functional{b, inherited, map[string]object{}, map[reference]*operand{{layer: ends[0].layer}: &input}, map[string]*part{}}
	for _, layer := range layersOf(model) {
		f.layers[layer.name()] = layer
	}
	for _, layer := range layersOf(model) {
		for index := range asList(layer["inbound_nodes"]) {
			if _, err := f.resolve(reference{layer.name(), index}); err != nil {
				return operand{}, err
			}
		}
		whole.hold(layer.class(), f.weighted[layer.name()])
	}
	return f.resolve(ends[1])
}

// resolve returns the output of a call, which it adds first if need be.
func (f *functional) resolve(wanted reference) (operand, error) {
	layer := f.layers[wanted.layer]
	calls := asList(layer["inbound_nodes"])
	if len(calls) <= 1 {
		wanted.call = 0 // Keras counts the making of a nested model as its first call
	} else if isModel(layer) {
		return operand{}, sharedError(layer, len(calls))
	}
	output, started := f.outputs[wanted]
	if output != nil {
		return *output, nil
	}
	if started || wanted.call < 0 || wanted.call >= len(calls) || len(f.outputs) > 2*layers.MaxLayers {
		return operand{}, fmt.Errorf("the layer graph is damaged: the output of %q is used but never computed", wanted.layer)
	}
	f.outputs[wanted] = nil
	use, err := f.parseCall(calls[wanted.call])
	if err != nil {
		return operand{}, err
	}
	if layer.class() == attentionClass && !layer.isCustom() {
		if use.operands, err = f.attentionOperands(use); err != nil {
			return operand{}, fmt.Errorf("layer %q: %w", layer.name(), err)
		}
	}
	result, weighted, err := f.addAny(layer, use, f.inherited)
	if weighted != nil && len(calls) > 1 {
		err = sharedError(layer, len(calls))
	}
	f.outputs[wanted], f.weighted[wanted.layer] = &result, weighted
	return result, err
}

func sharedError(layer object, uses int) error {
	return fmt.Errorf("layer %q is used %d times; shared layers are not supported", layer.name(), uses)
}

// parseCall reads an entry of inbound_nodes: Keras 3's {args, kwargs}, or Keras 2's list of
// [name, call, output, kwargs], which for an op is one such item without the list.
func (f *functional) parseCall(node any) (call, error) {
	use := call{keywords: asObject(node).child("kwargs")}
	arguments := asList(asObject(node)["args"])
	if _, single := asReference(node); single {
		arguments = []any{node}
	} else if asList(node) != nil {
		arguments = asList(node)
	} else if len(arguments) == 1 && len(references(arguments[0])) > 0 && asList(arguments[0]) != nil {
		arguments, use.listed = asList(arguments[0]), true
	}
	if len(arguments) > 0 && len(asList(arguments[0])) > 3 && use.keywords == nil {
		use.keywords = asObject(asList(arguments[0])[3])
	}
	for _, keyword := range []string{"y", "bias", "x2"} { // an op's second operand
		if second := use.keywords[keyword]; second != nil {
			arguments = append(slices.Clone(arguments), second)
		}
	}
	for _, argument := range arguments {
		next := operand{constant: argument}
		if source, isTensor := asReference(argument); isTensor && source.layer == "_CONSTANT_VALUE" && asList(argument) != nil {
			next.constant = asList(argument)[2]
		} else if isTensor {
			var err error
			if next, err = f.resolve(source); err != nil {
				return call{}, err
			}
		}
		use.operands = append(use.operands, next)
	}
	return use, nil
}
