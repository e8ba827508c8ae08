package bundle

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/maskedcrc"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
)

// writeDoubler writes a SavedModel that multiplies by a variable, after change has had its output.
func writeDoubler(t testing.TB, change func(g *tf.Graph, y tf.Value) tf.Value) string {
	g := tf.NewGraph()
	x, factors := g.Placeholder("x", tf.Float, -1, 2), g.Variable("factors", 2)
	y := change(g, g.Mul(x, factors.Read))
	session, err := tf.NewSession(g, tf.SessionOptions{})
	testkit.Must(t, err)
	defer session.Close()
	testkit.Must(t, session.Assign([]*tf.Variable{factors}, [][]float32{{2, 3}}))
	dir := filepath.Join(t.TempDir(), "model")
	testkit.Must(t, Write(dir, g, session, Export{
		Input: Endpoint{"x", x, []int{-1, 2}}, Output: Endpoint{"y", y, []int{-1, 2}}, Weights: []ExportedWeight{{"factors", factors, true}}}))
	return dir
}

func startSaved(t *testing.T, dir string) (*tf.Session, tf.Value, tf.Value, error) {
	saved, err := Read(dir)
	testkit.Must(t, err)
	signature, err := saved.Signature()
	testkit.Must(t, err)
	session, ends, err := saved.Start(tf.SessionOptions{})
	return session, ends[signature.Input], ends[signature.Output], err
}

func TestOnlyReachableOpsAreChecked(t *testing.T) {
	target := filepath.Join(t.TempDir(), "written")
	write := func(g *tf.Graph) tf.Value {
		return g.Op("WriteFile", nil, g.Strings([]string{target}), g.Strings([]string{"text"}))
	}
	_, _, _, err := startSaved(t, writeDoubler(t, func(g *tf.Graph, y tf.Value) tf.Value { return g.After(write(g)).Op("Identity", nil, y) }))
	if err == nil || !strings.Contains(err.Error(), "WriteFile") {
		t.Errorf("a write that the output waits for: got error %v", err)
	}

	session, x, y, err := startSaved(t, writeDoubler(t, func(g *tf.Graph, y tf.Value) tf.Value { write(g); return y }))
	testkit.Must(t, err)
	defer session.Close()
	input, err := tf.TensorOf([]float32{1, 10}, 1, 2)
	testkit.Must(t, err)
	defer input.Free()
	got, err := session.RunFloats([]tf.Feed{{Input: x, Tensor: input}}, []tf.Value{y})
	if _, statErr := os.Stat(target); err != nil || !slices.Equal(got[0], []float32{2, 30}) || statErr == nil {
		t.Errorf("a write that nothing reaches: got %v and %v; looking for its file gave %v", got, err, statErr)
	}
}

func TestRestoreAndInitAreCheckedToo(t *testing.T) {
	dir := writeDoubler(t, func(_ *tf.Graph, y tf.Value) tf.Value { return y })
	for refused, change := range map[string]func(meta *corepb.MetaGraphDef){
		"SaveV2": func(meta *corepb.MetaGraphDef) { meta.SaverDef.RestoreOpName = meta.SaverDef.SaveTensorName },
		"RestoreV2": func(meta *corepb.MetaGraphDef) { // run without the path fed, it reads the one in the graph
			meta.CollectionDef["legacy_init_op"] = &corepb.CollectionDef{Kind: &corepb.CollectionDef_NodeList_{
				NodeList: &corepb.CollectionDef_NodeList{Value: []string{meta.SaverDef.RestoreOpName}}}}
		},
	} {
		saved, err := Read(dir)
		testkit.Must(t, err)
		change(saved.meta)
		if _, err := saved.checkedGraph(); err == nil || !strings.Contains(err.Error(), refused) {
			t.Errorf("got error %v, want one about %s", err, refused)
		}
	}
}

func FuzzCheckpointIndex(f *testing.F) {
	index, err := os.ReadFile(checkpointPrefix(writeDoubler(f, func(_ *tf.Graph, y tf.Value) tf.Value { return y })) + ".index")
	testkit.Must(f, err)
	f.Add(index)
	f.Fuzz(func(t *testing.T, data []byte) {
		c := &Checkpoint{entries: map[string]*corepb.BundleEntryProto{}}
		_ = c.parse(data)
		// The same bytes as one block with a right checksum, which mutation alone would never find.
		block := append(slices.Clone(data), 0)
		block = binary.LittleEndian.AppendUint32(block, maskedcrc.Sum(block))
		budget := 64 * len(block)
		_ = eachEntry(block, binary.AppendUvarint([]byte{0}, uint64(len(data))), &budget, func(key string, value []byte) error {
			if len(key)+len(value) > len(data) {
				t.Errorf("an entry of %d bytes came from a block of %d", len(key)+len(value), len(data))
			}
			return nil
		})
	})
}

func TestInitReadsOnlyTheModelsOwnAssets(t *testing.T) {
	dir := writeDoubler(t, func(g *tf.Graph, y tf.Value) tf.Value {
		g.NamedOp("read", "ReadFile", nil, g.NamedOp("path", "Identity", nil, g.Strings([]string{"elsewhere"})))
		return y
	})
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "assets"), 0o777))
	for _, name := range []string{"assets/own.txt", "../outside.txt"} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("text"), 0o666))
	}
	for _, c := range []struct {
		node, file string
		starts     bool
	}{
		{"path:0", "own.txt", true},
		{"path:0", "../../outside.txt", false},
		{"path:0", filepath.Join(dir, "../outside.txt"), false},
		{"path:0", ".", false},
		{"another:0", "own.txt", false},
	} {
		saved, err := Read(dir)
		testkit.Must(t, err)
		named := func(name string) *corepb.TensorInfo {
			return &corepb.TensorInfo{Encoding: &corepb.TensorInfo_Name{Name: name}}
		}
		saved.meta.AssetFileDef = []*corepb.AssetFileDef{{TensorInfo: named(c.node), Filename: c.file}}
		saved.meta.SignatureDef[initSignature] = &corepb.SignatureDef{Outputs: map[string]*corepb.TensorInfo{initSignature: named("read")}}
		session, _, err := saved.Start(tf.SessionOptions{})
		if err == nil {
			testkit.Must(t, session.Close())
		}
		if c.starts && err != nil || !c.starts && (err == nil || !strings.Contains(err.Error(), "refused")) {
			t.Errorf("%+v: got error %v", c, err)
		}
	}
}
