package keras

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
)

// opKinds maps the ops that can be read, under the names that each Keras gives them, to what they do.
var opKinds = func() map[string]string {
	kinds := map[string]string{}
	for kind, names := range map[string]string{
		"Add":      "Add AddV2 BiasAdd math.add __operators__.add nn.bias_add",
		"Subtract": "Subtract Sub math.subtract",
		"Multiply": "Multiply Mul math.multiply",
		"Divide":   "Divide TrueDivide RealDiv math.truediv math.divide realdiv",
		"Slice":    "GetItem StridedSlice __operators__.getitem",
		"Stack":    "Stack",
		"Cast":     "Cast cast",
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = kind
		}
	}
	return kinds
}()

// opOf returns the name of the bare op that stands in a layer's place, or "" for a real layer.
func opOf(layer object, use call) string {
	switch class := layer.class(); class {
	case "TFOpLambda", "SlicingOpLambda": // Keras 2.4 on
		return layer.config().text("function")
	case "TensorFlowOpLayer": // before that
		return layer.config().child("node_def").text("op")
	case "Add", "Subtract", "Multiply":
		// Keras 3 has layers and ops of these names, and its H5 files do not say which is meant.
		if slices.ContainsFunc(use.operands, func(o operand) bool { return o.node == nil }) {
			return class
		}
	default:
		if opKinds[class] != "" && !layer.isCustom() || strings.Contains(layer.text("module"), ".ops.") {
			return class
		}
	}
	return ""
}

// addOp adds the layers that do what an op does. These are the ops of preprocess_input: arithmetic
// with a constant for each channel, and a new order for the channels.
func (b *builder) addOp(op string, layer object, use call) (operand, error) {
	name, operands := layer.name(), slices.Clone(use.operands)
	constants := layer.config().child("constants")
	for position := range 4 {
		if value, ok := constants[fmt.Sprint(position)]; ok && position <= len(operands) {
			operands = slices.Insert(operands, position, operand{constant: value})
		}
	}
	switch kind := opKinds[op]; {
	case kind == "" || len(operands) == 0:
	case kind == "Cast":
		if use.keywords["dtype"] == "float32" || layer.config()["dtype"] == "float32" && b.keras3 {
			return operands[0], nil
		}
	case kind == "Slice":
		return b.addSlice(name, operands, use.keywords)
	case kind == "Stack":
		if axis := layer.config()["axis"]; axis == -1.0 || axis == 3.0 {
			return b.addStack(name, operands)
		}
	case len(operands) == 2:
		return b.addArithmetic(kind, name, operands[0], operands[1])
	}
	return operand{}, fmt.Errorf("is the op %s, which has no layer that equals it; %s", op, runAsSavedModel)
}

func (b *builder) addArithmetic(kind, name string, left, right operand) (operand, error) {
	constantFirst := left.node == nil
	if constantFirst {
		left, right = right, left
	}
	if right.node != nil && kind != "Divide" && len(left.node.Shape) == len(right.node.Shape) {
		return b.add(kind, name, nil, left, right)
	}
	values := numbers(right.constant)
	if values == nil || kind == "Divide" && (constantFirst || slices.Contains(values, 0)) {
		return operand{}, errors.New("is arithmetic other than a scale or an offset for each channel; " + runAsSavedModel)
	}
	args := config.Args{"scale": 1, "offset": values}
	switch {
	case kind == "Subtract" && constantFirst:
		args["scale"] = -1
	case kind == "Subtract":
		for i := range values {
			values[i] = -values[i]
		}
	case kind == "Divide":
		for i := range values {
			values[i] = 1 / values[i]
		}
		fallthrough
	case kind == "Multiply":
		args = config.Args{"scale": values}
	}
	return b.add("Rescaling", name, args, left)
}

// addSlice reads x[..., ::-1] and x[..., channel].
func (b *builder) addSlice(name string, operands []operand, keywords object) (operand, error) {
	unsupported := errors.New("is a slice other than one that reorders the channels; " + runAsSavedModel)
	x := operands[0]
	if x.node == nil || x.channel != nil || len(x.node.Shape) != 3 {
		return operand{}, unsupported
	}
	key := asList(keywords["slice_spec"])
	if len(operands) == 2 {
		key = asList(operands[1].constant)
	}
	// A StridedSlice has its begin, end and strides as operands.
	reversed := len(operands) == 4 && slices.Equal(numbers(operands[1].constant), []float64{0, 0}) &&
		slices.Equal(numbers(operands[2].constant), []float64{0, 0}) && slices.Equal(numbers(operands[3].constant), []float64{1, -1})
	if len(key) == 2 && asObject(key[0]).class() == "__ellipsis__" {
		if channel, one := key[1].(float64); one {
			return operand{node: x.node, channel: new(int(channel))}, nil
		}
		step := asObject(key[1])
		if step.class() == "__slice__" {
			step = step.config()
		}
		reversed = reflect.DeepEqual(step, object{"start": nil, "stop": nil, "step": -1.0})
	}
	if !reversed || x.node.Shape[2] > maxReordered {
		return operand{}, unsupported
	}
	var channels []operand
	for channel := x.node.Shape[2] - 1; channel >= 0; channel-- {
		channels = append(channels, operand{node: x.node, channel: new(channel)})
	}
	return b.addStack(name, channels)
}

const maxReordered = 4

// addStack joins channels of one image again, as a frozen 1x1 convolution that picks them.
func (b *builder) addStack(name string, channels []operand) (operand, error) {
	source := channels[0].node
	if slices.ContainsFunc(channels, func(o operand) bool {
		return o.channel == nil || o.node != source || *o.channel < 0 || *o.channel >= source.Shape[2] || source.Shape[2] > maxReordered
	}) {
		return operand{}, errors.New("stacks something other than the channels of one image; " + runAsSavedModel)
	}
	args := config.Args{"filters": len(channels), "kernel_size": 1, "use_bias": false, "trainable": false}
	output, err := b.add("Conv2D", name, args, operand{node: source})
	if err != nil {
		return operand{}, err
	}
	kernel := output.node.Weights[0]
	kernel.Values = make([]float32, kernel.Shape.Size())
	for i, picked := range channels {
		kernel.Values[*picked.channel*len(channels)+i] = 1
	}
	return output, nil
}
