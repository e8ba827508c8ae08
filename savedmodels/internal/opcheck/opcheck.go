// Package opcheck keeps a SavedModel from reaching files, the network or Python. It finds the ops
// that a run can reach, inside functions too, and refuses any that is not known to be harmless.
package opcheck

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/graphdef"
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
	var list oppb.OpList
	_ = proto.Unmarshal(tf.OpList(), &list) // on failure every op is unknown, and refused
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
	graphdef.Scope
	// ownPath holds the tensors that are the path of one of the model's own files.
	ownPath map[string]bool
}

func (s scope) isOwnPath(tensor string) bool {
	for range maxCallDepth {
		name, index := graphdef.Split(tensor)
		if s.ownPath[name] && index == 0 {
			return true
		}
		node := s.Nodes[name]
		if node.GetOp() != "Identity" || len(node.Input) == 0 {
			break
		}
		tensor = node.Input[0]
	}
	return false
}

// Run is one use of a graph.
type Run struct {
	// Roots are the tensors and ops that are fed, fetched or run.
	Roots []string
	// OwnPaths are nodes whose first output the caller guarantees to be the path of one of the model's
	// own files in this run. Readers maps the ops that may read those files to the input that takes the path.
	OwnPaths []string
	Readers  map[string]int
}

// inspection gathers the nodes and functions that a model can run, and checks each.
type inspection struct {
	nodes     map[string]bool
	functions map[string]bool
	readers   map[string]int
	done      map[string]bool // functions in this run, each with the arguments that were its own path
}

// Prune returns a copy of a graph with only what the runs can reach, or an error if that is unsafe.
// A node is checked under the first run that reaches it, so the least trusted run must come first.
func Prune(whole *graphpb.GraphDef, runs ...Run) (*graphpb.GraphDef, error) {
	top, found := scope{Scope: graphdef.Index(whole)}, &inspection{nodes: map[string]bool{}, functions: map[string]bool{}}
	for _, run := range runs {
		top.ownPath, found.readers, found.done = map[string]bool{}, run.Readers, map[string]bool{}
		for _, name := range run.OwnPaths {
			top.ownPath[name] = true
		}
		if err := found.reach(top, slices.Clone(run.Roots)); err != nil {
			return nil, err
		}
	}
	checked := &graphpb.GraphDef{Versions: whole.GetVersions(), Library: &functionpb.FunctionDefLibrary{}}
	for _, node := range whole.GetNode() {
		if found.nodes[node.Name] && top.Nodes[node.Name] == node {
			checked.Node = append(checked.Node, node)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found.functions)) {
		checked.Library.Function = append(checked.Library.Function, top.Functions[name])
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
		name, _ := graphdef.Split(waiting[len(waiting)-1])
		waiting = waiting[:len(waiting)-1]
		if node := top.Nodes[name]; node != nil && !i.nodes[name] {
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
	pathAt, reads := i.readers[node.Op]
	switch {
	case !known && s.Functions[node.Op] == nil:
		return fmt.Errorf("the node %q is of the op %s, which this TensorFlow lacks; custom ops are not supported", node.Name, node.Op)
	case reads && pathAt < len(node.Input) && s.isOwnPath(node.Input[pathAt]):
	case known && !keepsToItself.MatchString(node.Op) && (stateful || reachesOut.MatchString(node.Op)):
		return fmt.Errorf("is refused: its node %q is of the op %s, which can reach files, the network or other state outside the model", node.Name, node.Op)
	}
	callee := s.Callee(node)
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
		if key == "f" && callee != nil && len(named) > 0 && s.Functions[named[0]] == callee {
			named = named[1:]
		}
		for _, name := range named {
			function := s.Functions[name]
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
	body := scope{caller.Body(function), ownPath}
	for _, argument := range function.GetSignature().GetInputArg() {
		if body.Nodes[argument.Name] != nil {
			delete(ownPath, argument.Name) // a node of the same name would pass for it
		}
	}
	if len(body.Nodes) != len(function.NodeDef) {
		return fmt.Errorf("its graph is damaged: two nodes of the function %q have one name", name)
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
