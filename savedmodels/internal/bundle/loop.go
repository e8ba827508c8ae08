package bundle

import (
	"strings"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	graphpb "github.com/wamuir/graft/tensorflow/core/framework/graph_go_proto"
)

// nextSuffix, after the name of a Merge, names the op that gives its value for the next round of a loop.
const nextSuffix = "/next"

// Map adds a loop that applies a function to each element of a vector, and stacks the float32 results, which
// have the given shape. The C API cannot add a cycle, so the loop runs only in the graph that [Write] stores.
func Map(g *tf.Graph, vector tf.Value, shape []int, function func(g *tf.Graph, element tf.Value) tf.Value) tf.Value {
	enter := func(x tf.Value, constant bool) tf.Value {
		return g.Op("Enter", tf.Attrs{"frame_name": "each_element", "is_constant": constant, "parallel_iterations": 4}, x)
	}
	variable := func(start tf.Value) tf.Value {
		entered := enter(start, false)
		return g.Op("Merge", nil, tf.Values{entered, entered})
	}
	floats := tf.Attrs{"element_dtype": tf.Float}
	index, results := variable(g.Int(0)), variable(g.Op("EmptyTensorList", floats, g.Ints(shape...), g.Int(-1)))
	goesOn := g.Op("LoopCond", nil, g.Op("Less", nil, index, enter(g.Op("Size", nil, vector), true)))
	resultsAtEnd := g.Op("Switch", nil, results, goesOn)

	current := g.Op("Identity", nil, g.Op("Switch", nil, index, goesOn).Sibling(1))
	body := g.After(current) // which puts its constants into the loop
	result := function(body, body.Op("GatherV2", nil, enter(vector, true), current, body.Int(0)))
	next := func(merge, value tf.Value) {
		g.NamedOp(merge.OpName()[strings.LastIndex(merge.OpName(), "/")+1:]+nextSuffix, "NextIteration", nil, value)
	}
	next(index, body.Add(current, body.Int(1)))
	next(results, body.Op("TensorListPushBack", nil, resultsAtEnd.Sibling(1), result))
	return g.Op("TensorListStack", floats, g.Op("Exit", nil, resultsAtEnd), g.Ints(shape...))
}

// closeLoops adds the edges that [Map] leaves out.
func closeLoops(graph *graphpb.GraphDef) {
	for _, node := range graph.Node {
		if node.Op == "Merge" && node.Input[0] == node.Input[1] {
			node.Input[1] = node.Name + nextSuffix
		}
	}
}
