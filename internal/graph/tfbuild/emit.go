package tfbuild

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// opTypes names the ops that are one of TensorFlow's, without attributes.
var opTypes = map[ops.Op]string{
	ops.ReLU: "Relu", ops.ReLU6: "Relu6", ops.Sigmoid: "Sigmoid", ops.Tanh: "Tanh", ops.ELU: "Elu", ops.SELU: "Selu",
	ops.Softplus: "Softplus", ops.Softsign: "Softsign", ops.Select{}: "SelectV2",
	ops.Negate: "Neg", ops.Square: "Square", ops.Sqrt: "Sqrt", ops.Log: "Log", ops.Sin: "Sin", ops.Cos: "Cos",
	ops.Add: "AddV2", ops.Subtract: "Sub", ops.Multiply: "Mul", ops.Divide: "RealDiv", ops.Maximum: "Maximum", ops.Minimum: "Minimum",
	ops.Greater: "Greater", ops.GreaterEqual: "GreaterEqual",
}

var reductions = map[ops.Reduction]string{ops.Sum: "Sum", ops.Mean: "Mean", ops.Max: "Max"}

var resizers = map[ops.Interpolation]string{"bilinear": "ResizeBilinear", "nearest": "ResizeNearestNeighbor", "bicubic": "ResizeBicubic"}

// Emit adds the stock ops that compute a value from the given inputs.
func (p *Pass) Emit(value *ops.Value, in ...tf.Value) tf.Value {
	g := p.Graph.Scope(value.Layer)
	switch op := value.Op.(type) {
	case ops.Constant:
		return tf.Const(g, slices.Repeat(op.Values, value.Size()/len(op.Values)), op.Shape...)
	case ops.Int8Constant:
		return tf.Const(g, op.Floats(), op.Shape...)
	case ops.Quantize:
		return quantize(g, op, in[0])
	case ops.Noise:
		return noise(g, op, in[0], p.Seed)
	case ops.Activation:
		return activation(g, op, in[0])
	case ops.LeakyReLU:
		if op.Slope > 1 { // oneDNN's kernel refuses these
			return g.Sub(g.Op("Relu", nil, in[0]), g.Scale(g.Op("Relu", nil, g.Op("Neg", nil, in[0])), op.Slope))
		}
		return g.Op("LeakyRelu", tf.Attrs{"alpha": op.Slope}, in[0])
	case ops.Softmax:
		if op.Log { // TensorFlow's gradient of it is right only for a matrix
			return g.Reshape(g.Op("LogSoftmax", nil, g.Reshape(in[0], -1, value.Shape[len(value.Shape)-1])), value.Shape...)
		}
		return g.Op("Softmax", nil, in[0])
	case ops.Unary, ops.Binary, ops.Select:
		inputs := make([]tf.Input, len(in))
		for i, x := range in {
			inputs[i] = x
		}
		return g.Op(opTypes[op], nil, inputs...)
	case ops.Product:
		return product(g, value, in)
	case ops.Attention:
		return attention(g, op, value, in)
	case ops.Convolution:
		return withBias(g, convolution(g, op, value, in), in)
	case ops.DepthwiseConvolution:
		if scalesOneChannel(value) { // the same function; after the other op, oneDNN fails in a 1x1 convolution
			return withBias(g, convolution(g, ops.Convolution{Window: op.Window, Groups: 1}, value, in), in)
		}
		return withBias(g, convolve(g, "DepthwiseConv2dNative", op.Window, value.Inputs[0], in[0], in[1]), in)
	case ops.Pool:
		return pool(g, op, in[0])
	case ops.BatchNorm:
		return p.batchNorm(g, value, in)
	case ops.LayerNorm:
		return layerNorm(g, op, in[0], len(value.Shape)-1)
	case ops.Reduce:
		return g.Op(reductions[op.By], tf.Attrs{"keep_dims": op.KeepAxes}, in[0], g.Ints(op.Axes...))
	case ops.Reshape:
		return g.Reshape(in[0], op.Shape...)
	case ops.Transpose:
		return g.Op("Transpose", nil, in[0], g.Ints(op.Order...))
	case ops.Slice:
		return g.Op("Slice", nil, in[0], g.Ints(op.Begin...), g.Ints(op.Shape...))
	case ops.Concat:
		return g.Op("ConcatV2", nil, tf.Values(in), g.Int(op.Axis))
	case ops.Reverse:
		return g.Op("ReverseV2", nil, in[0], g.Ints(op.Axis))
	case ops.Pad:
		return g.Op("Pad", nil, in[0], g.Pairs([2]int{}, op.Pads[0], op.Pads[1], [2]int{}))
	case ops.Resize:
		return g.Op(resizers[op.Interpolation], tf.Attrs{"half_pixel_centers": true}, in[0], g.Ints(op.Height, op.Width))
	case ops.Warp:
		attrs := tf.Attrs{"interpolation": strings.ToUpper(string(op.Interpolation)), "fill_mode": strings.ToUpper(op.Fill)}
		warped := g.Op("ImageProjectiveTransformV3", attrs, in[0], in[1], g.Ints(value.Shape[1:3]...), g.Scalar(op.FillValue))
		return g.Reshape(warped, value.Shape...)
	}
	g.Fail(fmt.Errorf("the layer %q needs the op %T, which cannot be built for TensorFlow", value.Layer, value.Op))
	return tf.Value{}
}

func activation(g *tf.Graph, function ops.Activation, x tf.Value) tf.Value {
	switch function {
	case ops.Swish:
		return g.Mul(x, g.Op("Sigmoid", nil, x))
	case ops.GELU:
		return g.Mul(x, g.Scale(g.Add(g.Op("Erf", nil, g.Scale(x, 1/math.Sqrt2)), g.Scalar(1)), 0.5))
	case ops.Mish:
		return g.Mul(x, g.Op("Tanh", nil, g.Op("Softplus", nil, x)))
	case ops.HardSwish:
		return g.Scale(g.Mul(x, g.Op("Relu6", nil, g.Add(x, g.Scalar(3)))), 1.0/6)
	}
	return g.Op(opTypes[function], nil, x)
}

// Temporaries returns how many tensors of a value's size, beside the value, the stock ops for it keep
// until their backward pass.
func Temporaries(value *ops.Value) int {
	switch op := value.Op.(type) {
	case ops.Activation:
		return map[ops.Activation]int{ops.Swish: 1, ops.GELU: 2, ops.Mish: 2, ops.HardSwish: 2}[op]
	case ops.LayerNorm:
		return 1
	case ops.Attention: // the scores; the inputs are kept only as their copies by head
		return (op.Scores(value.Inputs[0], value.Inputs[1]).Size() + value.Size()/2) / value.Size()
	}
	return 0
}

func noise(g *tf.Graph, op ops.Noise, like, seed tf.Value) tf.Value {
	shape, opType := g.Ints(op.Shape...), "StatelessRandomUniform"
	if op.Shape[0] == ops.Batch {
		shape = g.Op("ConcatV2", nil, tf.Values{g.Reshape(g.BatchSize(like), 1), g.Ints(op.Shape[1:]...)}, g.Int(0))
	}
	if op.Normal {
		opType = "StatelessRandomNormal"
	}
	return g.Op(opType, tf.Attrs{"dtype": tf.Float}, shape, g.Op("BitwiseXor", nil, seed, tf.Const(g, []int64{op.Key, 0}, 2)))
}
