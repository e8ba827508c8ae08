package ops

import "slices"

// tokenSpan is some adjacent tokens. The zero span stands for all.
type tokenSpan struct{ first, count int }

// NarrowTokens computes only those tokens of each value that the outputs depend on, where that is at most half
// of them. So a transformer whose class token alone is read skips most of its last block.
func (g *Graph) NarrowTokens() {
	uses, spans := g.Uses(), map[*Value]tokenSpan{}
	for _, value := range slices.Backward(g.Values) {
		if len(uses[value]) == 0 || len(tokenInputs(value)) == 0 || slices.Contains(g.Outputs, value) {
			continue
		}
		read := func(use *Value) tokenSpan {
			if op, ok := use.Op.(Slice); ok && op.Shape[2] == value.Shape[2] {
				return tokenSpan{op.Begin[1], op.Shape[1]}
			}
			if slices.Contains(use.Inputs[len(tokenInputs(use)):], value) {
				return tokenSpan{}
			}
			return spans[use]
		}
		span := read(uses[value][0])
		if span.count > 0 && 2*span.count <= value.Shape[1] && !slices.ContainsFunc(uses[value], func(use *Value) bool { return read(use) != span }) {
			spans[value] = span
		}
	}
	// Which inputs hold tokens follows from the shapes, so those change last.
	values := g.Values
	g.Values = nil
	for _, value := range values {
		span := spans[value]
		if _, ok := value.Op.(Slice); ok && spans[value.Inputs[0]].count > 0 {
			value.Op = Reshape{value.Shape}
		}
		for i, input := range tokenInputs(value) {
			if span.count > 0 && spans[input].count == 0 {
				cut := Slice{[]int{0, span.first, 0}, input.withSizes(1, span.count).Shape}
				value.Inputs = slices.Clone(value.Inputs)
				value.Inputs[i] = Builder{g, value.Layer}.Apply(cut, input)
			}
		}
		g.Values = append(g.Values, value)
	}
	for value, span := range spans {
		value.Type = value.withSizes(1, span.count)
	}
}

// tokenInputs returns the first inputs of a value, if each of its tokens depends on only the same token of those.
// Otherwise it returns none.
func tokenInputs(value *Value) []*Value {
	if !value.Batched() || len(value.Shape) != 3 {
		return nil
	}
	switch value.Op.(type) {
	case Product, LayerNorm, Activation:
		return value.Inputs[:1]
	case Attention:
		if len(value.Inputs) == 3 {
			return value.Inputs[:1]
		}
	case Binary:
		switch x, y := value.Inputs[0], value.Inputs[1]; {
		case !slices.Equal(x.Shape, value.Shape):
		case slices.Equal(y.Shape, value.Shape):
			return value.Inputs
		case len(y.Shape) <= 1 && !y.Batched():
			return value.Inputs[:1]
		}
	}
	return nil
}
