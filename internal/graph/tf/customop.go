package tf

/*
#include <stdlib.h>
#include "customop.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"
)

const goOpType = "StaghornGoFunction"

// GoFunction computes an op. It gets the values of the inputs, which other ops may share, and calls
// allocate once with a shape for each output, whose values it then writes. It returns allocate's
// error. It must keep none of this memory, and hold no reference to the graph, or neither is freed.
// A panic in it fails that run of the session.
type GoFunction func(inputs [][]float32, allocate Allocate) error

// Allocate gives an op its outputs, with unspecified values.
type Allocate func(shapes ...[]int) ([][]float32, error)

type goOp struct {
	function GoFunction
	outputs  *recycler
}

// goFunctions maps each op's number to its [goOp]. The numbers are random, so that a graph from
// a file cannot name one.
var goFunctions sync.Map

var registerGoOp = sync.OnceValue(func() error {
	name, status := C.CString(goOpType), C.TF_NewStatus()
	defer C.free(unsafe.Pointer(name))
	defer C.TF_DeleteStatus(status)
	C.staghorn_register(name, status)
	return statusError(status)
})

func statusError(status *C.TF_Status) error {
	if C.TF_GetCode(status) == C.TF_OK {
		return nil
	}
	return errors.New(C.GoString(C.TF_Message(status)))
}

// GoOp adds a CPU op that runs a Go function on float32 tensors, and returns its outputs. It has no
// gradient, and means nothing outside this process.
func (g *Graph) GoOp(name string, outputs int, function GoFunction, inputs ...Value) []Value {
	g.Fail(registerGoOp())
	id := rand.Int()
	goFunctions.Store(id, goOp{function, g.outputs})
	runtime.AddCleanup(g.graphState, func(id int) { goFunctions.Delete(id) }, id)
	first := g.NamedOp(name, goOpType, Attrs{"function": id, "output_count": outputs}, Values(inputs))
	values := make([]Value, outputs)
	for i := range values {
		values[i] = first.Sibling(i)
	}
	return values
}

// goCall is one run of a Go op.
type goCall struct {
	context *C.TF_OpKernelContext
	status  *C.TF_Status
	outputs *recycler
	tensors []*C.TF_Tensor // references, to drop when the run ends
}

//export staghorn_compute
func staghorn_compute(id C.int64_t, context *C.TF_OpKernelContext) {
	call := goCall{context: context, status: C.TF_NewStatus()}
	defer C.TF_DeleteStatus(call.status)
	if err := Guarded(func() error { return call.run(int(id)) }); err != nil {
		message := C.CString(err.Error())
		defer C.free(unsafe.Pointer(message))
		C.TF_SetStatus(call.status, C.TF_INTERNAL, message)
		C.TF_OpKernelContext_Failure(context, call.status)
	}
	for _, tensor := range call.tensors {
		C.TF_DeleteTensor(tensor)
	}
}

// Guarded calls a kernel, and returns its panic or its fault as an error.
func Guarded(kernel func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a kernel of the fast path failed (STAGHORN_FAST_PATH=0 turns it off): %v", cause)
		}
	}()
	return kernel()
}

func (c *goCall) run(id int) error {
	op, known := goFunctions.Load(id)
	if !known {
		return errors.New("the op " + goOpType + " runs only in the process that built its graph")
	}
	inputs := make([][]float32, C.TF_NumInputs(c.context))
	var tensor *C.TF_Tensor
	for i := range inputs {
		C.TF_GetInput(c.context, C.int(i), &tensor, c.status)
		if err := statusError(c.status); err != nil {
			return err
		}
		inputs[i] = c.hold(tensor)
	}
	c.outputs = op.(goOp).outputs
	return op.(goOp).function(inputs, c.allocate)
}

func (c *goCall) allocate(shapes ...[]int) ([][]float32, error) {
	outputs := make([][]float32, len(shapes))
	for i, shape := range shapes {
		count, err := Elements(shape)
		if err != nil {
			return nil, err
		}
		var tensor *C.TF_Tensor
		if sizes := toInt64(shape); count >= leastRecycled {
			tensor = c.outputs.tensor(sizes, count)
			C.TF_SetOutput(c.context, C.int(i), tensor, c.status)
		} else {
			tensor = C.TF_AllocateOutput(c.context, C.int(i), C.TF_FLOAT, (*C.int64_t)(unsafe.SliceData(sizes)), C.int(len(shape)), C.size_t(4*count), c.status)
		}
		if err := statusError(c.status); err != nil {
			return nil, err
		}
		outputs[i] = c.hold(tensor)
	}
	return outputs, nil
}

// hold returns a tensor's values, or nil if it has none.
func (c *goCall) hold(tensor *C.TF_Tensor) []float32 {
	c.tensors = append(c.tensors, tensor)
	if count := C.TF_TensorElementCount(tensor); count > 0 {
		return unsafe.Slice((*float32)(C.TF_TensorData(tensor)), count)
	}
	return nil
}
