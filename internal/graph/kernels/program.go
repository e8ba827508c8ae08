package kernels

import "slices"

// Program computes many blocks in one call, with weights that never change. It is built by adding each
// step after those that it reads, and then [Program.Compile] fuses the steps and arranges their weights.
type Program struct {
	team            *Team
	sizes           []int // of each tensor, for one image
	steps           []*step
	inputs, outputs []Tensor
	whole           *step
}

// Tensor is a batch of values in a [Program]. The zero Tensor is absent.
type Tensor int

// Operands are what a block reads. See [Activations].
type Operands struct{ X, Addend, Gates Tensor }

// step computes some tensors from others. Until the program is compiled, one that has a block has no run.
type step struct {
	inputs, outputs []Tensor
	run             func(c crew, values tensors)
	// heavy says that one image is too little work for the reading of the weights.
	heavy bool

	block   *Block
	weights Weights
	Operands
	mean bool // it averages the pixels of its input
}

// tensors holds the values of each [Tensor].
type tensors [][]float32

// NewProgram returns a program without steps. The team owns its memory.
func (t *Team) NewProgram() *Program { return &Program{team: t, sizes: []int{0}} }

func (p *Program) newTensor(size int) Tensor {
	p.sizes = append(p.sizes, size)
	return Tensor(len(p.sizes) - 1)
}

// Input adds a tensor with so many values for each image, which [Program.Run] is given.
func (p *Program) Input(size int) Tensor {
	p.inputs = append(p.inputs, p.newTensor(size))
	return p.inputs[len(p.inputs)-1]
}

// add adds a step that is one job, and returns its result.
func (p *Program) add(size int, inputs []Tensor, work func(c crew, values tensors, y []float32) job) Tensor {
	y := p.newTensor(size)
	p.steps = append(p.steps, &step{inputs: inputs, outputs: []Tensor{y}, run: func(c crew, values tensors) { c.run(work(c, values, values[y])) }})
	return y
}

// Block adds a block that is not woven. Its weights must stay valid until the program is compiled.
func (p *Program) Block(b Block, weights Weights, operands Operands) Tensor {
	y := p.newTensor(b.Output().Size())
	p.steps = append(p.steps, &step{inputs: []Tensor{operands.X, operands.Addend, operands.Gates}, outputs: []Tensor{y},
		heavy: b.heavy(), block: &b, weights: weights, Operands: operands})
	return y
}

// heavy is the opposite of [Block.Light], for a program. There, weights that the last-level cache holds
// arrive in time for a product of a few dozen pixels, and those of a squeeze and excitation are too few to count.
func (b *Block) heavy() bool {
	pixels := b.pixels()
	return !b.Light() && (b.KernelSize() > 1<<19 || pixels > 1 && (pixels < 32 || !b.Pointwise()))
}

// Compile ends the building of a program that gives these tensors.
func (p *Program) Compile(outputs ...Tensor) {
	for _, y := range outputs {
		if slices.Contains(p.inputs, y) || slices.Contains(p.outputs, y) {
			y = p.Join(1, Part{y, 0, p.sizes[y]})
		}
		p.outputs = append(p.outputs, y)
	}
	t := p.team
	t.exclusively(func() {
		// What the blocks take from the shared memory for their weights is to last.
		scratch := t.shared
		t.shared = arena{}
		defer func() { t.kept.arrays, t.shared = append(t.shared.arrays, t.kept.arrays...), scratch }()
		c := compiler{Program: p}
		c.fuseStrips()
		c.fuseBands()
		c.prepareOthers()
		t.run(c.setups...)
	})
	p.whole, p.steps = p.schedule(), nil
}

// compiler gives each step of a block its run.
type compiler struct {
	*Program
	setups []job // they arrange the weights
}

// feeder returns the step of a block whose result no other step than s needs, and s only as its X. Otherwise it returns nil.
func (c *compiler) feeder(s *step) (found *step) {
	if slices.Contains(c.outputs, s.X) || s.X == s.Addend || s.X == s.Gates {
		return nil
	}
	for _, other := range c.steps {
		if other != s && slices.Contains(other.inputs, s.X) {
			return nil
		}
		if other.block != nil && other.outputs[0] == s.X {
			found = other
		}
	}
	return found
}

// absorb makes s read what an earlier step read, and drops that step.
func (c *compiler) absorb(s, earlier *step) {
	s.inputs = append(slices.DeleteFunc(s.inputs, func(x Tensor) bool { return x == earlier.outputs[0] }), earlier.inputs...)
	s.heavy = s.heavy || earlier.heavy
	c.steps = slices.DeleteFunc(slices.Clone(c.steps), func(other *step) bool { return other == earlier })
}

// ready gives a step its run, and lets go of its weights.
func (s *step) ready(run func(c crew, values tensors)) {
	s.run, s.block, s.weights = run, nil, Weights{}
}

// manyImages is a batch for which the arranging of weights counts for nothing, as in a program.
const manyImages = 1024

func (c *compiler) prepare(b *Block, weights Weights) pass {
	setup, pass := c.team.prepare(b, weights, manyImages, false)
	c.setups = append(c.setups, setup)
	return pass
}

func (c *compiler) prepareOthers() {
	for _, s := range c.steps {
		switch b, in, y := s.block, s.Operands, s.outputs[0]; {
		case b == nil:
		case c.byWinograd(b):
			s.ready(c.winograd(s))
		default:
			pass := c.prepare(b, s.weights)
			s.ready(func(c crew, values tensors) {
				c.run(pass(Activations{X: values[in.X], Addend: values[in.Addend], Gates: values[in.Gates], Y: values[y], threads: c.threads}))
			})
		}
	}
}

// Run computes the outputs for a batch of the inputs, both in the order of their adding.
func (p *Program) Run(inputs, outputs [][]float32) {
	values := make(tensors, len(p.sizes))
	for i, x := range p.inputs {
		values[x] = inputs[i]
	}
	for i, y := range p.outputs {
		values[y] = outputs[i]
	}
	t, count := p.team, len(inputs[0])/p.sizes[p.inputs[0]]
	t.exclusively(func() {
		p.whole.run(crew{team: t, threads: len(t.workers), images: count, batch: count}, values)
	})
}
