package graphdef

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/interval"
	functionpb "github.com/wamuir/graft/tensorflow/core/framework/function_go_proto"
	graphpb "github.com/wamuir/graft/tensorflow/core/framework/graph_go_proto"
	nodepb "github.com/wamuir/graft/tensorflow/core/framework/node_def_go_proto"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
)

// maxSteps bounds the nodes that [Scope.Range] visits.
const maxSteps = 1000

// call is a scope as one call of it sees it.
type call struct {
	Scope
	caller    *call
	arguments map[string]string // the caller's tensor for each of the function's arguments
	steps     *int
	constant  func(*nodepb.NodeDef) float64
}

func (c *call) enter(node *nodepb.NodeDef, function *functionpb.FunctionDef) *call {
	inner := &call{c.Body(function), c, map[string]string{}, c.steps, c.constant}
	for i, argument := range function.GetSignature().GetInputArg() {
		if i < len(node.Input) {
			inner.arguments[argument.Name] = node.Input[i]
		}
	}
	return inner
}

func dataInputs(node *nodepb.NodeDef) []string {
	return slices.DeleteFunc(slices.Clone(node.Input), func(input string) bool { return strings.HasPrefix(input, "^") })
}

// Range returns the values that a tensor can have, as far as the last ops before it show.
func (s Scope) Range(tensor string) interval.Interval {
	return (&call{Scope: s, steps: new(0), constant: scalar}).rangeOf(tensor)
}

func (c *call) rangeOf(tensor string) interval.Interval {
	name, index := Split(tensor)
	node := c.Nodes[name]
	if *c.steps++; *c.steps > maxSteps || index < 0 {
		return interval.Unknown
	}
	if outer, isArgument := c.arguments[name]; isArgument {
		return c.caller.rangeOf(outer)
	}
	if node == nil {
		return interval.Unknown
	}
	if function := c.Callee(node); index < len(function.GetSignature().GetOutputArg()) {
		return c.enter(node, function).rangeOf(function.Ret[function.Signature.OutputArg[index].Name])
	}
	inputs := dataInputs(node)
	input := func(i int) interval.Interval {
		if i >= len(inputs) {
			return interval.Unknown
		}
		return c.rangeOf(inputs[i])
	}
	fold := func(count int, combine func(a, b interval.Interval) interval.Interval) interval.Interval {
		result := input(0)
		for i := 1; i < count; i++ {
			result = combine(result, input(i))
		}
		return result
	}
	switch node.Op {
	case "Const":
		return interval.Point(c.constant(node))
	case "Sqrt":
		return interval.Point(math.Sqrt(input(0).Value()))
	case "Sigmoid", "Softmax":
		return interval.Unit
	case "Tanh", "Softsign":
		return interval.Interval{Low: -1, High: 1}
	case "Relu", "Softplus":
		return interval.NotNegative
	case "Relu6":
		return interval.Interval{High: 6}
	case "MatMul", "BatchMatMulV2", "Conv2D", "BiasAdd", "FusedBatchNorm", "FusedBatchNormV3", "LogSoftmax":
		return interval.All
	case "Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "Transpose", "Slice", "StridedSlice", "GatherV2", "Unpack",
		"Mean", "Max", "Min", "AvgPool", "MaxPool", "StopGradient", "EnsureShape", "CheckNumerics":
		return input(0)
	case "IdentityN":
		return input(index)
	case "Pack":
		return fold(len(inputs), interval.Hull)
	case "ConcatV2":
		return fold(len(inputs)-1, interval.Hull)
	case "Add", "AddV2", "AddN":
		return fold(len(inputs), interval.Add)
	case "Sub":
		return interval.Subtract(input(0), input(1))
	case "Maximum":
		return fold(2, interval.Max)
	case "Minimum":
		return fold(2, interval.Min)
	case "Mul":
		return fold(2, interval.Multiply)
	case "RealDiv":
		return interval.Multiply(input(0), interval.Point(1/input(1).Value()))
	}
	return interval.Unknown
}

// scalar returns the value of a float32 constant that has only one, and NaN for any other.
func scalar(constant *nodepb.NodeDef) float64 {
	if values := constant.Attr["value"].GetTensor().GetFloatVal(); len(values) == 1 {
		return float64(values[0])
	}
	return math.NaN()
}

// firstValue returns the first value of a float32 constant, and NaN for any other.
func firstValue(constant *nodepb.NodeDef) float64 {
	if tensor := constant.Attr["value"].GetTensor(); tensor.GetDtype() == typespb.DataType_DT_FLOAT && len(tensor.TensorContent) >= 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(tensor.TensorContent)))
	}
	return scalar(constant)
}

// FirstFactor returns the constant by which the graph multiplies an input's first channel before it
// changes its values by more than a subtraction, and NaN if there is none.
func (s Scope) FirstFactor(input string) float64 {
	c := &call{Scope: s, steps: new(0), constant: firstValue}
	name, _ := Split(input)
	const mostCallsAndResizes = 32
	for range mostCallsAndResizes {
		node, at := c.onlyReader(name)
		if node == nil {
			break
		}
		if function := c.Callee(node); at < len(function.GetSignature().GetInputArg()) {
			c, name = c.enter(node, function), function.Signature.InputArg[at].Name
			continue
		}
		switch inputs := dataInputs(node); {
		case node.Op == "Mul" && len(inputs) == 2:
			return c.rangeOf(inputs[1-at]).Value()
		case node.Op == "RealDiv" && len(inputs) == 2 && at == 0:
			return 1 / c.rangeOf(inputs[1]).Value()
		case node.Op == "Sub" && at == 0:
		case node.Op != "Identity" && node.Op != "Cast" && node.Op != "Reshape" && !strings.HasPrefix(node.Op, "Resize"):
			return math.NaN()
		}
		name = node.Name
	}
	return math.NaN()
}

// onlyReader returns the one node that reads the values of another, and at which of its inputs.
func (s Scope) onlyReader(name string) (reader *nodepb.NodeDef, at int) {
	for _, node := range s.Nodes {
		for i, input := range dataInputs(node) {
			if source, _ := Split(input); source == name && node.Op != "Shape" {
				if reader != nil {
					return nil, 0
				}
				reader, at = node, i
			}
		}
	}
	return reader, at
}

// HasTanh reports whether a graph has a hyperbolic tangent anywhere. A StableHLO module, which is what
// a JAX model becomes, lists the names of its ops as text.
func HasTanh(graph *graphpb.GraphDef) bool {
	isTanh := func(node *nodepb.NodeDef) bool {
		return node.Op == "Tanh" || bytes.Contains(node.Attr["module"].GetS(), []byte("tanh_v"))
	}
	return slices.ContainsFunc(graph.GetNode(), isTanh) || slices.ContainsFunc(graph.GetLibrary().GetFunction(),
		func(function *functionpb.FunctionDef) bool { return slices.ContainsFunc(function.NodeDef, isTanh) })
}
