package fastpath

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
)

// member is a step of a model whose weights never change, and how a [kernels.Program] computes it, if one can.
type member struct {
	tfbuild.Step
	translate translation
}

// translation adds the weights of a step to the op that loads a program, and returns what that op does for the step.
type translation func(p *tfbuild.Pass, o *operands) func(b *building) kernels.Tensor

// building is a program while it is loaded.
type building struct {
	*kernels.Program
	tensors map[*ops.Value]kernels.Tensor
	weights [][]float32 // the inputs of the op that loads it
}

// inPrograms replaces steps by as few programs as the steps that must stay between them allow.
func (m *matcher) inPrograms(steps []tfbuild.Step, fusions map[*ops.Value]*fusion, runner Runner) []tfbuild.Step {
	// The odd rounds are programs. A step is in the first round of its kind that has its inputs.
	var rounds [][]member
	roundOf := map[*ops.Value]int{}
	for _, step := range m.joinPaddedPools(steps) {
		next, round := member{step, translate(step, fusions[step.Output()])}, 0
		for _, op := range step.Ops {
			for _, input := range op.Inputs {
				round = max(round, roundOf[input])
			}
		}
		if (round%2 == 1) != (next.translate != nil) {
			round++
		}
		for len(rounds) <= round {
			rounds = append(rounds, nil)
		}
		rounds[round], roundOf[step.Output()] = append(rounds[round], next), round
	}
	steps = nil
	for round, members := range rounds {
		if round%2 == 1 && slices.ContainsFunc(members, func(next member) bool { return !next.Stock }) {
			steps = append(steps, m.program(members, runner))
			continue
		}
		for _, next := range members {
			steps = append(steps, next.Step)
		}
	}
	return steps
}

// program returns a step that computes its members. It sets the values of all those that are read outside it.
func (m *matcher) program(members []member, runner Runner) tfbuild.Step {
	var all, inputs, outputs []*ops.Value
	inside := map[*ops.Value]bool{}
	for _, next := range members {
		for _, op := range next.Ops {
			all, inside[op] = append(all, op), true
		}
	}
	for _, op := range all {
		for _, input := range op.Inputs {
			if input.Batched() && !inside[input] && !slices.Contains(inputs, input) {
				inputs = append(inputs, input)
			}
		}
		if slices.Contains(m.outputs, op) || len(m.uses[op]) == 0 || slices.ContainsFunc(m.uses[op], func(use *ops.Value) bool { return !inside[use] }) {
			outputs = append(outputs, op)
		}
	}
	program := runner.Team.NewProgram()
	run := func(in ...[]float32) map[*ops.Value][]float32 {
		out, results := make([][]float32, len(outputs)), map[*ops.Value][]float32{}
		for i, output := range outputs {
			out[i] = make([]float32, len(in[0])/inputs[0].Size()*output.Size())
			results[output] = out[i]
		}
		program.Run(in, out)
		return results
	}
	return tfbuild.Step{Ops: all, Loaded: true, Run: run, Build: func(p *tfbuild.Pass) (tf.Value, tfbuild.Backward) {
		g := p.Graph.Scope(all[len(all)-1].Layer)
		p.Loads = append(p.Loads, loadOp(g, p, program, members, inputs, outputs))
		var o operands
		for _, input := range inputs {
			o.add(p.Values[input])
		}
		results := g.GoOp("program", len(outputs), func(in [][]float32, allocate tf.Allocate) error {
			shapes := make([][]int, len(outputs))
			for i, output := range outputs {
				shapes[i] = batchOf(len(in[0])/inputs[0].Size(), output.Shape)
			}
			out, err := allocate(shapes...)
			if err == nil {
				program.Run(in, out)
			}
			return err
		}, o.values...)
		for i, output := range outputs {
			p.Values[output] = results[i]
		}
		return results[len(results)-1], nil
	}}
}

// loadOp returns the op that builds and compiles a program. No later run reads its weights from TensorFlow.
func loadOp(g *tf.Graph, p *tfbuild.Pass, program *kernels.Program, members []member, inputs, outputs []*ops.Value) tf.Value {
	var o operands
	o.add(g.Scalar(0)) // an op needs an input
	adders, results := make([]func(*building) kernels.Tensor, len(members)), make([]*ops.Value, len(members))
	for i, next := range members {
		adders[i], results[i] = next.translate(p, &o), next.Output()
	}
	return g.GoOp("load", 1, func(in [][]float32, allocate tf.Allocate) error {
		b := &building{program, map[*ops.Value]kernels.Tensor{}, in}
		for _, input := range inputs {
			b.tensors[input] = program.Input(input.Size())
		}
		for i, add := range adders {
			b.tensors[results[i]] = add(b)
		}
		program.Compile(b.tensorsOf(outputs)...)
		_, err := allocate([]int{0})
		return err
	}, o.values...)[0]
}

func (b *building) tensorsOf(values []*ops.Value) (tensors []kernels.Tensor) {
	for _, value := range values {
		tensors = append(tensors, b.tensors[value])
	}
	return tensors
}
