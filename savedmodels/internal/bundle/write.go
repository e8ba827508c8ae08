package bundle

import (
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	graphpb "github.com/wamuir/graft/tensorflow/core/framework/graph_go_proto"
	shapepb "github.com/wamuir/graft/tensorflow/core/framework/tensor_shape_go_proto"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
	variablepb "github.com/wamuir/graft/tensorflow/core/framework/variable_go_proto"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"
)

// Export says which parts of a session's graph make a SavedModel.
type Export struct {
	Input, Output Endpoint
	// Files, if valid, takes a vector of image files, for which OutputOfFiles is the output.
	Files, OutputOfFiles tf.Value
	Weights              []ExportedWeight
}

// Endpoint is a signature's input or output. Its shape has -1 for the batch size.
type Endpoint struct {
	Name  string
	Value tf.Value
	Shape []int
}

// ExportedWeight is a variable, with its key in the checkpoint.
type ExportedWeight struct {
	Key       string
	Variable  *tf.Variable
	Trainable bool
}

// Write writes the session's graph and weights into a new folder. It adds the ops that
// save and restore to the graph, so nothing else may use the session meanwhile.
func Write(dir string, g *tf.Graph, s *tf.Session, export Export) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(checkpointPrefix(dir)), 0o777); err != nil {
		return err
	}
	meta := &corepb.MetaGraphDef{
		MetaInfoDef: &corepb.MetaGraphDef_MetaInfoDef{Tags: []string{servingTag}, MetaGraphVersion: writerMark, TensorflowVersion: tf.Version()},
		GraphDef:    &graphpb.GraphDef{},
	}
	if len(export.Weights) > 0 {
		if meta.SaverDef, err = saveWeights(g.Scope("save"), s, checkpointPrefix(dir), export.Weights); err != nil {
			return err
		}
		if meta.CollectionDef, err = variableCollections(export.Weights); err != nil {
			return err
		}
	}
	meta.SignatureDef = export.signatures()
	graph, err := g.GraphDef()
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(graph, meta.GraphDef); err != nil {
		return err
	}
	closeLoops(meta.GraphDef)
	saved := &corepb.SavedModel{SavedModelSchemaVersion: 1, MetaGraphs: []*corepb.MetaGraphDef{meta}}
	serialized, err := proto.MarshalOptions{Deterministic: true}.Marshal(saved)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, File), serialized, 0o666)
}

func (e Export) signatures() map[string]*corepb.SignatureDef {
	between := func(input, output Endpoint) *corepb.SignatureDef {
		return &corepb.SignatureDef{Inputs: input.info(), Outputs: output.info(), MethodName: "tensorflow/serving/predict"} //nolint:staticcheck // older servers check it
	}
	main := between(e.Input, e.Output)
	signatures := map[string]*corepb.SignatureDef{DefaultSignature: main, servingTag: main} // TFSMLayer looks for the second
	if e.Files.Valid() {
		signatures[BytesSignature] = between(Endpoint{BytesInput, e.Files, []int{-1}}, Endpoint{e.Output.Name, e.OutputOfFiles, e.Output.Shape})
	}
	return signatures
}

func saveWeights(g *tf.Graph, s *tf.Session, prefix string, weights []ExportedWeight) (*corepb.SaverDef, error) {
	keys, values, types := make([]string, len(weights)), make(tf.Values, len(weights)), make([]tf.DataType, len(weights))
	for i, weight := range weights {
		keys[i], values[i], types[i] = weight.Key, weight.Variable.Read, tf.Float
	}
	path := g.NamedOp("filename", "PlaceholderWithDefault", tf.Attrs{"shape": tf.Shape{}}, g.Strings([]string{"model"}))
	names, wholeTensors := g.Strings(keys, len(keys)), g.Strings(make([]string, len(keys)), len(keys))
	save := g.After(g.Op("SaveV2", nil, path, names, wholeTensors, values)).NamedOp("saved", "Identity", nil, path)
	restored := g.Op("RestoreV2", tf.Attrs{"dtypes": types}, path, names, wholeTensors)
	assignments := make([]tf.Value, len(weights))
	for i, weight := range weights {
		assignments[i] = g.Op("AssignVariableOp", nil, weight.Variable.Handle, restored.Sibling(i))
	}
	restore := g.Group(assignments...)
	fed, err := tf.StringTensor([]string{prefix})
	if err != nil {
		return nil, err
	}
	defer fed.Free()
	_, err = s.Run([]tf.Feed{{Input: path, Tensor: fed}}, nil, save)
	return &corepb.SaverDef{FilenameTensorName: path.Name(), SaveTensorName: save.Name(), RestoreOpName: restore.OpName(), Version: corepb.SaverDef_V2}, err
}

// variableCollections lists the weights where Python looks for them.
func variableCollections(weights []ExportedWeight) (map[string]*corepb.CollectionDef, error) {
	all, trainable := &corepb.CollectionDef_BytesList{}, &corepb.CollectionDef_BytesList{}
	for _, weight := range weights {
		v := weight.Variable
		described, err := proto.Marshal(&variablepb.VariableDef{VariableName: v.Handle.Name(), InitializerName: v.Assign.OpName(),
			SnapshotName: v.Read.Name(), IsResource: true, Trainable: weight.Trainable})
		if err != nil {
			return nil, err
		}
		all.Value = append(all.Value, described)
		if weight.Trainable {
			trainable.Value = append(trainable.Value, described)
		}
	}
	return map[string]*corepb.CollectionDef{
		"variables":           {Kind: &corepb.CollectionDef_BytesList_{BytesList: all}},
		"trainable_variables": {Kind: &corepb.CollectionDef_BytesList_{BytesList: trainable}},
	}, nil
}

func (e Endpoint) info() map[string]*corepb.TensorInfo {
	shape := &shapepb.TensorShapeProto{}
	for _, size := range e.Shape {
		shape.Dim = append(shape.Dim, &shapepb.TensorShapeProto_Dim{Size: int64(size)})
	}
	return map[string]*corepb.TensorInfo{e.Name: {
		Encoding: &corepb.TensorInfo_Name{Name: e.Value.Name()}, Dtype: typespb.DataType(e.Value.DataType()), TensorShape: shape}}
}

// writerMark is the MetaGraphVersion of the SavedModels that [Write] writes.
const writerMark = "staghorn"

// WrittenByStaghorn reports whether [Write] wrote the graph.
func (m *SavedModel) WrittenByStaghorn() bool {
	return m.meta.GetMetaInfoDef().GetMetaGraphVersion() == writerMark
}

// OutputName is the key of the output in the signatures of a written SavedModel. The input's key is
// the name of the input layer.
const OutputName = "scores"

// BytesSignature names the signature that takes image files, and BytesInput is the key of its input.
const BytesSignature, BytesInput = "serving_bytes", "image_bytes"
