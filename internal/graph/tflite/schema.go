package tflite

import (
	"encoding/binary"
	"maps"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// This file holds the part of TFLite's schema.fbs that is written.

const schemaVersion, fileIdentifier = 3, "TFL3"

// builtin is a value of BuiltinOperator, with the value of BuiltinOptions that names its options, if it has any.
type builtin struct {
	code    int32
	options uint8
}

var (
	opAdd            = builtin{0, 11}
	opAveragePool    = builtin{1, 5}
	opConcatenation  = builtin{2, 10}
	opConv           = builtin{3, 1}
	opDepthwiseConv  = builtin{4, 2}
	opDequantize     = builtin{code: 6}
	opFullyConnected = builtin{9, 8}
	opLogistic       = builtin{code: 14}
	opMaxPool        = builtin{17, 5}
	opMul            = builtin{18, 21}
	opReLU           = builtin{code: 19}
	opReLU6          = builtin{code: 21}
	opReshape        = builtin{code: 22}
	opResizeBilinear = builtin{23, 15}
	opSoftmax        = builtin{25, 9}
	opTanh           = builtin{code: 28}
	opPad            = builtin{code: 34}
	opTranspose      = builtin{code: 39}
	opMean           = builtin{40, 27}
	opSub            = builtin{41, 28}
	opDiv            = builtin{42, 29}
	opStridedSlice   = builtin{45, 32}
	opExp            = builtin{code: 47}
	opLogSoftmax     = builtin{code: 50}
	opMaximum        = builtin{code: 55}
	opMinimum        = builtin{code: 57}
	opNeg            = builtin{code: 59}
	opGreater        = builtin{code: 61}
	opGreaterEqual   = builtin{code: 62}
	opSin            = builtin{code: 66}
	opLog            = builtin{code: 73}
	opSum            = builtin{74, 27}
	opSqrt           = builtin{code: 75}
	opRsqrt          = builtin{code: 76}
	opReduceMax      = builtin{82, 27}
	opSquare         = builtin{code: 92}
	opResizeNearest  = builtin{97, 74}
	opLeakyReLU      = builtin{98, 75}
	opAbs            = builtin{code: 101}
	opCos            = builtin{code: 108}
	opELU            = builtin{code: 111}
	opHardSwish      = builtin{code: 117}
	opSelect         = builtin{code: 123}
	opBatchMatMul    = builtin{126, 101}
	opGELU           = builtin{150, 116}
)

// The values of TensorType.
const (
	typeFloat32 int8 = 0
	typeInt32   int8 = 2
	typeBool    int8 = 6
	typeInt8    int8 = 9
)

// The values of Padding.
const (
	paddingSame int8 = iota
	paddingValid
)

// activation is a value of ActivationFunctionType.
type activation = int8

const noActivation, fusedReLU, fusedReLU6 activation = 0, 1, 3

// table holds the fields of a FlatBuffers table in the schema's order. One that is left out is nil. An
// int stands for a field of 32 bits, with or without a sign.
type table []any

func (t table) build(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	offsets := make([]flatbuffers.UOffsetT, len(t))
	for slot, field := range t {
		offsets[slot] = buildOutOfLine(b, field)
	}
	b.StartObject(len(t))
	for slot, field := range t {
		switch field := field.(type) {
		case nil:
			continue
		case bool:
			b.PrependBool(field)
		case int8:
			b.PrependInt8(field)
		case uint8:
			b.PrependUint8(field)
		case int:
			b.PrependInt32(int32(field))
		case float32:
			b.PrependFloat32(field)
		default:
			b.PrependUOffsetT(offsets[slot])
		}
		b.Slot(slot)
	}
	return b.EndObject()
}

// data is the content of a Buffer: a slice of numbers.
type data struct{ values any }

// buildOutOfLine writes a field that its table only points to.
func buildOutOfLine(b *flatbuffers.Builder, field any) flatbuffers.UOffsetT {
	vector := func(values any, count, alignment int) flatbuffers.UOffsetT {
		b.StartVector(1, binary.Size(values), alignment)
		b.Pad(binary.Size(values))
		_, _ = binary.Encode(b.Bytes[b.Head():], binary.LittleEndian, values) // there is room
		return b.EndVector(count)
	}
	switch field := field.(type) {
	case string:
		return b.CreateString(field)
	case table:
		return field.build(b)
	case []table:
		offsets := make([]flatbuffers.UOffsetT, len(field))
		for i, element := range field {
			offsets[i] = element.build(b)
		}
		return b.CreateVectorOfTables(offsets)
	case []int:
		return vector(int32s(field), len(field), 4)
	case []float32:
		return vector(field, len(field), 4)
	case []int64:
		return vector(field, len(field), 8)
	case data:
		return vector(field.values, binary.Size(field.values), 16)
	}
	return 0
}

func int32s(values []int) []int32 {
	narrow := make([]int32, len(values))
	for i, value := range values {
		narrow[i] = int32(value)
	}
	return narrow
}

// tensorTable gives a batch the size 1, and marks it as one that may be resized.
func tensorTable(t tensor) table {
	switch {
	case t.Batched():
		return table{append([]int{1}, t.Shape[1:]...), t.element, t.buffer, t.name, nil, nil, nil, t.Shape}
	case t.scales != nil:
		zeroPoints := make([]int64, len(t.scales))
		return table{t.Shape, t.element, t.buffer, t.name, table{nil, nil, t.scales, zeroPoints, nil, nil, t.scaledAxis}}
	}
	return table{t.Shape, t.element, t.buffer, t.name}
}

func operatorTable(codeIndex int, op builtin, options table, inputs []int, output int) table {
	if op.options == 0 {
		return table{codeIndex, inputs, []int{output}}
	}
	return table{codeIndex, inputs, []int{output}, op.options, options}
}

func operatorCodeTable(op builtin) table {
	const lastOldCode, version = 127, 1
	return table{int8(min(op.code, lastOldCode)), nil, version, int(op.code)}
}

// modelTable has one subgraph, and a signature for it under the name that TensorFlow's converter gives.
func (w *writer) modelTable(file ops.File, input int, outputs []int) table {
	var codes, tensors, metadata, namedOutputs []table
	for _, op := range w.codes {
		codes = append(codes, operatorCodeTable(op))
	}
	for _, t := range w.tensors {
		tensors = append(tensors, tensorTable(t))
	}
	for _, key := range slices.Sorted(maps.Keys(file.Metadata)) {
		metadata = append(metadata, table{key, w.buffer([]byte(file.Metadata[key]))})
	}
	for i, output := range outputs {
		namedOutputs = append(namedOutputs, table{file.Outputs[i], output})
	}
	subgraph := table{tensors, []int{input}, outputs, w.operators, "main"}
	signature := table{[]table{{file.Input, input}}, namedOutputs, "serving_default"}
	return table{schemaVersion, codes, []table{subgraph}, "staghorn", w.buffers, nil, metadata, []table{signature}}
}
