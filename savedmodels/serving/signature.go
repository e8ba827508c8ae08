package serving

import (
	"cmp"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
)

const defaultSignature = "serving_default"

// signature is one way to call a model.
type signature struct {
	name, method    string
	inputs, outputs []port // by name
	batcher         *batcher
	// rowByRow is set if it was saved for one row. Its inputs then take any number, which run one by one.
	rowByRow bool
	// takeFiles, if not nil, runs in place of the batcher.
	takeFiles func(q *activeRequest, files tensor) ([]tensor, error)
	// refusal says why it cannot be called, such as a sparse input.
	refusal error
}

// port is an input or output of a signature.
type port struct {
	name   string
	dtype  dataType
	shape  []int // -1 is an open size
	ranked bool  // false if any shape will do
	value  tf.Value
}

func newSignature(name string, stored *corepb.SignatureDef, values map[string]tf.Value) *signature {
	s := &signature{name: name, method: stored.GetMethodName(), inputs: portsOf(stored.GetInputs(), values), outputs: portsOf(stored.GetOutputs(), values)}
	for _, p := range slices.Concat(s.inputs, s.outputs) {
		if elementTypes[p.dtype].family == unsupported || values != nil && !p.value.Valid() {
			s.refusal = invalid("the signature %q cannot be served: %q must be a dense tensor of numbers or strings, and is of type %v", name, p.name, p.dtype)
		}
	}
	if len(s.outputs) == 0 {
		s.refusal = invalid("the signature %q has no outputs", name)
	}
	return s
}

// allowRows lets a signature that was saved for exactly one row take several, as TensorFlow Serving
// does for its own example. The model still sees only the shape that it states.
func (s *signature) allowRows() {
	if slices.ContainsFunc(slices.Concat(s.inputs, s.outputs), func(p port) bool { return len(p.shape) == 0 || p.shape[0] != 1 }) ||
		slices.ContainsFunc(s.outputs, func(p port) bool { return slices.Contains(p.shape, -1) }) {
		return
	}
	s.rowByRow, s.batcher.maxRows = true, 1
	for i, input := range s.inputs {
		s.inputs[i].shape = withRows(input.shape, -1)
	}
}

func portsOf(stored map[string]*corepb.TensorInfo, values map[string]tf.Value) []port {
	var ports []port
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		info := stored[name]
		p := port{name, info.GetDtype(), sizesOf(info.GetTensorShape()), info.GetTensorShape() != nil && !info.TensorShape.UnknownRank, values[info.GetName()]}
		if p.value.Valid() { // old files misstate the type, and leave the shape to the graph
			if p.dtype = dataType(p.value.DataType()); len(p.shape) == 0 {
				p.shape, p.ranked = p.value.InferredShape()
			}
		}
		ports = append(ports, p)
	}
	return ports
}

func portIndex(ports []port, name string) int {
	return slices.IndexFunc(ports, func(p port) bool { return p.name == name })
}

func portNames(ports []port) (names []string) {
	for _, p := range ports {
		names = append(names, p.name)
	}
	return names
}

// hasRows reports whether the first size is open.
func (p port) hasRows() bool { return len(p.shape) > 0 && p.shape[0] < 0 }

// isColumn reports whether a plain list stands for the port's one column, as in the examples of
// TensorFlow Serving.
func (p port) isColumn(t tensor) bool {
	return len(t.shape) == 1 && slices.Equal(p.shape, []int{-1, 1})
}

// check reports a tensor that must not reach TensorFlow, whose kernels can abort on a wrong shape.
func (p port) check(t tensor) error {
	fits := func(want, got int) bool { return want < 0 || want == got }
	switch {
	case t.dtype != p.dtype:
		return invalid("the input %q must be of type %v, got %v", p.name, p.dtype, t.dtype)
	case slices.Contains(t.shape, 0):
		return invalid("the input %q must have at least one value, got shape %v", p.name, t.shape)
	case p.ranked && !slices.EqualFunc(p.shape, t.shape, fits) && !p.isColumn(t):
		return invalid("the input %q must have shape %v, where -1 is any size, got %v", p.name, p.shape, t.shape)
	}
	return nil
}

// signature returns the one of a name; "" is the default.
func (v *version) signature(name string) (*signature, error) {
	name = cmp.Or(name, defaultSignature)
	s := v.signatures[name]
	if s == nil {
		return nil, invalid("Serving signature name: %.100q not found in signature def; the model has %q", name, slices.Sorted(maps.Keys(v.signatures)))
	}
	return s, s.refusal
}

// call checks a tensor for each of a signature's inputs, and returns one for each of its outputs.
func (q *activeRequest) call(s *signature, inputs []tensor) ([]tensor, error) {
	columns := false
	for i, input := range s.inputs {
		if err := input.check(inputs[i]); err != nil {
			return nil, err
		}
		if input.isColumn(inputs[i]) {
			inputs[i].shape, columns = []int{inputs[i].shape[0], 1}, true
		}
		if len(inputs[i].shape) > 0 && input.hasRows() {
			if err := q.checkInstances(inputs[i].shape[0]); err != nil {
				return nil, err
			}
		}
	}
	if s.takeFiles != nil {
		return s.takeFiles(q, inputs[0])
	}
	if s.rowByRow && len(inputs) > 0 && commonRows(inputs) == 0 {
		return nil, invalid("the inputs %q must all have the same number of rows", portNames(s.inputs))
	}
	outputs, err := s.batcher.do(q.ctx, inputs)
	for i, output := range outputs {
		if columns && len(output.shape) == 2 && output.shape[1] == 1 {
			outputs[i].shape = output.shape[:1]
		}
	}
	return outputs, err
}
