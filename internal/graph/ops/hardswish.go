package ops

import "slices"

// JoinHardSwishes replaces each run of ops that computes x * min(relu(x/6 + 1/2), 1) by one [HardSwish],
// unless a value within the run is needed elsewhere. Keras 2 lacks that activation, so models spell it out.
func (g *Graph) JoinHardSwishes() {
	uses, dropped := g.Uses(), map[*Value]bool{}
	for _, product := range g.Values {
		if product.Op != Multiply {
			continue
		}
		for side, x := range product.Inputs {
			run := hardSigmoidRun(x, product.Inputs[1-side])
			if run != nil && !slices.ContainsFunc(run, func(v *Value) bool { return len(uses[v]) > 1 || slices.Contains(g.Outputs, v) }) {
				product.Op, product.Inputs = HardSwish, []*Value{x}
				for _, value := range run {
					dropped[value] = true
				}
				break
			}
		}
	}
	g.Values = slices.DeleteFunc(g.Values, func(value *Value) bool { return dropped[value] })
}

// hardSigmoidRun returns the values, constants included, by which gate is min(relu(x/6 + 1/2), 1), or nil.
func hardSigmoidRun(x, gate *Value) (run []*Value) {
	for _, step := range []struct {
		op      Op
		operand []float32
	}{{Minimum, []float32{1}}, {ReLU, nil}, {Add, []float32{0.5}}, {Multiply, []float32{1.0 / 6}}} {
		if gate.Op != step.op {
			return nil
		}
		if step.operand != nil {
			if constant, is := gate.Inputs[1].Op.(Constant); !is || !slices.Equal(constant.Values, step.operand) {
				return nil
			}
			run = append(run, gate.Inputs[1])
		}
		run, gate = append(run, gate), gate.Inputs[0]
	}
	if gate != x {
		return nil
	}
	return run
}
