package serving

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
)

type dataType = typespb.DataType

const (
	floatType  = typespb.DataType_DT_FLOAT
	stringType = typespb.DataType_DT_STRING
)

// family is how the values of some types are written.
type family int

const (
	unsupported family = iota
	floating
	signed
	unsigned
	boolean
	text
	halfFloat
)

// elementTypes has the types that can be sent and received, with the bytes of one value.
var elementTypes = map[dataType]struct {
	family family
	size   int
}{
	floatType: {floating, 4}, typespb.DataType_DT_DOUBLE: {floating, 8},
	typespb.DataType_DT_INT8: {signed, 1}, typespb.DataType_DT_INT16: {signed, 2},
	typespb.DataType_DT_INT32: {signed, 4}, typespb.DataType_DT_INT64: {signed, 8},
	typespb.DataType_DT_UINT8: {unsigned, 1}, typespb.DataType_DT_UINT16: {unsigned, 2},
	typespb.DataType_DT_UINT32: {unsigned, 4}, typespb.DataType_DT_UINT64: {unsigned, 8},
	typespb.DataType_DT_HALF: {halfFloat, 2}, typespb.DataType_DT_BFLOAT16: {halfFloat, 2},
	typespb.DataType_DT_BOOL: {boolean, 1}, stringType: {text, stringBytes},
}

// stringBytes is about what a string takes, in Go and in TensorFlow, beside its content.
const stringBytes = 40

// tensor is an array in Go's memory.
type tensor struct {
	dtype   dataType
	shape   []int
	data    []byte   // little-endian; nil for strings
	strings []string // only for strings
}

// viewAs returns the same memory as values of another type.
func viewAs[To, From any](values []From) []To {
	size := len(values) * int(unsafe.Sizeof(*new(From))) / int(unsafe.Sizeof(*new(To)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), size)
}

func floatTensor(values []float32, shape ...int) tensor {
	return tensor{dtype: floatType, shape: shape, data: viewAs[byte](values)}
}

func (t tensor) floats() []float32 { return viewAs[float32](t.data) }

// bits returns the bytes of one number, widened by its sign if it has one.
func (t tensor) bits(index int) uint64 {
	var wide [8]byte
	element := elementTypes[t.dtype]
	copy(wide[:], t.data[index*element.size:][:element.size])
	bits := binary.LittleEndian.Uint64(wide[:])
	if unused := 64 - 8*element.size; element.family == signed {
		return uint64(int64(bits<<unused) >> unused)
	}
	return bits
}

func appendBits(data []byte, bits uint64, size int) []byte {
	var wide [8]byte
	binary.LittleEndian.PutUint64(wide[:], bits)
	return append(data, wide[:size]...)
}

// rows returns a part of the first dimension, without a copy.
func (t tensor) rows(from, to int) tensor {
	data, strings := len(t.data)/t.shape[0], len(t.strings)/t.shape[0]
	return tensor{t.dtype, withRows(t.shape, to-from), t.data[from*data : to*data : to*data], t.strings[from*strings : to*strings : to*strings]}
}

func withRows(shape []int, rows int) []int { return append([]int{rows}, shape[1:]...) }

// stack joins tensors along their first dimension in TensorFlow's memory. A sample shape, if given,
// replaces that of each row. The caller frees the result.
func stack(parts []tensor, sample ...int) (*tf.Tensor, error) {
	shape := slices.Clone(parts[0].shape)
	var pieces [][]byte
	var strings []string
	for i, part := range parts {
		if i > 0 {
			shape[0] += part.shape[0]
		}
		pieces, strings = append(pieces, part.data), append(strings, part.strings...)
	}
	if sample != nil {
		shape = append(shape[:1], sample...)
	}
	if parts[0].dtype == stringType {
		return tf.StringTensor(strings, shape...)
	}
	return tf.TensorOfBytes(tf.DataType(parts[0].dtype), shape, pieces...)
}

// copyOut copies a tensor out of TensorFlow's memory.
func copyOut(result *tf.Tensor) tensor {
	t := tensor{dtype: dataType(result.DataType()), shape: result.Shape(), strings: result.Strings()}
	if t.dtype != stringType {
		t.data = result.Bytes()
	}
	return t
}
