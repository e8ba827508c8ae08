package bundle

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/savedmodels/internal/graphdef"
	attrpb "github.com/wamuir/graft/tensorflow/core/framework/attr_value_go_proto"
	graphpb "github.com/wamuir/graft/tensorflow/core/framework/graph_go_proto"
	nodepb "github.com/wamuir/graft/tensorflow/core/framework/node_def_go_proto"
	tensorpb "github.com/wamuir/graft/tensorflow/core/framework/tensor_go_proto"
	shapepb "github.com/wamuir/graft/tensorflow/core/framework/tensor_shape_go_proto"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
)

// assetReaders are the ops that may read an asset, each with its input that takes the path.
var assetReaders = map[string]int{"InitializeTableFromTextFileV2": 1, "ReadFile": 0}

// assetPaths returns the path of each asset by the name of its node. The path is "" unless it leads
// to a regular file without leaving the model's folder.
func (m *SavedModel) assetPaths() map[string]string {
	assets := slices.Clone(m.meta.AssetFileDef)
	for _, packed := range m.meta.CollectionDef["saved_model_assets"].GetAnyList().GetValue() { // TensorFlow 1
		if asset := new(corepb.AssetFileDef); packed.UnmarshalTo(asset) == nil {
			assets = append(assets, asset)
		}
	}
	paths := map[string]string{}
	for _, asset := range assets {
		node, _ := graphdef.Split(asset.GetTensorInfo().GetName())
		paths[node] = m.ownFile(filepath.Join("assets", asset.GetFilename()))
	}
	return paths
}

func (m *SavedModel) ownFile(name string) string {
	root, err := os.OpenRoot(m.dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return filepath.Join(m.dir, name)
}

// withAssets returns the graph with each asset's path as a constant, which nothing in the model can
// change, and the names of those constants.
func (m *SavedModel) withAssets() (graph *graphpb.GraphDef, ownPaths []string) {
	whole, paths := m.meta.GetGraphDef(), m.assetPaths()
	held := map[string]string{} // TensorFlow 2 keeps each path in a variable, and reads it from there
	for _, node := range whole.GetNode() {
		if node.Op == "AssignVariableOp" && len(node.Input) > 1 {
			if path, isAsset := paths[node.Input[1]]; isAsset {
				held[node.Input[0]] = path
			}
		}
	}
	graph = &graphpb.GraphDef{Versions: whole.GetVersions(), Library: whole.GetLibrary()}
	own := map[string]bool{}
	for _, node := range whole.GetNode() {
		path, isAsset := paths[node.Name]
		if !isAsset && node.Op == "ReadVariableOp" && len(node.Input) > 0 {
			path, isAsset = held[node.Input[0]]
		}
		if isAsset {
			node = stringConstant(node.Name, path)
		}
		if own[node.Name] = path != ""; path == "" { // a later node of the same name takes its place
			delete(own, node.Name)
		}
		graph.Node = append(graph.Node, node)
	}
	return graph, slices.Collect(maps.Keys(own))
}

func stringConstant(name, text string) *nodepb.NodeDef {
	value := &tensorpb.TensorProto{Dtype: typespb.DataType_DT_STRING, TensorShape: &shapepb.TensorShapeProto{}, StringVal: [][]byte{[]byte(text)}}
	return &nodepb.NodeDef{Name: name, Op: "Const", Attr: map[string]*attrpb.AttrValue{
		"dtype": {Value: &attrpb.AttrValue_Type{Type: value.Dtype}}, "value": {Value: &attrpb.AttrValue_Tensor{Tensor: value}}}}
}
