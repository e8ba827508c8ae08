package fastpath

import "github.com/staghorn-ml/staghorn/internal/graph/tf"

// operands collects the inputs of a Go op.
type operands struct{ values []tf.Value }

// operand finds one input when the op runs. The zero operand is absent.
type operand int

func (o *operands) add(value tf.Value) operand {
	if !value.Valid() {
		return 0
	}
	o.values = append(o.values, value)
	return operand(len(o.values))
}

func (o operand) of(inputs [][]float32) []float32 {
	if o == 0 {
		return nil
	}
	return inputs[o-1]
}
