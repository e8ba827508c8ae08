package tfgraph

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	tf "github.com/wamuir/graft/tensorflow"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"
)

// SavedModelFile is the file that makes a folder a SavedModel.
const SavedModelFile = "saved_model.pb"

const (
	servingTag       = "serve"
	defaultSignature = "serving_default"
	initSignature    = "__saved_model_init_op"
	maxProtoBytes    = 1<<31 - 1
)

func checkpointPrefix(dir string) string { return filepath.Join(dir, "variables", "variables") }

// SavedModel is a SavedModel's graph, read as data. Nothing in it runs until [SavedModel.Start].
type SavedModel struct {
	dir  string
	meta *corepb.MetaGraphDef
}

// ReadSavedModel reads the graph for serving from a SavedModel folder.
func ReadSavedModel(dir string) (*SavedModel, error) {
	dir, err := filepath.Abs(dir) // TensorFlow would take a relative "gs://x" for an address
	if err != nil {
		return nil, err
	}
	serialized, err := bounded.ReadFile(filepath.Join(dir, SavedModelFile), maxProtoBytes)
	if err != nil {
		return nil, err
	}
	var saved corepb.SavedModel
	if err := proto.Unmarshal(serialized, &saved); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", SavedModelFile, err)
	}
	var serving []*corepb.MetaGraphDef
	for _, meta := range saved.MetaGraphs {
		if slices.Contains(meta.GetMetaInfoDef().GetTags(), servingTag) || len(saved.MetaGraphs) == 1 {
			serving = append(serving, meta)
		}
	}
	if serving == nil {
		return nil, fmt.Errorf("%s holds no graph with the tag %q", SavedModelFile, servingTag)
	}
	// Further tags mark the graphs for a GPU or TPU.
	return &SavedModel{dir, slices.MinFunc(serving, func(a, b *corepb.MetaGraphDef) int {
		return len(a.GetMetaInfoDef().GetTags()) - len(b.GetMetaInfoDef().GetTags())
	})}, nil
}

// RootMetadata returns the JSON in which Keras described the model up to TensorFlow 2.4, or "".
func (m *SavedModel) RootMetadata() string {
	for _, root := range m.meta.GetObjectGraphDef().GetNodes() {
		return root.GetUserObject().GetMetadata() //nolint:staticcheck // old files are what it is read for
	}
	return ""
}

// Signature is the one input and the one output through which a SavedModel classifies.
type Signature struct {
	// InputShape has the batch size first, and -1 for an open size. It is nil if the rank is unknown.
	InputShape []int
	// FinalOp is the type of the op that computes the output, such as Softmax, past any that only
	// hand it on.
	FinalOp string

	input, output string
}

// Signature chooses the default signature, or the only one, and its float32 input and output.
func (m *SavedModel) Signature() (*Signature, error) {
	signatures := maps.Clone(m.meta.SignatureDef)
	delete(signatures, initSignature)
	name, err := chooseKey("signature", signatures, defaultSignature, servingTag, "predict", "predict_images")
	if err != nil {
		return nil, err
	}
	inputs, outputs := signatures[name].GetInputs(), maps.Clone(signatures[name].GetOutputs())
	inputName, err := chooseKey("input", inputs)
	if err != nil {
		return nil, fmt.Errorf("the signature %q %w", name, err)
	}
	input := inputs[inputName]
	if input.GetDtype() != typespb.DataType_DT_FLOAT {
		return nil, fmt.Errorf("the input %q must take float32 images, but takes %v", inputName, input.GetDtype())
	}
	maps.DeleteFunc(outputs, func(_ string, output *corepb.TensorInfo) bool { return output.GetDtype() != typespb.DataType_DT_FLOAT })
	outputName, err := chooseKey("float32 output", outputs, "probabilities", "scores", "predictions", "logits")
	if err != nil {
		return nil, fmt.Errorf("the signature %q %w", name, err)
	}
	signature := &Signature{input: input.GetName(), output: outputs[outputName].GetName()}
	for _, size := range input.GetTensorShape().GetDim() {
		signature.InputShape = append(signature.InputShape, int(max(-1, size.GetSize())))
	}
	signature.FinalOp = indexGraph(m.meta.GetGraphDef()).finalOp(signature.output)
	return signature, nil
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

// initOps returns the ops that must run once after the weights are restored.
func (m *SavedModel) initOps() []string {
	var ops []string
	for _, output := range m.meta.SignatureDef[initSignature].GetOutputs() {
		ops = append(ops, output.GetName())
	}
	for _, collection := range []string{"saved_model_main_op", "legacy_init_op"} {
		if ops == nil {
			ops = m.meta.CollectionDef[collection].GetNodeList().GetValue()
		}
	}
	return ops
}

// Start opens a session with the model's weights in it, and returns the signature's two ends. The
// caller closes the session.
//
// It refuses a model whose signatures, restore op or init op can reach an op that touches other
// files, the network or Python. TensorFlow is given only the ops that passed that check.
func (m *SavedModel) Start(signature *Signature, options SessionOptions) (session *Session, input, output Value, err error) {
	checked, err := m.checkedGraph()
	if err != nil {
		return nil, Value{}, Value{}, err
	}
	serialized, err := proto.Marshal(checked)
	if err != nil {
		return nil, Value{}, Value{}, err
	}
	g := NewGraph()
	if err := g.raw.Import(serialized, ""); err != nil {
		return nil, Value{}, Value{}, fmt.Errorf("TensorFlow cannot load the graph: %w", err)
	}
	input, output = g.named(signature.input), g.named(signature.output)
	if session, err = NewSession(g, options); err != nil {
		return nil, Value{}, Value{}, err
	}
	if err := m.restore(session); err != nil {
		return nil, Value{}, Value{}, errors.Join(err, session.Close())
	}
	return session, input, output, nil
}

func (m *SavedModel) restore(session *Session) error {
	g, saver := session.graph, m.meta.GetSaverDef()
	if _, err := os.Stat(checkpointPrefix(m.dir) + ".index"); saver != nil && (err == nil || m.hasVariables()) {
		// TensorFlow's own reader can abort the process on a damaged index.
		if _, err := ReadCheckpoint(m.dir); err != nil {
			return err
		}
		prefix, err := StringTensor([]string{checkpointPrefix(m.dir)})
		if err != nil {
			return err
		}
		defer prefix.Free()
		if _, err := session.Run([]Feed{{g.named(saver.FilenameTensorName), prefix}}, nil, g.named(saver.RestoreOpName)); err != nil {
			return fmt.Errorf("cannot restore the weights from variables/: %w", err)
		}
	}
	for _, op := range m.initOps() {
		if _, err := session.Run(nil, nil, g.named(op)); err != nil {
			return err
		}
	}
	return nil
}

func (m *SavedModel) hasVariables() bool {
	for _, node := range m.meta.GetGraphDef().GetNode() {
		if strings.HasPrefix(node.Op, "Var") {
			return true
		}
	}
	return false
}

// splitTensorName reads "op", "op:1", "^op" and, inside a function, "op:output:1".
func splitTensorName(name string) (op string, index int) {
	parts := strings.Split(strings.TrimPrefix(name, "^"), ":")
	if len(parts) > 1 {
		index, _ = strconv.Atoi(parts[len(parts)-1])
	}
	return parts[0], index
}

// named finds an op's output in an imported graph.
func (g *Graph) named(name string) Value {
	opName, index := splitTensorName(name)
	op := g.raw.Operation(opName)
	if op == nil || index < 0 || index >= op.NumOutputs() && strings.Contains(name, ":") {
		g.Fail(fmt.Errorf("%s is damaged: its graph has no tensor %q", SavedModelFile, name))
		return Value{}
	}
	return Value{tf.Output{Op: op, Index: index}}
}
