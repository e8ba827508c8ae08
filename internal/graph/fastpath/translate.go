package fastpath

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
)

// translate returns how a program computes a step, whose fusion is nil if it is of stock ops. It returns nil if none can.
func translate(step tfbuild.Step, f *fusion) translation {
	if f != nil {
		return f.translate()
	}
	value := step.Output()
	if !value.Batched() || value.Element != ops.Float32 || len(value.Shape) < 2 || len(value.Inputs) == 0 {
		return nil
	}
	if t := withConstant(value); t != nil {
		return t
	}
	if slices.ContainsFunc(value.Inputs, func(input *ops.Value) bool { return !input.Batched() }) {
		return nil
	}
	inputs, compute := value.Inputs, unweighted(value)
	if _, ok := value.Op.(ops.Pool); ok {
		inputs, compute = step.Ops[0].Inputs, windowed(value, step.Ops[0])
	}
	if compute == nil {
		return nil
	}
	return func(*tfbuild.Pass, *operands) func(*building) kernels.Tensor {
		return func(b *building) kernels.Tensor { return compute(b.Program, b.tensorsOf(inputs)) }
	}
}

func (f *fusion) translate() translation {
	if f.kind == attending {
		return func(*tfbuild.Pass, *operands) func(*building) kernels.Tensor {
			return func(b *building) kernels.Tensor {
				in := b.tensorsOf(f.output().Inputs)
				return b.Attend(*attentionOf(f.output()), in[0], in[1], in[2])
			}
		}
	}
	activation := unweighted(f.output())
	// A large product of vectors is better off reading its weights in place, once for the whole batch.
	const mostInHead = 1 << 15
	head := f.kind == dense && f.last().Input.Channels*max(16, f.last().Filters) <= mostInHead
	if f.kind != spatial && !head || f.woven() || f.stockActivation && activation == nil {
		return nil
	}
	return func(p *tfbuild.Pass, o *operands) func(*building) kernels.Tensor {
		var getters []func([][]float32) kernels.Weights
		for _, s := range f.stages {
			getters = append(getters, (&fusedPass{fusion: f, pass: p}).addWeights(o, s))
		}
		return func(b *building) kernels.Tensor {
			x := b.tensors[f.input()]
			for i, s := range f.stages {
				in := kernels.Operands{X: x}
				if i == 0 {
					in.Gates = b.tensors[f.gates]
				}
				if i == len(f.stages)-1 {
					in.Addend = b.tensors[f.addend]
				}
				x = b.Block(s.Block, getters[i](b.weights), in)
			}
			if f.stockActivation {
				return activation(b.Program, []kernels.Tensor{x})
			}
			return x
		}
	}
}

// computation adds an op without weights to a program.
type computation func(p *kernels.Program, in []kernels.Tensor) kernels.Tensor

// unweighted returns the computation of an op whose inputs all have the batch, or nil.
func unweighted(value *ops.Value) computation {
	const mostScores = 8192
	x := value.Inputs[0]
	switch op := value.Op.(type) {
	case ops.Reshape:
		return func(_ *kernels.Program, in []kernels.Tensor) kernels.Tensor { return in[0] }
	case ops.Activation:
		if op == ops.Sigmoid && x.Size() <= mostScores {
			return func(p *kernels.Program, in []kernels.Tensor) kernels.Tensor { return p.Sigmoid(in[0]) }
		}
	case ops.Softmax:
		if !op.Log && len(x.Shape) == 2 && x.Size() <= mostScores {
			return func(p *kernels.Program, in []kernels.Tensor) kernels.Tensor { return p.Softmax(in[0]) }
		}
	case ops.Binary:
		if op == ops.Add && slices.Equal(x.Shape, value.Inputs[1].Shape) {
			return func(p *kernels.Program, in []kernels.Tensor) kernels.Tensor { return p.Sum(in[0], in[1]) }
		}
	case ops.Reduce:
		return reduced(op, x)
	case ops.Concat:
		return func(p *kernels.Program, in []kernels.Tensor) kernels.Tensor {
			rows, parts := sizeOf(x.Shape[:op.Axis]), make([]kernels.Part, len(in))
			for i, input := range value.Inputs {
				parts[i] = kernels.Part{Tensor: in[i], Length: input.Size() / rows}
			}
			return p.Join(rows, parts...)
		}
	case ops.Slice:
		return reframed(x.Shape, value.Shape, op.Begin)
	case ops.Pad:
		return reframed(x.Shape, value.Shape, []int{0, -op.Pads[0][0], -op.Pads[1][0], 0})
	}
	return nil
}

func sizeOf(shape []int) int { return ops.Type{Shape: shape}.Size() }

// reframed cuts a shape out of another, from begin on. What lies outside that one is zero.
func reframed(from, to, begin []int) computation {
	return func(p *kernels.Program, in []kernels.Tensor) kernels.Tensor {
		x := in[0]
		for axis := 1; axis < len(to); axis++ {
			if from[axis] == to[axis] {
				continue
			}
			before, kept, unit := max(0, -begin[axis]), min(from[axis], to[axis]), sizeOf(from[axis+1:])
			x = p.Join(sizeOf(to[:axis]), kernels.Part{Length: before * unit},
				kernels.Part{Tensor: x, First: max(0, begin[axis]) * unit, Length: kept * unit}, kernels.Part{Length: (to[axis] - before - kept) * unit})
		}
		return x
	}
}

// reduced accepts the mean or the maximum of all pixels or tokens.
func reduced(op ops.Reduce, x *ops.Value) computation {
	if rank := len(x.Shape); op.By == ops.Sum || rank < 3 || rank > 4 || !slices.Equal(op.Axes, []int{1, 2}[:rank-2]) {
		return nil
	}
	grid := gridOf(x)
	return pooled(kernels.Windows{Input: grid, Size: [2]int{grid.Height, grid.Width}, Strides: [2]int{1, 1}, Max: op.By == ops.Max})
}

func pooled(windows kernels.Windows) computation {
	return func(p *kernels.Program, in []kernels.Tensor) kernels.Tensor { return p.Pool(windows, in[0]) }
}

// windowed returns the computation of a pool, in a step that begins with it or with its padding.
func windowed(pool, first *ops.Value) computation {
	op := pool.Op.(ops.Pool)
	windows := kernels.Windows{Input: gridOf(first.Inputs[0]), Size: op.Size, Strides: op.Strides, Pads: op.Pads(pool.Inputs[0]), Max: op.Max}
	if pad, ok := first.Op.(ops.Pad); ok {
		windows.Pads, windows.Zeros = pad.Pads, true
	}
	return pooled(windows)
}

// joinPaddedPools makes one step of a stock pool and the narrow padding before it.
func (m *matcher) joinPaddedPools(steps []tfbuild.Step) (joined []tfbuild.Step) {
	for _, step := range steps {
		op, ok := step.Output().Op.(ops.Pool)
		if ok && step.Stock && !op.Same && len(joined) > 0 {
			before := joined[len(joined)-1]
			pad, pads := before.Output().Op.(ops.Pad)
			if pads && before.Output() == step.Output().Inputs[0] && m.takenOnly(before.Output(), 1) &&
				max(pad.Pads[0][0], pad.Pads[0][1]) < op.Size[0] && max(pad.Pads[1][0], pad.Pads[1][1]) < op.Size[1] {
				build := step.Build
				joined, step.Ops = joined[:len(joined)-1], slices.Concat(before.Ops, step.Ops)
				step.Build = func(p *tfbuild.Pass) (tf.Value, tfbuild.Backward) {
					p.Values[before.Output()], _ = before.Build(p)
					return build(p)
				}
			}
		}
		joined = append(joined, step)
	}
	return joined
}

// withConstant accepts arithmetic with a constant that has the last axes of the other operand, and the limit to a number.
func withConstant(value *ops.Value) translation {
	op, ok := value.Op.(ops.Binary)
	if !ok || value.Inputs[1].Batched() || !slices.Equal(value.Inputs[0].Shape, value.Shape) {
		return nil
	}
	x, constant := value.Inputs[0], value.Inputs[1]
	shape := constant.Shape
	for len(shape) > 0 && shape[0] == 1 {
		shape = shape[1:]
	}
	if !slices.Equal(shape, x.Shape[len(x.Shape)-len(shape):]) || (op == ops.Maximum || op == ops.Minimum) && !isNumber(constant) {
		return nil
	}
	// A few channels, such as an image's colours, would leave most of each vector unused.
	const lanes = 16
	period := max(constant.Size(), gridOf(x).Channels)
	if period < lanes && x.Size()%(lanes*period) == 0 {
		period *= lanes
	}
	return func(p *tfbuild.Pass, o *operands) func(*building) kernels.Tensor {
		values := o.add(p.Values[constant])
		return func(b *building) kernels.Tensor {
			block, weights := kernels.NewBlock(kernels.Grid{Height: 1, Width: x.Size() / period, Channels: period}), kernels.Weights{}
			switch terms := slices.Repeat(values.of(b.weights), period/constant.Size()); op {
			case ops.Add:
				weights.Shift = terms
			case ops.Subtract:
				weights.Shift = mapped(terms, func(term float32) float32 { return -term })
			case ops.Multiply:
				weights.Scale = terms
			case ops.Divide:
				weights.Scale = mapped(terms, func(term float32) float32 { return 1 / term })
			case ops.Maximum:
				block.Low = terms[0]
			default:
				block.High = terms[0]
			}
			return b.Block(block, weights, kernels.Operands{X: b.tensors[x]})
		}
	}
}

func isNumber(value *ops.Value) bool {
	constant, ok := value.Op.(ops.Constant)
	return ok && len(constant.Values) == 1 && constant.Values[0] == constant.Values[0]
}

func mapped(values []float32, change func(float32) float32) []float32 {
	for i, value := range values {
		values[i] = change(value)
	}
	return values
}
