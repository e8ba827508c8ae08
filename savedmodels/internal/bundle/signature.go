package bundle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/interval"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/graphdef"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
)

// Signature is the one input and the one output through which a SavedModel classifies.
type Signature struct {
	Name, InputKey, OutputKey string
	Input, Output             string // the tensors' names
	// InputType is Float or Uint8 for images, and String for the bytes of image files.
	InputType tf.DataType
	// InputShape has the batch size first, and -1 for an open size. It is nil if the rank is unknown.
	InputShape []int
	// InputFactor is the constant by which the model first multiplies its input, or NaN.
	InputFactor float64
	// Outputs is the length of the output for one image, or 0 if the signature leaves it open.
	Outputs int
	// OutputRange is what the graph shows of the output's values.
	OutputRange interval.Interval
	// HasTanh is whether any op of the graph is a hyperbolic tangent.
	HasTanh bool
}

// Signature chooses the default signature, or the only one, and its input and float32 output.
func (m *SavedModel) Signature() (*Signature, error) {
	signatures := maps.Clone(m.meta.SignatureDef)
	delete(signatures, initSignature)
	name, err := chooseKey("signature", signatures, DefaultSignature, servingTag, "predict", "predict_images")
	if err != nil {
		return nil, err
	}
	inputs, outputs := signatures[name].GetInputs(), maps.Clone(signatures[name].GetOutputs())
	inputName, err := chooseKey("input", inputs)
	if err != nil {
		return nil, fmt.Errorf("the signature %q %w", name, err)
	}
	input := inputs[inputName]
	inputType := tf.DataType(input.GetDtype())
	if inputType != tf.Float && inputType != tf.Uint8 && inputType != tf.String {
		return nil, fmt.Errorf("the input %q must take float32 or uint8 images, or the bytes of image files, but takes %v", inputName, input.GetDtype())
	}
	maps.DeleteFunc(outputs, func(_ string, output *corepb.TensorInfo) bool { return output.GetDtype() != typespb.DataType_DT_FLOAT })
	outputName, err := chooseKey("float32 output", outputs, "probabilities", "scores", "predictions", "logits")
	if err != nil {
		return nil, fmt.Errorf("the signature %q %w", name, err)
	}
	output, graph := outputs[outputName], graphdef.Index(m.meta.GetGraphDef())
	s := &Signature{Name: name, InputKey: inputName, OutputKey: outputName,
		Input: input.GetName(), Output: output.GetName(), InputType: inputType, InputShape: shapeOf(input),
		InputFactor: graph.FirstFactor(input.GetName()), OutputRange: graph.Range(output.GetName()), HasTanh: graphdef.HasTanh(m.meta.GetGraphDef())}
	if shape := shapeOf(output); len(shape) > 1 {
		s.Outputs = max(0, shape[len(shape)-1])
	}
	return s, nil
}

// shapeOf has -1 for an open size, and is nil if the rank is unknown.
func shapeOf(tensor *corepb.TensorInfo) []int {
	if tensor.GetTensorShape() == nil || tensor.TensorShape.UnknownRank {
		return nil
	}
	shape := []int{}
	for _, size := range tensor.TensorShape.Dim {
		shape = append(shape, int(max(-1, size.GetSize())))
	}
	return shape
}

// chooseKey returns the only key, or the first of the preferred ones that is there.
func chooseKey[V any](kind string, items map[string]V, preferred ...string) (string, error) {
	keys := slices.Sorted(maps.Keys(items))
	if len(keys) == 1 {
		return keys[0], nil
	}
	for _, key := range preferred {
		if slices.Contains(keys, key) {
			return key, nil
		}
	}
	return "", fmt.Errorf("must have one %s, but has %d: %q", kind, len(keys), keys)
}
