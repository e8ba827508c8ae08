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

// writerMark is the MetaGraphVersion of the SavedModels that [Session.WriteSavedModel] writes.
const writerMark = "staghorn"

// WrittenByStaghorn reports whether [Session.WriteSavedModel] wrote the graph.
func (m *SavedModel) WrittenByStaghorn() bool {
	return m.meta.GetMetaInfoDef().GetMetaGraphVersion() == writerMark
}
