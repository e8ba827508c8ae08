// Package tflite writes an op graph as a TFLite model of built-in ops. Where there is a choice, it takes
// those that the XNNPACK delegate runs.
package tflite

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// Encode returns the bytes of a .tflite file.
func Encode(file ops.File) ([]byte, error) {
	g := file.Graph
	const modelTables = 4096 // bytes
	w := &writer{uses: g.Uses(), outputs: g.Outputs, names: ops.Names{}, written: map[*ops.Value]int{}, size: modelTables,
		buffers: []table{{}}} // buffer 0 stands for none
	input := w.newTensor(tensor{Shape: g.Input().Shape, name: file.Input})
	w.written[g.Input()] = input
	var outputs []int
	for i, output := range g.Outputs {
		outputs = append(outputs, w.tensor(output))
		if outputs[i] == input {
			outputs[i] = w.reshape(input, output.Shape...)
		}
		w.tensors[outputs[i]].name = file.Outputs[i]
	}
	if w.err != nil {
		return nil, w.err
	}
	model := w.modelTable(file, input, outputs)
	if w.size > ops.MaxFileBytes {
		return nil, fmt.Errorf("a TFLite file holds at most 2 GB, and this model needs %d MB", w.size>>20)
	}
	b := flatbuffers.NewBuilder(w.size)
	b.FinishWithFileIdentifier(model.build(b), []byte(fileIdentifier))
	return b.FinishedBytes(), nil
}

// writer adds operators on demand, from the outputs back, so an op that a later one takes in is never written.
type writer struct {
	uses    map[*ops.Value][]*ops.Value
	outputs []*ops.Value

	names              ops.Names
	written            map[*ops.Value]int
	tensors            []tensor
	codes              []builtin
	operators, buffers []table
	size               int    // at least that of the file
	layer              string // of the value that is being written
	err                error
}

type tensor struct {
	ops.Type
	element int8
	buffer  int
	name    string
	// An int8 tensor has a scale for each position along one axis.
	scales     []float32
	scaledAxis int
}

// tensor returns the index of a value's tensor, and writes what is missing for it.
func (w *writer) tensor(value *ops.Value) int {
	if index, done := w.written[value]; done {
		return index
	}
	defer func(outer string) { w.layer = outer }(w.layer)
	w.layer = cmp.Or(value.Layer, w.layer)
	if values := fold.ValuesOf(value); values != nil {
		w.written[value] = w.floats(values, value.Shape...)
	} else {
		w.written[value] = w.emit(value, noActivation)
	}
	return w.written[value]
}

func (w *writer) newTensor(t tensor) int {
	const tablesPerTensor = 512 // bytes, with its operator and its buffer
	const bytesPerScale = 12    // with its zero point
	t.name = cmp.Or(t.name, w.names.New(w.layer+"/tensor"))
	w.tensors, w.size = append(w.tensors, t), w.size+tablesPerTensor+len(t.name)+bytesPerScale*len(t.scales)
	return len(w.tensors) - 1
}

func (w *writer) buffer(values any) int {
	w.buffers, w.size = append(w.buffers, table{data{values}}), w.size+binary.Size(values)
	return len(w.buffers) - 1
}

// operator adds one with a result of the given shape.
func (w *writer) operator(op builtin, options table, shape []int, inputs ...int) int {
	if !slices.Contains(w.codes, op) {
		w.codes = append(w.codes, op)
	}
	result := tensor{Shape: shape}
	if op == opGreater || op == opGreaterEqual {
		result.element = typeBool
	}
	output := w.newTensor(result)
	w.operators = append(w.operators, operatorTable(slices.Index(w.codes, op), op, options, inputs, output))
	return output
}

// each adds an elementwise operator whose result has the shape of its first input.
func (w *writer) each(op builtin, inputs ...int) int {
	return w.operator(op, table{}, w.tensors[inputs[0]].Shape, inputs...)
}

func (w *writer) floats(values []float32, shape ...int) int {
	return w.newTensor(tensor{Shape: shape, element: typeFloat32, buffer: w.buffer(values)})
}

func (w *writer) scalar(value float64) int { return w.floats([]float32{float32(value)}) }

func (w *writer) ints(values ...int) int {
	return w.newTensor(tensor{Shape: []int{len(values)}, element: typeInt32, buffer: w.buffer(int32s(values))})
}
