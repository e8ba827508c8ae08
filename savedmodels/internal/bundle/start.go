package bundle

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/graphdef"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/opcheck"
	graphpb "github.com/wamuir/graft/tensorflow/core/framework/graph_go_proto"
	"google.golang.org/protobuf/proto"
)

// Start opens a session with the model's weights in it, and returns the inputs and outputs of all its
// signatures by tensor name; sparse and ragged ones have none. The caller closes the session.
//
// It refuses a model whose signatures, restore op or init op can reach an op that touches other
// files, the network or Python. TensorFlow is given only the ops that passed that check.
func (m *SavedModel) Start(options tf.SessionOptions) (*tf.Session, map[string]tf.Value, error) {
	checked, err := m.checkedGraph()
	if err != nil {
		return nil, nil, err
	}
	serialized, err := proto.Marshal(checked)
	if err != nil {
		return nil, nil, err
	}
	g, err := tf.ImportGraph(serialized)
	if err != nil {
		return nil, nil, fmt.Errorf("TensorFlow cannot load the graph: %w", err)
	}
	ends := map[string]tf.Value{}
	for _, name := range m.signatureTensors() {
		ends[name] = tensor(g, name)
	}
	if len(ends) == 0 {
		return nil, nil, fmt.Errorf("%s has no signature to serve", File)
	}
	session, err := tf.NewSession(g, options)
	if err != nil {
		return nil, nil, err
	}
	if err := m.restore(g, session); err != nil {
		return nil, nil, errors.Join(err, session.Close())
	}
	return session, ends, nil
}

func (m *SavedModel) signatureTensors() (names []string) {
	for name, signature := range m.meta.SignatureDef {
		for _, end := range slices.AppendSeq(slices.Collect(maps.Values(signature.GetInputs())), maps.Values(signature.GetOutputs())) {
			if name != initSignature && end.GetName() != "" {
				names = append(names, end.GetName())
			}
		}
	}
	return names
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

// checkedGraph returns what the signatures, init and restore can reach. The signatures, whose feeds
// come from outside, read no file. Init may read the model's assets, and restore its checkpoint.
func (m *SavedModel) checkedGraph() (*graphpb.GraphDef, error) {
	graph, assets := m.withAssets()
	runs := []opcheck.Run{{Roots: m.signatureTensors()}, {Roots: m.initOps(), OwnPaths: assets, Readers: assetReaders}}
	if saver := m.meta.GetSaverDef(); saver != nil {
		restore := opcheck.Run{Roots: []string{saver.RestoreOpName, saver.FilenameTensorName}, Readers: map[string]int{"RestoreV2": 0}}
		if path, index := graphdef.Split(saver.FilenameTensorName); index == 0 {
			restore.OwnPaths = []string{path}
		}
		runs = append(runs, restore)
	}
	return opcheck.Prune(graph, runs...)
}

func (m *SavedModel) restore(g *tf.Graph, session *tf.Session) error {
	saver := m.meta.GetSaverDef()
	if _, err := os.Stat(checkpointPrefix(m.dir) + ".index"); saver != nil && (err == nil || m.hasVariables()) {
		// TensorFlow's own reader can abort the process on a damaged index.
		if _, err := ReadCheckpoint(m.dir); err != nil {
			return err
		}
		prefix, err := tf.StringTensor([]string{checkpointPrefix(m.dir)})
		if err != nil {
			return err
		}
		defer prefix.Free()
		feeds := []tf.Feed{{Input: tensor(g, saver.FilenameTensorName), Tensor: prefix}}
		if _, err := session.Run(feeds, nil, op(g, saver.RestoreOpName)); err != nil {
			return fmt.Errorf("cannot restore the weights from variables/: %w", err)
		}
	}
	for _, name := range m.initOps() {
		if _, err := session.Run(nil, nil, op(g, name)); err != nil {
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

// op finds an op, or its output, in an imported graph. A missing one fails the graph.
func op(g *tf.Graph, name string) tf.Value {
	found := g.Find(graphdef.Split(name))
	if !found.Valid() {
		g.Fail(fmt.Errorf("%s is damaged: its graph has no %q", File, name))
	}
	return found
}

// tensor is op for what is fed or fetched, which must be an output.
func tensor(g *tf.Graph, name string) tf.Value {
	found := op(g, name)
	if !found.IsTensor() {
		g.Fail(fmt.Errorf("%s is damaged: %q is no tensor", File, name))
	}
	return found
}
