package onnx

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"google.golang.org/protobuf/encoding/protowire"
)

// This file holds the part of onnx.proto that is written, with the numbers of its fields.

// The versions are the oldest with LayerNormalization, so that older runtimes take the files too.
const irVersion, opsetVersion = 8, 17

// message is an encoded protocol buffer, to which the methods add a field.
type message []byte

func (m message) int(field protowire.Number, values ...int) message {
	for _, value := range values {
		m = protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
	}
	return m
}

func (m message) text(field protowire.Number, values ...string) message {
	for _, value := range values {
		m = protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
	}
	return m
}

func (m message) nested(field protowire.Number, values ...message) message {
	for _, value := range values {
		m = protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
	}
	return m
}

// The values of TensorProto.DataType.
const (
	typeFloat32 = 1
	typeUint8   = 2
	typeInt8    = 3
	typeInt64   = 7
)

// tensorProto takes a slice of numbers of the element type.
func tensorProto(name string, elementType int, shape []int, values any) message {
	const dims, dataType, tensorName, rawData = 1, 2, 8, 9
	raw, _ := binary.Append(nil, binary.LittleEndian, values)
	return message{}.int(dims, shape...).int(dataType, elementType).text(tensorName, name).nested(rawData, raw)
}

// attributes holds a node's values of the types int, []int, float64 and string.
type attributes map[string]any

func attributeProto(name string, value any) message {
	const attributeName, float, integer, text, integers, kind = 1, 2, 3, 4, 8, 20
	const kindFloat, kindInteger, kindText, kindIntegers = 1, 2, 3, 7
	m := message{}.text(attributeName, name)
	switch value := value.(type) {
	case float64:
		return message(protowire.AppendFixed32(protowire.AppendTag(m, float, protowire.Fixed32Type), math.Float32bits(float32(value)))).int(kind, kindFloat)
	case int:
		return m.int(integer, value).int(kind, kindInteger)
	case string:
		return m.text(text, value).int(kind, kindText)
	}
	return m.int(integers, value.([]int)...).int(kind, kindIntegers)
}

// nodeProto names a node after its one output.
func nodeProto(op, result string, attrs attributes, inputs []string) message {
	const input, output, name, opType, attribute = 1, 2, 3, 4, 5
	m := message{}.text(input, inputs...).text(output, result).text(name, result).text(opType, op)
	for _, key := range sortedKeys(attrs) {
		m = m.nested(attribute, attributeProto(key, attrs[key]))
	}
	return m
}

func valueInfoProto(name string, shape []int) message {
	const valueName, valueType, tensorType, elementType, tensorShape, dim, dimValue, dimParam = 1, 2, 1, 1, 2, 1, 1, 2
	var dims message
	for _, size := range shape {
		if size == ops.Batch {
			dims = dims.nested(dim, message{}.text(dimParam, "batch"))
		} else {
			dims = dims.nested(dim, message{}.int(dimValue, size))
		}
	}
	tensor := message{}.int(elementType, typeFloat32).nested(tensorShape, dims)
	return message{}.text(valueName, name).nested(valueType, message{}.nested(tensorType, tensor))
}

func graphProto(nodes, initializers []message, in message, out []message) message {
	const node, name, initializer, input, output = 1, 2, 5, 11, 12
	m := message{}.nested(node, nodes...).text(name, "classifier").nested(input, in).nested(output, out...)
	size := 0
	for _, tensor := range initializers {
		size += protowire.SizeTag(initializer) + protowire.SizeBytes(len(tensor))
	}
	return slices.Grow(m, size).nested(initializer, initializers...)
}

func modelProto(graph message, metadata map[string]string) message {
	const version, producerName, modelGraph, opsetImport, metadataProps = 1, 2, 7, 8, 14
	const opsetNumber, entryKey, entryValue = 2, 1, 2
	m := message{}.int(version, irVersion).text(producerName, "staghorn").nested(opsetImport, message{}.int(opsetNumber, opsetVersion))
	for _, key := range sortedKeys(metadata) {
		m = m.nested(metadataProps, message{}.text(entryKey, key).text(entryValue, metadata[key]))
	}
	return m.nested(modelGraph, graph)
}
