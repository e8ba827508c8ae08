package tf

/*
#include "tensorflow/c/c_api.h"

static void set_string(TF_TString *into, _GoString_ text) {
  TF_StringInit(into);
  TF_StringCopy(into, _GoStringPtr(text), _GoStringLen(text));
}
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	graft "github.com/wamuir/graft/tensorflow"
)

// DataType is the type of a tensor's elements.
type DataType = graft.DataType

// The element types that Staghorn uses.
const (
	Float  = graft.Float
	Double = graft.Double
	Int32  = graft.Int32
	Int64  = graft.Int64
	Uint8  = graft.Uint8
	Uint16 = graft.Uint16
	Bool   = graft.Bool
	String = graft.String
)

// MaxElements bounds every tensor: many of TensorFlow's kernels count elements in 32 bits.
const MaxElements = 1<<31 - 1

// Tensor is an array in TensorFlow's memory. Its owner must call Free; the garbage collector never
// does, so a view of its data stays valid until then.
type Tensor struct {
	// These two fields mirror graft's Tensor, so that a pointer to one is a pointer to the other.
	c     *C.TF_Tensor
	shape []int64

	ownsStrings bool
}

// Element is a Go type that a tensor can hold.
type Element interface {
	float32 | int32 | int64 | uint8 | bool
}

func dataTypeOf[T Element]() DataType {
	switch any(*new(T)).(type) {
	case float32:
		return Float
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	default:
		return Bool
	}
}

// Elements returns the number of elements of a shape, or an error if a size is negative or the
// count passes [MaxElements].
func Elements(shape []int) (int, error) {
	count := 1
	for _, size := range shape {
		if size < 0 || size > MaxElements || count*size > MaxElements {
			return 0, fmt.Errorf("a tensor holds 0 to %d values, got shape %v", MaxElements, shape)
		}
		count *= size
	}
	return count, nil
}

// NewTensor allocates a tensor whose values are unspecified until they are written.
func NewTensor[T Element](shape ...int) (*Tensor, error) { return allocate(dataTypeOf[T](), shape) }

// TensorOf returns a tensor with a copy of values. No shape means a scalar.
func TensorOf[T Element](values []T, shape ...int) (*Tensor, error) {
	if err := checkLength(len(values), shape); err != nil {
		return nil, err
	}
	t, err := NewTensor[T](shape...)
	if err == nil {
		copy(View[T](t), values)
	}
	return t, err
}

// StringTensor returns a tensor with a copy of values, which may hold any bytes.
func StringTensor(values []string, shape ...int) (*Tensor, error) {
	if err := checkLength(len(values), shape); err != nil {
		return nil, err
	}
	t, err := allocate(String, shape)
	if err != nil {
		return nil, err
	}
	t.ownsStrings = true
	for i, cells := 0, t.stringCells(); i < len(cells); i++ {
		C.set_string(&cells[i], values[i])
	}
	return t, nil
}

func checkLength(length int, shape []int) error {
	count, err := Elements(shape)
	if err == nil && count != length {
		return fmt.Errorf("a tensor of shape %v takes %d values, got %d", shape, count, length)
	}
	return err
}

func allocate(dataType DataType, shape []int) (*Tensor, error) {
	count, err := Elements(shape)
	if err != nil {
		return nil, err
	}
	size := C.TF_DataTypeSize(C.TF_DataType(dataType))
	if dataType == String {
		size = C.sizeof_TF_TString
	}
	t := &Tensor{shape: toInt64(shape)}
	t.c = C.TF_AllocateTensor(C.TF_DataType(dataType), (*C.int64_t)(unsafe.SliceData(t.shape)), C.int(len(shape)), size*C.size_t(count))
	if t.c == nil || (count > 0 && C.TF_TensorData(t.c) == nil) {
		t.Free()
		return nil, fmt.Errorf("no memory for a tensor of shape %v", shape)
	}
	return t, nil
}

// adopt takes a tensor away from graft's finalizer.
func adopt(fetched *graft.Tensor) *Tensor {
	runtime.SetFinalizer(fetched, nil)
	return &Tensor{c: *(**C.TF_Tensor)(unsafe.Pointer(fetched)), shape: fetched.Shape()}
}

func (t *Tensor) raw() *graft.Tensor { return (*graft.Tensor)(unsafe.Pointer(t)) }

// View returns the tensor's own memory, in row-major order, valid until Free. It is nil if the
// tensor is freed or holds another type.
func View[T Element](t *Tensor) []T {
	if t.DataType() != dataTypeOf[T]() {
		return nil
	}
	data := t.bytes()
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(*new(T))))
}

// Floats is View[float32].
func (t *Tensor) Floats() []float32 { return View[float32](t) }

// Strings returns a copy of a string tensor's values, and nil for any other tensor.
func (t *Tensor) Strings() []string {
	if t.DataType() != String {
		return nil
	}
	cells := t.stringCells()
	values := make([]string, len(cells))
	for i := range cells {
		values[i] = string(unsafe.Slice((*byte)(unsafe.Pointer(C.TF_StringGetDataPointer(&cells[i]))), C.TF_StringGetSize(&cells[i])))
	}
	return values
}

func (t *Tensor) bytes() []byte {
	return unsafe.Slice((*byte)(C.TF_TensorData(t.c)), C.TF_TensorByteSize(t.c))
}

func (t *Tensor) stringCells() []C.TF_TString {
	return unsafe.Slice((*C.TF_TString)(C.TF_TensorData(t.c)), C.TF_TensorElementCount(t.c))
}

// DataType returns the type of the elements, and 0 once the tensor is freed.
func (t *Tensor) DataType() DataType {
	if t == nil || t.c == nil {
		return 0
	}
	return DataType(C.TF_TensorType(t.c))
}

// Shape returns the size of each dimension.
func (t *Tensor) Shape() []int {
	shape := make([]int, len(t.shape))
	for i, size := range t.shape {
		shape[i] = int(size)
	}
	return shape
}

// Free releases the memory. It does nothing on a nil or freed tensor.
func (t *Tensor) Free() {
	if t == nil || t.c == nil {
		return
	}
	if t.ownsStrings {
		for i, cells := 0, t.stringCells(); i < len(cells); i++ {
			C.TF_StringDealloc(&cells[i])
		}
	}
	C.TF_DeleteTensor(t.c)
	t.c = nil
}

// Free releases each of the tensors.
func Free(tensors ...*Tensor) {
	for _, t := range tensors {
		t.Free()
	}
}

// overlaps reports whether t starts inside the memory of other.
func (t *Tensor) overlaps(other *Tensor) bool {
	offset := uintptr(C.TF_TensorData(t.c)) - uintptr(C.TF_TensorData(other.c))
	return offset < uintptr(C.TF_TensorByteSize(other.c))
}

func (t *Tensor) clone() (*Tensor, error) {
	if t.DataType() == String {
		return StringTensor(t.Strings(), t.Shape()...)
	}
	copied, err := allocate(t.DataType(), t.Shape())
	if err == nil {
		copy(copied.bytes(), t.bytes())
	}
	return copied, err
}

func (t *Tensor) isEmpty() bool { return slices.Contains(t.shape, 0) }

func toInt64(values []int) []int64 {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return wide
}

// TensorOfBytes returns a tensor of any numeric type, with a copy of its memory, given in pieces.
func TensorOfBytes(dataType DataType, shape []int, pieces ...[]byte) (*Tensor, error) {
	if dataType == String {
		return nil, errors.New("a string tensor is not plain memory; use StringTensor")
	}
	t, err := allocate(dataType, shape)
	if err != nil {
		return nil, err
	}
	memory, given := t.bytes(), 0
	for _, piece := range pieces {
		copy(memory[min(given, len(memory)):], piece)
		given += len(piece)
	}
	if given != len(memory) {
		t.Free()
		return nil, fmt.Errorf("a tensor of shape %v takes %d bytes, got %d", shape, len(memory), given)
	}
	return t, nil
}

// Bytes returns a copy of a numeric tensor's memory.
func (t *Tensor) Bytes() []byte { return slices.Clone(t.bytes()) }
