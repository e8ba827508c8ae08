package serving

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	tensorpb "github.com/wamuir/graft/tensorflow/core/framework/tensor_go_proto"
	shapepb "github.com/wamuir/graft/tensorflow/core/framework/tensor_shape_go_proto"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
)

func sizesOf(shape *shapepb.TensorShapeProto) []int {
	var sizes []int
	for _, dimension := range shape.GetDim() {
		sizes = append(sizes, int(max(-1, dimension.GetSize())))
	}
	return sizes
}

func shapeProto(sizes []int) *shapepb.TensorShapeProto {
	shape := &shapepb.TensorShapeProto{}
	for _, size := range sizes {
		shape.Dim = append(shape.Dim, &shapepb.TensorShapeProto_Dim{Size: int64(size)})
	}
	return shape
}

// tensorFromProto reads the input of a port. As in TensorFlow, the last of too few typed values
// stands for the rest.
func (q *activeRequest) tensorFromProto(message *tensorpb.TensorProto, input port) (tensor, error) {
	read := tensor{dtype: message.GetDtype(), shape: sizesOf(message.GetTensorShape())}
	count, err := tf.Elements(read.shape)
	if err != nil || len(read.shape) > maxNesting {
		return read, invalid("the input %q must have at most %d dimensions, known sizes and at most %d values", input.name, maxNesting, tf.MaxElements)
	}
	if err := input.check(read); err != nil {
		return read, err
	}
	size := elementTypes[read.dtype].size
	if err := q.holdTensor(count * size); err != nil {
		return read, err
	}
	if content := message.GetTensorContent(); len(content) > 0 {
		if read.data = content; len(content) != count*size || read.dtype == stringType {
			return read, invalid("the input %q, of type %v and shape %v, cannot be %d bytes of tensor_content", input.name, read.dtype, read.shape, len(content))
		}
		return read, nil
	}
	if read.dtype == stringType {
		return q.stringsFromProto(read, message.StringVal, count)
	}
	if read.data = typedValues(message, size); len(read.data) > count*size {
		return read, invalid("the input %q has shape %v, but %d values", input.name, read.shape, len(read.data)/size)
	}
	if len(read.data) == 0 {
		read.data = make([]byte, size)
	}
	read.data = append(read.data, slices.Repeat(read.data[len(read.data)-size:], count-len(read.data)/size)...)
	return read, nil
}

func (q *activeRequest) stringsFromProto(read tensor, values [][]byte, count int) (tensor, error) {
	if len(values) > count {
		return read, invalid("a string input has shape %v, but %d values", read.shape, len(values))
	}
	last, bytes := "", 0
	for i := range count {
		if i < len(values) {
			last = string(values[i])
		}
		read.strings, bytes = append(read.strings, last), bytes+len(last)
	}
	return read, q.holdTensor(bytes)
}

// typedValues returns the memory of the values in the field for a message's numeric type.
func typedValues(message *tensorpb.TensorProto, size int) []byte {
	narrow := message.IntVal
	switch message.Dtype {
	case floatType:
		return viewAs[byte](message.FloatVal)
	case typespb.DataType_DT_DOUBLE:
		return viewAs[byte](message.DoubleVal)
	case typespb.DataType_DT_INT64:
		return viewAs[byte](message.Int64Val)
	case typespb.DataType_DT_UINT32:
		return viewAs[byte](message.Uint32Val)
	case typespb.DataType_DT_UINT64:
		return viewAs[byte](message.Uint64Val)
	case typespb.DataType_DT_BOOL:
		return viewAs[byte](message.BoolVal)
	case typespb.DataType_DT_HALF, typespb.DataType_DT_BFLOAT16:
		narrow = message.HalfVal
	}
	var data []byte
	for _, value := range narrow {
		data = appendBits(data, uint64(value), size)
	}
	return data
}

// proto writes a tensor into the field for its type, which is where clients of TensorFlow Serving look.
func (t tensor) proto() *tensorpb.TensorProto {
	message := &tensorpb.TensorProto{Dtype: t.dtype, TensorShape: shapeProto(t.shape)}
	switch t.dtype {
	case floatType:
		message.FloatVal = t.floats()
	case typespb.DataType_DT_DOUBLE:
		message.DoubleVal = viewAs[float64](t.data)
	case typespb.DataType_DT_INT64:
		message.Int64Val = viewAs[int64](t.data)
	case typespb.DataType_DT_UINT32:
		message.Uint32Val = viewAs[uint32](t.data)
	case typespb.DataType_DT_UINT64:
		message.Uint64Val = viewAs[uint64](t.data)
	case typespb.DataType_DT_BOOL:
		message.BoolVal = viewAs[bool](t.data)
	case stringType:
		for _, value := range t.strings {
			message.StringVal = append(message.StringVal, []byte(value))
		}
	default:
		element, narrow := elementTypes[t.dtype], &message.IntVal
		if element.family == halfFloat {
			narrow = &message.HalfVal
		}
		for i := range len(t.data) / element.size {
			*narrow = append(*narrow, int32(t.bits(i)))
		}
	}
	return message
}
