// Package graphdef reads a stored TensorFlow graph as data, without running it.
package graphdef

import (
	"strconv"
	"strings"

	functionpb "github.com/wamuir/graft/tensorflow/core/framework/function_go_proto"
	graphpb "github.com/wamuir/graft/tensorflow/core/framework/graph_go_proto"
	nodepb "github.com/wamuir/graft/tensorflow/core/framework/node_def_go_proto"
)

// Scope is a graph or the body of a function, by name.
type Scope struct {
	Nodes     map[string]*nodepb.NodeDef
	Functions map[string]*functionpb.FunctionDef
}

// Index returns the outermost scope of a graph. Of two nodes with one name, the last counts.
func Index(graph *graphpb.GraphDef) Scope {
	functions := map[string]*functionpb.FunctionDef{}
	for _, function := range graph.GetLibrary().GetFunction() {
		functions[function.GetSignature().GetName()] = function
	}
	return Scope{byName(graph.GetNode()), functions}
}

// Body returns the scope inside a function.
func (s Scope) Body(function *functionpb.FunctionDef) Scope {
	return Scope{byName(function.NodeDef), s.Functions}
}

func byName(nodes []*nodepb.NodeDef) map[string]*nodepb.NodeDef {
	index := make(map[string]*nodepb.NodeDef, len(nodes))
	for _, node := range nodes {
		index[node.Name] = node
	}
	return index
}

// Callee returns the function to which a node passes its inputs as they are, or nil.
func (s Scope) Callee(node *nodepb.NodeDef) *functionpb.FunctionDef {
	if node.Op == "StatefulPartitionedCall" || node.Op == "PartitionedCall" {
		return s.Functions[node.Attr["f"].GetFunc().GetName()]
	}
	return s.Functions[node.Op]
}

// Split reads the tensor names "op", "op:1", "^op" and, inside a function, "op:output:1".
func Split(name string) (op string, index int) {
	parts := strings.Split(strings.TrimPrefix(name, "^"), ":")
	if len(parts) > 1 {
		index, _ = strconv.Atoi(parts[len(parts)-1])
	}
	return parts[0], index
}
