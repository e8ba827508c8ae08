package keras

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// renamed maps the classes that equal one of ours.
var renamed = map[string]string{
	"BatchNormalizationV1": "BatchNormalization", "BatchNormalizationV2": "BatchNormalization",
	"SyncBatchNormalization": "BatchNormalization", "ThresholdedReLU": "ReLU",
}

// trainingOnly lists random layers that we lack. In prediction they change nothing.
var trainingOnly = strings.Fields(`AlphaDropout RandomHeight RandomWidth RandomShear RandomHue RandomSaturation RandomSharpness
	RandomColorJitter RandomColorDegeneration RandomGrayscale RandomInvert RandomPosterization RandomGaussianBlur RandomErasing
	RandomPerspective RandomElasticTransform RandAugment AugMix MixUp CutMix`)

// unused lists the arguments that have no effect on a model whose weights are loaded.
var unused = strings.Fields(`name trainable dtype autocast dynamic batch_input_shape batch_shape input_shape input_dim
	shared_object_id synchronized fused renorm_momentum bounding_box_format rng_type force_generator
	lora_rank lora_alpha quantization_config query_shape key_shape value_shape softmax_robust_masking`)

// addLayer adds the nodes that stand for one call of a layer or op.
func (b *builder) addLayer(layer object, use call, inherited setting) (operand, *part, error) {
	layer, use, err := b.replaceHelper(layer, use)
	if err != nil {
		return operand{}, nil, err
	}
	class, name := layer.class(), layer.name()
	if same, ok := renamed[class]; ok {
		class = same
	}
	if op := opOf(layer, use); op != "" {
		output, err := b.addOp(op, layer, use)
		return output, nil, err
	}
	args := arguments(class, layer.config())
	switch {
	case class == layers.InputClass && len(use.operands) == 1:
		return use.operands[0], nil, nil
	case class == "Lambda":
		return operand{}, nil, errors.New("is a Lambda, which is Python code and is never run; " + runAsSavedModel)
	case slices.Contains(trainingOnly, class) && !layer.isCustom():
		class, args = "Identity", config.Args{}
	case layer.isCustom() || !slices.Contains(layers.Classes(), class):
		return operand{}, nil, fmt.Errorf("its class %s is a custom layer, or one that Staghorn lacks; %s", layer.class(), runAsSavedModel)
	}
	if mode := quantization(layer.config()); mode != "" && mode != "int8" {
		return operand{}, nil, fmt.Errorf("is quantized to %s, and of Keras' quantizations only int8 can be read; save the model without it", mode)
	}
	trainable := inherited.trainable && layer.config()["trainable"] != false
	if class == "BatchNormalization" && trainable && inherited.training == true {
		return operand{}, nil, errors.New("is called with training=True, so each prediction depends on the rest of its batch; that is not supported")
	}
	activation := b.splitActivation(args)
	output, err := b.add(class, name, args, use.operands...)
	if err != nil {
		return operand{}, nil, err
	}
	output.node.Trainable = trainable
	output.node.Inference = inherited.training == false && dependsOnTraining(output.node)
	weighted := partOf(name, output.node)
	if weighted != nil {
		weighted.loraScale = loraScale(layer.config())
	}
	if activation != nil {
		output, err = activation(name+"_activation", output)
	}
	return output, weighted, err
}

const runAsSavedModel = "a SavedModel of this model, from model.export(FOLDER), can still be run"

// arguments turns a layer's stored config into the arguments that [layers.Model.Add] takes.
func arguments(class string, stored object) config.Args {
	args := config.Args{}
	perChannel := class == "DepthwiseConv2D" || class == "SeparableConv2D"
	for key, value := range stored {
		switch {
		case key == "axis" && class == "Normalization" && len(numbers(value)) == 0:
			args[key] = nil
		case value == nil, slices.Contains(unused, key), strings.HasSuffix(key, "_initializer"):
		case key == "data_format" && value == "channels_last":
		case perChannel && (key == "groups" || key == "kernel_regularizer" || key == "kernel_constraint"): // Keras 2 stores and ignores these
		case class == "Resizing" && strings.HasPrefix(key, "fill_"): // these serve pad_to_aspect_ratio
		case key == "value_range" && slices.Equal(numbers(value), []float64{0, 255}): // Keras 2's RandomContrast takes none
		case key == "theta":
			args["threshold"] = value
		case (class == "Rescaling" || class == "Normalization") && asList(value) != nil && numbers(value) != nil:
			args[key] = numbers(value)
		case class != "Rescaling" && (key == "scale" || key == "center" || key == "use_bias") && numbers(value) != nil:
			args[key] = numbers(value)[0] != 0 // Python takes any number for a truth value
		default:
			args[key] = value
		}
	}
	return args
}

// splitActivation takes out of args an activation that needs layers of its own, and returns the
// function that adds them; nil if the layer can apply its activation itself.
func (b *builder) splitActivation(args config.Args) func(name string, x operand) (operand, error) {
	stored := asObject(args["activation"])
	if stored.class() == "function" {
		args["activation"], stored = stored["config"], nil
	}
	switch args["activation"] {
	case "softmax_v2":
		args["activation"] = "softmax"
	case "hard_sigmoid":
		args["activation"] = "linear"
		return b.addHardSigmoid
	case "hard_swish", "hard_silu":
		args["activation"] = "linear"
		return func(name string, x operand) (operand, error) {
			gate, err := b.addRamp(name+"_gate", x, 1.0/6)
			if err != nil {
				return operand{}, err
			}
			return b.add("Multiply", name, nil, x, gate)
		}
	}
	if stored == nil {
		return nil
	}
	args["activation"] = "linear"
	return func(name string, x operand) (operand, error) {
		stored["name"] = name
		output, weighted, err := b.addLayer(stored, call{operands: []operand{x}}, setting{trainable: true})
		if weighted != nil {
			err = fmt.Errorf("its activation is a %s with weights; only a layer of its own may have them", stored.class())
		}
		return output, err
	}
}

// addHardSigmoid adds the function that the file's Keras meant: its slope changed with Keras 3.
func (b *builder) addHardSigmoid(name string, x operand) (operand, error) {
	if b.keras3 {
		return b.addRamp(name, x, 1.0/6)
	}
	return b.addRamp(name, x, 0.2)
}

// addRamp adds slope * x + 0.5, limited to the range from 0 to 1.
func (b *builder) addRamp(name string, x operand, slope float64) (operand, error) {
	line, err := b.add("Rescaling", name+"_slope", config.Args{"scale": slope, "offset": 0.5}, x)
	if err != nil {
		return operand{}, err
	}
	return b.add("ReLU", name, config.Args{"max_value": 1}, line)
}
