package tfgraph

/*
#include "tensorflow/c/c_api.h"
*/
import "C"

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"unsafe"

	attrpb "github.com/wamuir/graft/tensorflow/core/framework/attr_value_go_proto"
	functionpb "github.com/wamuir/graft/tensorflow/core/framework/function_go_proto"
	graphpb "github.com/wamuir/graft/tensorflow/core/framework/graph_go_proto"
	nodepb "github.com/wamuir/graft/tensorflow/core/framework/node_def_go_proto"
	oppb "github.com/wamuir/graft/tensorflow/core/framework/op_def_go_proto"
	"google.golang.org/protobuf/proto"
)

// An op may run if TensorFlow calls it stateless and its name is not in reachesOut, or if it is in
// keepsToItself. So a stateful op that a later TensorFlow adds is refused until it is listed.
var (
	reachesOut = regexp.MustCompile(`File|Dataset|Reader|Debug|Py[A-Z]|ImmutableConst|Vocab|Abort|Rpc|Save|Restore|Checkpoint|` +
		`Summary|Print|Send|Recv|TPU|TRT|Remote|SymbolicGradient|^_`)
	keepsToItself = regexp.MustCompile(`^(VarHandleOp|Variable(V2)?|VarIsInitializedOp|VariableShape|(Read|Assign|AssignAdd|AssignSub)VariableOp|` +
		`ResourceGather(Nd)?|DisableCopyOnRead|StatefulPartitionedCall|If|While|Case|Assert|CheckNumerics(V2)?|XlaCallModule|` +
		`Random(Uniform|UniformInt|StandardNormal|Shuffle)|TruncatedNormal|RngReadAndSkip|StatelessRandomGetAlg|TensorArray\w*V3|` +
		`HashTableV2|LookupTable(Import|Find|Size)V2|InitializeTableV2)$`)
)

// opIsStateful has an entry for each op that TensorFlow knows.
var opIsStateful = sync.OnceValue(func() map[string]bool {
	buffer := C.TF_GetAllOpList()
	defer C.TF_DeleteBuffer(buffer)
	var list oppb.OpList
	_ = proto.Unmarshal(unsafe.Slice((*byte)(buffer.data), buffer.length), &list) // on failure every op is unknown, and refused
	stateful := map[string]bool{}
	for _, op := range list.Op {
		stateful[op.Name] = op.IsStateful
	}
	return stateful
})

// maxCallDepth bounds how deeply functions may call functions.
const maxCallDepth = 200

// scope is a graph or the body of a function.
type scope struct {
	nodes     map[string]*nodepb.NodeDef
	functions map[string]*functionpb.FunctionDef
	// ownPath holds the tensors that are the path of the model's own checkpoint.
	ownPath map[string]bool
}

func indexNodes(nodes []*nodepb.NodeDef) map[string]*nodepb.NodeDef {
	index := make(map[string]*nodepb.NodeDef, len(nodes))
	for _, node := range nodes {
		index[node.Name] = node
	}
	return index
}

func indexGraph(graph *graphpb.GraphDef) scope {
	functions := map[string]*functionpb.FunctionDef{}
	for _, function := range graph.GetLibrary().GetFunction() {
		functions[function.GetSignature().GetName()] = function
	}
	return scope{nodes: indexNodes(graph.GetNode()), functions: functions}
}

// callee returns the function to which a node passes its inputs as they are, or nil.
func (s scope) callee(node *nodepb.NodeDef) *functionpb.FunctionDef {
	if node.Op == "StatefulPartitionedCall" || node.Op == "PartitionedCall" {
		return s.functions[node.Attr["f"].GetFunc().GetName()]
	}
	return s.functions[node.Op]
}

func (s scope) finalOp(tensor string) string {
	for range maxCallDepth {
		name, index := splitTensorName(tensor)
		node := s.nodes[name]
		if node == nil {
			break
		}
		if function := s.callee(node); function != nil && index >= 0 && index < len(function.GetSignature().GetOutputArg()) {
			s.nodes, tensor = indexNodes(function.NodeDef), function.Ret[function.Signature.OutputArg[index].Name]
		} else if slices.Contains([]string{"Identity", "Reshape", "Squeeze", "Cast"}, node.Op) && len(node.Input) > 0 {
			tensor = node.Input[0]
		} else {
			return node.Op
		}
	}
	return ""
}

func (s scope) isOwnPath(tensor string) bool {
	for range maxCallDepth {
		name, index := splitTensorName(tensor)
		if s.ownPath[name] && index == 0 {
			return true
		}
		node := s.nodes[name]
		if node.GetOp() != "Identity" || len(node.Input) == 0 {
			break
		}
		tensor = node.Input[0]
	}
	return false
}

// inspection gathers the nodes and functions that a model can run, and checks each.
type inspection struct {
	nodes     map[string]bool
	functions map[string]bool
	done      map[string]bool // functions, each with the arguments that were its own path
}

// checkedGraph returns the graph with only what the signatures, restore and init can reach.
func (m *SavedModel) checkedGraph() (*graphpb.GraphDef, error) {
	whole := m.meta.GetGraphDef()
	top, found := indexGraph(whole), &inspection{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	roots := slices.Clone(m.initOps())
	for _, signature := range m.meta.SignatureDef {
		for _, end := range slices.AppendSeq(slices.Collect(maps.Values(signature.GetInputs())), maps.Values(signature.GetOutputs())) {
			roots = append(roots, end.GetName())
		}
	}
	if err := found.reach(top, roots); err != nil {
		return nil, err
	}
	// Only the restore op is run with the path fed, so only there may the checkpoint be read.
	if saver := m.meta.GetSaverDef(); saver != nil {
		path, index := splitTensorName(saver.FilenameTensorName)
		top.ownPath = map[string]bool{path: index == 0}
		if err := found.reach(top, []string{saver.RestoreOpName, saver.FilenameTensorName}); err != nil {
			return nil, err
		}
	}
	checked := &graphpb.GraphDef{Versions: whole.GetVersions(), Library: &functionpb.FunctionDefLibrary{}}
	for _, node := range whole.GetNode() {
		if found.nodes[node.Name] && top.nodes[node.Name] == node {
			checked.Node = append(checked.Node, node)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found.functions)) {
		checked.Library.Function = append(checked.Library.Function, top.functions[name])
	}
	checked = proto.CloneOf(checked)
	unplace(checked.Node)
	for _, function := range checked.Library.Function {
		unplace(function.NodeDef)
	}
	return checked, nil
}

// unplace frees nodes from the devices, and the session settings, of the machine that saved them.
func unplace(nodes []*nodepb.NodeDef) {
	for _, node := range nodes {
		node.Device = ""
		for _, attribute := range []string{"_class", "config", "config_proto", "executor_type"} {
			delete(node.Attr, attribute)
		}
	}
}

func (i *inspection) reach(top scope, waiting []string) error {
	for len(waiting) > 0 {
		name, _ := splitTensorName(waiting[len(waiting)-1])
		waiting = waiting[:len(waiting)-1]
		if node := top.nodes[name]; node != nil && !i.nodes[name] {
			i.nodes[name], waiting = true, append(waiting, node.Input...)
			if err := i.checkNode(top, node, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (i *inspection) checkNode(s scope, node *nodepb.NodeDef, depth int) error {
	stateful, known := opIsStateful()[node.Op]
	switch {
	case !known && s.functions[node.Op] == nil:
		return fmt.Errorf("the node %q is of the op %s, which this TensorFlow lacks; custom ops are not supported", node.Name, node.Op)
	case node.Op == "RestoreV2" && len(node.Input) > 0 && s.isOwnPath(node.Input[0]):
	case known && !keepsToItself.MatchString(node.Op) && (stateful || reachesOut.MatchString(node.Op)):
		return fmt.Errorf("is refused: its node %q is of the op %s, which can reach files, the network or other state outside the model", node.Name, node.Op)
	}
	callee := s.callee(node)
	if callee != nil {
		ownPath := map[string]bool{}
		for at, argument := range callee.GetSignature().GetInputArg() {
			if at < len(node.Input) && s.isOwnPath(node.Input[at]) && len(ownPath) == 0 {
				ownPath[argument.Name] = true
			}
		}
		if err := i.checkFunction(s, callee, ownPath, depth); err != nil {
			return err
		}
	}
	for key, attribute := range node.Attr {
		named := functionsIn(attribute)
		if key == "f" && callee != nil && len(named) > 0 && s.functions[named[0]] == callee {
			named = named[1:]
		}
		for _, name := range named {
			function := s.functions[name]
			if function == nil { // the name of an op may stand for a function
				return fmt.Errorf("is refused: its node %q calls %q, which is not one of the model's functions", node.Name, name)
			}
			if err := i.checkFunction(s, function, nil, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (i *inspection) checkFunction(caller scope, function *functionpb.FunctionDef, ownPath map[string]bool, depth int) error {
	name := function.GetSignature().GetName()
	visit := fmt.Sprintf("%q %v", name, ownPath)
	if i.done[visit] {
		return nil
	}
	if depth > maxCallDepth { // also ends a function that calls itself
		return fmt.Errorf("is refused: its functions call each other more than %d deep", maxCallDepth)
	}
	body := scope{indexNodes(function.NodeDef), caller.functions, ownPath}
	for _, argument := range function.GetSignature().GetInputArg() {
		if body.nodes[argument.Name] != nil {
			delete(ownPath, argument.Name) // a node of the same name would pass for it
		}
	}
	if len(body.nodes) != len(function.NodeDef) {
		return fmt.Errorf("%s is damaged: two nodes of the function %q have one name", SavedModelFile, name)
	}
	for _, node := range function.NodeDef {
		if err := i.checkNode(body, node, depth+1); err != nil {
			return err
		}
	}
	i.functions[name], i.done[visit] = true, true
	return nil
}

// functionsIn lists the functions that an attribute names, its own first.
func functionsIn(attribute *attrpb.AttrValue) []string {
	var names []string
	for _, function := range append([]*attrpb.NameAttrList{attribute.GetFunc()}, attribute.GetList().GetFunc()...) {
		if function.GetName() != "" {
			names = append(names, function.Name)
		}
		for _, inner := range function.GetAttr() {
			names = append(names, functionsIn(inner)...)
		}
	}
	return names
}
