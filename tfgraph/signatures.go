package tfgraph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
)

// Signatures returns the model's signatures by name, as stored. They must not be changed.
func (m *SavedModel) Signatures() map[string]*corepb.SignatureDef { return m.meta.SignatureDef }

// StartSignatures is [SavedModel.Start] for all signatures at once, and refuses the same ops. It
// returns their inputs and outputs by tensor name; sparse and ragged ones have none and are left out.
func (m *SavedModel) StartSignatures(options SessionOptions) (*Session, map[string]Value, error) {
	var names []string
	for name, signature := range m.meta.SignatureDef {
		for _, end := range slices.AppendSeq(slices.Collect(maps.Values(signature.GetInputs())), maps.Values(signature.GetOutputs())) {
			if name != initSignature && end.GetName() != "" {
				names = append(names, end.GetName())
			}
		}
	}
	if names == nil {
		return nil, nil, fmt.Errorf("%s has no signature to serve", SavedModelFile)
	}
	session, _, _, err := m.Start(&Signature{input: names[0], output: names[0]}, options)
	if err != nil {
		return nil, nil, err
	}
	ends := map[string]Value{}
	for _, name := range names {
		ends[name] = session.graph.named(name)
	}
	if err := session.graph.err; err != nil {
		return nil, nil, errors.Join(err, session.Close())
	}
	return session, ends, nil
}

// DataType returns the type of a value's elements. That of an old-style variable is what it holds.
func (v Value) DataType() DataType {
	const referenceOffset = 100
	return v.output.DataType() % referenceOffset
}

// InferredShape returns the shape that the graph gives a value, with -1 for an open size. ranked is
// false if not even the number of dimensions is known.
func (v Value) InferredShape() (shape []int, ranked bool) {
	sizes, err := v.output.Shape().ToSlice()
	for _, size := range sizes {
		shape = append(shape, int(size))
	}
	return shape, err == nil
}

// TensorOfBytes returns a tensor of any numeric type, with a copy of its memory, given in pieces.
func TensorOfBytes(dataType DataType, shape []int, pieces ...[]byte) (*Tensor, error) {
	if dataType == String {
		return nil, errors.New("a string tensor is not plain memory; use StringTensor")
	}
	t, err := allocate(dataType, shape)
	if err != nil {
		return nil, err
	}
	memory, given := t.bytes(), 0
	for _, piece := range pieces {
		copy(memory[min(given, len(memory)):], piece)
		given += len(piece)
	}
	if given != len(memory) {
		t.Free()
		return nil, fmt.Errorf("a tensor of shape %v takes %d bytes, got %d", shape, len(memory), given)
	}
	return t, nil
}

// Bytes returns a copy of a numeric tensor's memory.
func (t *Tensor) Bytes() []byte { return slices.Clone(t.bytes()) }

// writerMark is the MetaGraphVersion of the SavedModels that [Session.WriteSavedModel] writes.
const writerMark = "staghorn"

// WrittenByStaghorn reports whether [Session.WriteSavedModel] wrote the graph.
func (m *SavedModel) WrittenByStaghorn() bool {
	return m.meta.GetMetaInfoDef().GetMetaGraphVersion() == writerMark
}
